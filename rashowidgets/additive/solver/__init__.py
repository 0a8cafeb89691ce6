"""Penalized fits of given terms."""
