"""A selection of trees, which stays a `TreeSet` even when its trees were picked one by one."""

from typing import Any

from rashowidgets.models import ModelSet
from rashowidgets.trees import TreeSet
from rashowidgets.widgets.selection import Selection


class TreeSelection(Selection):
    """Epsilon replaces ``models``. That narrows a ``subset`` too, and does not discard it."""

    def narrow(self, models: ModelSet | None = None, **filters: Any) -> None:
        self._apply(self.models if models is None else models, self.subset, self.filters | filters)

    def _pool(self, models: ModelSet, subset: ModelSet | None) -> ModelSet:
        if isinstance(models, TreeSet) and subset is not None and subset.origin is models.origin:
            return models.as_far_as(subset)
        return super()._pool(models, subset)
