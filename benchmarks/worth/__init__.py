"""What the default answers are worth on rows that the search has not seen."""
