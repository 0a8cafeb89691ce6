"""Scoring a reference and its submodels on rows that they have not seen."""
