"""The selection that linked views share."""

from collections.abc import Hashable
from copy import copy
from functools import cached_property
from typing import Any

import pandas as pd
import traitlets

from rashowidgets.models import Model, ModelSet
from rashowidgets.table.schema import as_names

BOUNDS = ("min_size", "max_size", "min_error", "max_error")
_MOST_TIES = 5000


def _trait(kind: type) -> Any:
    return traitlets.Instance(kind, allow_none=True)


class Counts:
    """The summaries of a set that several views need, each computed once."""

    def __init__(self, models: ModelSet) -> None:
        self.models = models

    @cached_property
    def errors(self) -> pd.DataFrame:
        return self.models.error_counts()

    @cached_property
    def variables(self) -> dict[Hashable, int]:
        return self.models.variable_counts()

    @cached_property
    def pairs(self) -> dict[tuple[Hashable, Hashable], int]:
        return self.models.pair_counts()


class Selection(traitlets.HasTraits):
    """A set of models, the filters in force, the models that pass them, and the one in focus.

    Views never talk to each other: they change the selection and observe its traits.

    Attributes
    ----------
    models : ModelSet
        What the filters apply to, unless a ``subset`` of it was given by :meth:`restrict`.
    filters : dict
        Keyword arguments of ``models.filter``.
    current : ModelSet
        The models that pass; a trait. It is replaced on every change of the two above.
    counts : Counts
        Summaries of ``current``.
    model : Model or None
        The model in focus; a trait. It is the best of ``current`` until another is chosen.
    test_errors : Series or None
        The errors of the first models of ``current`` on held-out rows, once known; a trait.
    validated : DataFrame or None
        The result of the search's ``validate``, once known; a trait.
    """

    current: ModelSet = _trait(ModelSet)
    model: Model | None = _trait(Model)
    test_errors: pd.Series | None = _trait(pd.Series)
    validated: pd.DataFrame | None = _trait(pd.DataFrame)

    def __init__(self, models: ModelSet, **filters: Any) -> None:
        super().__init__()
        self._apply(models, None, filters)
        self._start = models, self.filters
        self._before_brush: float | None = None

    @property
    def is_narrowed(self) -> bool:
        """Whether the set or the filters differ from those at the start."""
        return self.subset is not None or (self.models, self.filters) != self._start

    @property
    def is_model_outside(self) -> bool:
        """Whether the model in focus is not one of ``current``, as a stand-in may be."""
        model = self.model
        if model is None or model is self._ranked[0]:
            return False
        return bool(self.current) and lacks(self.current, model)

    @property
    def is_brushed(self) -> bool:
        """Whether size or error is bounded by more than a threshold."""
        return bool(self.filters.keys() & BOUNDS[:3])

    def for_audit(self) -> "Selection":
        """The selection that an audit of this one observes and changes."""
        return self

    def restore(self) -> None:
        """Go back to the set and the filters of the start."""
        self.reset(self._start[0], **self._start[1])

    def reset(self, models: ModelSet | None = None, **filters: Any) -> None:
        """Replace all the filters, and the set if one is given. A refusal changes nothing."""
        self._apply(self.models if models is None else models, None, filters)

    def narrow(self, models: ModelSet | None = None, **filters: Any) -> None:
        """Change some filters and keep the others. None removes one."""
        sets = (self.models, self.subset) if models is None else (models, None)
        self._apply(*sets, self.filters | filters)

    def restrict(self, subset: ModelSet, source: str = "Python") -> None:
        """Select exactly these models, which came from ``source``. Later filters narrow them."""
        self.source = source
        self._apply(self.models, subset, {})

    def lift(self) -> None:
        """Undo :meth:`restrict`, and keep the filters."""
        self._apply(self.models, None, dict(self.filters))

    def toggle(self, variable: Hashable, role: str = "uses") -> None:
        """Require (``"uses"``) or ban (``"avoids"``) a variable, or free it if it already is."""
        lists = {
            key: [name for name in self.filters.get(key, ()) if name != variable]
            for key in ("uses", "avoids")
        }
        if variable not in self.filters.get(role, ()):
            lists[role].append(variable)
        self.narrow(None, **lists)

    def brush(self, sizes: tuple[int, int], errors: tuple[float, float]) -> None:
        """Keep the models in a range of sizes and of errors."""
        if not self.is_brushed:
            self._before_brush = self.filters.get("max_error")
        self.narrow(None, **dict(zip(BOUNDS, (*sizes, *errors), strict=True)))

    def clear_brush(self) -> None:
        """Remove the brush, and put the threshold back where it was."""
        bounds: dict[str, Any] = dict.fromkeys(BOUNDS[:3])
        if self._before_brush is not None or "min_error" in self.filters:
            bounds["max_error"], self._before_brush = self._before_brush, None
        self.narrow(**bounds)

    def check(self, value: Any, kind: type, name: str, example: str) -> None:
        """Refuse, as ``explorer.<name>``, what is no ``kind`` or is of other variables."""
        if not isinstance(value, kind):
            raise TypeError(
                f"explorer.{name} takes a {kind.__name__}, such as {example}, not a "
                f"{type(value).__name__}."
            )
        if value.schema.names != self.models.schema.names:  # type: ignore[attr-defined]
            raise ValueError(
                f"That {kind.__name__} was fitted on other variables. Open it with rw.explore."
            )

    def choose(self, rank: int) -> None:
        """Focus on the model at a rank of ``current``."""
        self._ranked: tuple[Model | None, int] = self.current[rank], rank
        self.model = self._ranked[0]

    def rank_in(self, frame: pd.DataFrame) -> int | None:
        """The row of ``model`` in the frame of the first models of ``current``, if it is there."""
        if self.model is None:
            return None
        if self._ranked[0] is self.model:
            return self._ranked[1] if self._ranked[1] < len(frame) else None
        tied = frame["variables"][frame["error"] == self.model.error]
        own = set(self.model.variables)
        alike = (rank for rank, names in tied.items() if set(names) == own)
        return next((rank for rank in alike if self.current[rank] == self.model), None)

    def _focus_after_filtering(self, best: Model | None) -> Model | None:
        return best

    def _pool(self, models: ModelSet, subset: ModelSet | None) -> ModelSet:
        """What the filters apply to."""
        return models if subset is None else subset

    def _apply(self, models: ModelSet, subset: ModelSet | None, filters: dict[str, Any]) -> None:
        filters |= {key: tuple(as_names(filters.get(key))) for key in ("uses", "avoids")}
        filters = {key: value for key, value in filters.items() if _is_set(value)}
        current = self._pool(models, subset).filter(**filters)
        model = current[0] if current else None
        self.models: ModelSet = models
        self.subset: ModelSet | None = subset
        self.filters: dict[str, Any] = filters
        self.counts = Counts(current)
        self._ranked = model, 0
        with self.hold_trait_notifications():
            # A set may answer an empty filter with itself, which would notify nobody.
            self.current = copy(current) if current is self.current else current
            self.test_errors = None
            self.model = self._focus_after_filtering(model)


def lacks(models: ModelSet, model: Model) -> bool:
    """Whether a model is surely not in a set. Too many exact ties leave it in doubt."""
    bounds: dict[str, Any] = dict(zip(BOUNDS, [model.size] * 2 + [model.error] * 2, strict=True))
    ties = models.filter(uses=model.variables, **bounds)
    if type(model).__eq__ is object.__eq__:  # the same variables and error are all there is to tell
        return not ties
    return ties.count <= _MOST_TIES and model not in list(ties)


def _is_set(value: Any) -> bool:
    return value is not None and not (isinstance(value, tuple) and not value)
