"""The error to expect on new rows: a whole search, redone inside outer folds."""
