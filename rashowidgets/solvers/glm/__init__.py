"""Generalized linear models: their families, and the solvers that fit them."""
