"""How models treat groups of rows, and the search for a fairer one."""
