"""What adapts to the table under squared error: the thresholds, and the settings of a leaf."""
