"""The labeling app."""

from rashowidgets.widgets.labeling.app import LabelingApp
from rashowidgets.widgets.labeling.entry import label

__all__ = ["LabelingApp", "label"]
