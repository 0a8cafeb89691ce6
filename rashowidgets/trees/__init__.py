"""The exact Rashomon set of decision trees."""

from rashowidgets.models.tree import Tree
from rashowidgets.trees.estimator import RashomonTreeClassifier
from rashowidgets.trees.find import find_trees
from rashowidgets.trees.tree_set import TreeSet

__all__ = ["RashomonTreeClassifier", "Tree", "TreeSet", "find_trees"]
