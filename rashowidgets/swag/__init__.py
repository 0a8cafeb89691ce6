"""The Sparse Wrapper Algorithm: a library of small models that all predict well."""

from rashowidgets.models.method import register
from rashowidgets.swag.estimators import SwagClassifier, SwagRegressor
from rashowidgets.swag.method import METHOD
from rashowidgets.swag.studies.comparison import agreement
from rashowidgets.swag.studies.significance import PermutationTest

__all__ = ["PermutationTest", "SwagClassifier", "SwagRegressor", "agreement"]

register(METHOD)
