"""Logistic, multinomial and Poisson regression."""
