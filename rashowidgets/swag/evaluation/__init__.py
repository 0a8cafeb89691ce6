"""Scoring and fitting candidates."""
