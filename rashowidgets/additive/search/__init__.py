"""Choosing the terms, their smoothness, and the models around the best."""
