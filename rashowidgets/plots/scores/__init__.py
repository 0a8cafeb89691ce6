"""Figures of risk scores."""
