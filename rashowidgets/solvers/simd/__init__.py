"""Vectors of numbers inside kernels, whose lanes are folds, draws or rows."""
