"""The model card: one page on one model."""
