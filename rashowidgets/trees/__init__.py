"""The exact Rashomon set of decision trees."""

from rashowidgets.models.method import register
from rashowidgets.models.tree import BaseTree, RegressionTree, Tree
from rashowidgets.trees.classifier import RashomonTreeClassifier
from rashowidgets.trees.find import find_trees
from rashowidgets.trees.method import METHOD
from rashowidgets.trees.regressor import RashomonTreeRegressor
from rashowidgets.trees.tree_set import TreeSet

__all__ = [
    "BaseTree",
    "RashomonTreeClassifier",
    "RashomonTreeRegressor",
    "RegressionTree",
    "Tree",
    "TreeSet",
    "find_trees",
]

register(METHOD)
