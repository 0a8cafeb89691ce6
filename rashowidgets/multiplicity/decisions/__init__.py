"""Where good models decide rows, and groups of rows, differently."""
