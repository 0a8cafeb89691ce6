"""The model of all variables that submodels are projected from."""
