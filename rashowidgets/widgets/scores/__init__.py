"""The views and pages of a pool of risk scores."""
