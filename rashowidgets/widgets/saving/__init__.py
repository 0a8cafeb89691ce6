"""What stays of an app without a kernel: its offline report, and its picture."""
