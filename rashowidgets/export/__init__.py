"""A model as SQL, as Python, as a table of its equation, or as a file."""
