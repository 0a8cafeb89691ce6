"""Growing models one variable at a time."""
