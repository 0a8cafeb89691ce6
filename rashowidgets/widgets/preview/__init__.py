"""The preview of a table: how its file and each column were read, and the means to change that."""
