"""The tree form of a model, whichever search or committee made it."""

from rashowidgets.models.tree.base import BaseTree
from rashowidgets.models.tree.model import Tree
from rashowidgets.models.tree.objective import Objective
from rashowidgets.models.tree.regression import RegressionTree
from rashowidgets.models.tree.shape import Shape
from rashowidgets.models.tree.training import Training

__all__ = ["BaseTree", "Objective", "RegressionTree", "Shape", "Training", "Tree"]
