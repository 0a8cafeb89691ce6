"""Several people on one label file: who is there, and how well they agree."""
