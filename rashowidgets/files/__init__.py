"""Reading a table from a file, and remembering its cells as they stood there."""
