"""The exact Rashomon set of decision trees."""

from rashowidgets.models.method import register
from rashowidgets.models.tree import Tree
from rashowidgets.trees.estimator import RashomonTreeClassifier
from rashowidgets.trees.find import find_trees
from rashowidgets.trees.method import METHOD
from rashowidgets.trees.tree_set import TreeSet

__all__ = ["RashomonTreeClassifier", "Tree", "TreeSet", "find_trees"]

register(METHOD)
