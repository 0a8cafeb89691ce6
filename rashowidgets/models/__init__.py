"""What every search returns: models, sets of models, and summaries of a set."""

from rashowidgets.models.linear import LinearModel
from rashowidgets.models.model import Model
from rashowidgets.models.model_set import ListedModelSet, ModelSet
from rashowidgets.models.origin import Origin
from rashowidgets.models.sets.members import MAX_LISTED

__all__ = ["MAX_LISTED", "LinearModel", "ListedModelSet", "Model", "ModelSet", "Origin"]
