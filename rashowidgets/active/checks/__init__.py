"""Spot checks: the rows reserved for them, the accuracy that they show, and when to stop."""
