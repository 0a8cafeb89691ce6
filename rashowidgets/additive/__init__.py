"""Additive models: sums of smooth shapes, which an expert can read and edit."""

from rashowidgets.additive.estimators import AdditiveClassifier, AdditiveRegressor
from rashowidgets.additive.method import METHOD
from rashowidgets.additive.model import EditableModel
from rashowidgets.models.method import register

__all__ = ["AdditiveClassifier", "AdditiveRegressor", "EditableModel"]

register(METHOD)
