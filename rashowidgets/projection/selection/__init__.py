"""The search for submodels, and the size to suggest."""
