"""Linear regression, plain or with the lasso's penalty."""
