"""The set of additive models."""

from collections.abc import Hashable, Iterable
from typing import Any, cast

import numpy as np

from rashowidgets.additive.model import EditableModel
from rashowidgets.models import ListedModelSet, ModelSet

_AGAINST = 0.1  # of a shape's movement may go against its direction
_PAIRED = 0.25  # of its mean square may lie in pairs


class AdditiveSet(ListedModelSet):
    """A `ModelSet` of `EditableModel`, which `rashowidgets.explore` opens on their shapes."""

    def take(self, ranks: Iterable[int]) -> "AdditiveSet":
        return AdditiveSet(self.origin, super().take(ranks)._frame, self._build, self._built)


def directions(models: ModelSet, label: Any = None) -> dict[Hashable, int]:
    """The variables whose effect rises (1) or falls (-1) in every model, the strongest first.

    Small reversals are overlooked, and those among few rows count for less. A variable that acts
    much through a pair has no one direction.
    """
    members = cast(list[EditableModel], list(models))
    found = {}
    for name, column in (
        zip(members[0].variables, members[0].columns, strict=True) if members else ()
    ):
        variable = models.schema.variables[column]
        if variable.is_ordered or not variable.is_categorical:
            signs = {_direction(model, column, label) for model in members}
            if len(signs) == 1 and (sign := signs.pop()):
                found[name] = sign
    return found


def _direction(model: EditableModel, column: int, label: Any) -> int:
    if column not in model.columns:
        return 0
    shape = model.shape_of(column)
    output = model.output_of(label)
    own, *of_pairs = (model.strength(s, output) for s in model.shapes if column in s.columns)
    if sum(of_pairs) > _PAIRED * own:
        return 0
    below = model.mass(column)[: shape.knots[0].missing].cumsum()
    steps = np.diff(shape.effects[:, : len(below)]) * below[:-1] * (below[-1] - below[:-1])
    if len(steps) > 1:  # a class's chance is sure to rise only if it gains on every other class
        steps = np.delete(steps[output] - steps, output, axis=0)
    up, down = steps.clip(0).sum(axis=1), -steps.clip(None, 0).sum(axis=1)
    slack = _AGAINST * (up + down)
    return int((down < slack).all()) - int((up < slack).all())
