"""The command's page: its server, and the preview that comes before labeling."""
