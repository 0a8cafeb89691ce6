"""The linear classes of models, for candidates with a category of many small levels."""

from rashowidgets.swag.learners.base import LinearLearner
from rashowidgets.swag.learners.large import Large

# Ridges on a level's effect. In least squares, each is worth so many rows without an effect.
SHRINKAGES = (4.0, 1.0, 0.05)


class Shrunken(Large):
    """Fits what ``small`` does, but draws the levels of ``problem.shrunk`` toward their mean."""

    def __init__(self, small: LinearLearner, ridge: float = 0.0) -> None:
        super().__init__(small, ridge, shrinkages=SHRINKAGES)
