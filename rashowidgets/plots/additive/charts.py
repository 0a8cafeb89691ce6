"""The shapes of a model beside those of its set, described once for the page and for figures."""

from typing import Any, cast

import numpy as np

from rashowidgets.additive.model import EditableModel
from rashowidgets.additive.model_set import directions
from rashowidgets.models import ModelSet
from rashowidgets.models.additive import Knots, Shape
from rashowidgets.plots.additive.ruler import Ruler
from rashowidgets.table.weights import weighted_quantiles

_PAIR_CELLS = 14
_MOST_NAMED = 4


class ShapeCharts:
    """Describes shapes. It remembers what does not change with an edit.

    A band holds the shapes of all of ``models``, and the whole range of the best that has one.
    """

    def __init__(self, models: ModelSet, label: Any = None) -> None:
        self.models, self.label = cast(list[EditableModel], list(models)), label
        self._rulers: dict[Knots, tuple[Ruler, dict[str, Any]]] = {}
        self._bands: dict[int, Shape] = {}
        self._filled: dict[tuple[int, ...], np.ndarray] = {}

    def ruler(self, model: EditableModel, column: int) -> Ruler:
        return self._axis(model, model.original.shape_of(column).knots[0])[0]

    def stops(self, model: EditableModel, column: int) -> np.ndarray:
        """The values that can be pointed at, with those of the edits. Missing comes last."""
        ruler = self.ruler(model, column)
        if ruler.is_discrete:
            return ruler.stops
        edited = np.concatenate([[], *(e.values for e in model.edits if e.column == column)])
        low, high = ruler.stops[0], np.nanmax(ruler.stops)
        return np.union1d(ruler.stops, edited[(low <= edited) & (edited <= high)])

    def find_band(self, column: int) -> None:
        """The slow part. Until it is done, a variable's chart has no band."""
        users = [model for model in self.models if column in model.columns]
        if column in self._bands or not users:
            return
        output = users[0].output_of(self.label)
        effects = [model.shape_of(column).effects[output] for model in users]
        effects += [*users[0].effect_range(column, output)]
        effects += [0 * effects[0]] * (len(users) < len(self.models))
        ends = np.array([np.min(effects, axis=0), np.max(effects, axis=0)])
        self._bands[column] = Shape(users[0].shape_of(column).knots, ends)

    def describe(self, model: EditableModel, shape: Shape) -> dict[str, Any]:
        if len(shape.knots) == 2:
            return self._describe_pair(model, shape)
        (column,), output = shape.columns, model.output_of(self.label)
        before = model.original.shape_of(column)
        ruler, axis = self._axis(model, before.knots[0])
        band, stops = self._bands.get(column), self.stops(model, column)

        def along(values: np.ndarray) -> dict[str, Any]:
            low, high = (None, None) if band is None else band.at(values).tolist()
            was = before.at(values)[output].tolist() if model.edits else None
            effects = shape.at(values)[output].tolist()
            return {
                "x": ruler.place(values).tolist(),
                "y": effects,
                "low": low,
                "high": high,
                "was": was,
            }

        pins = [
            e.values
            for e in model.edits
            if (e.column, e.output) == (column, output) and not e.trend
        ]
        points = shape.knots[0].points.clip(*before.knots[0].points[[0, -1]])
        return axis | {
            "name": str(ruler.variable.name),
            "curve": None if ruler.is_discrete else along(np.unique(points)),
            "stops": along(stops) | {"texts": list(map(ruler.text, stops))},
            "ordered": int((stops >= before.knots[0].points[0]).sum())
            if ruler.variable.has_order
            else 0,
            "pins": np.flatnonzero(
                np.isin(ruler.place(stops), ruler.place(np.concatenate([[], *pins])))
            ).tolist(),
            "usual": _usual(shape.effects[output], model.mass(column))
            + self._usual_band(model, column),
            "edited": any(edit.column == column for edit in model.edits),
        }

    def _usual_band(self, model: EditableModel, column: int) -> list[float]:
        if (band := self._bands.get(column)) is None:
            return []
        mass = model.original.mass(column)
        return [float(weighted_quantiles(end, 0.5, mass)) for end in band.effects]

    def _describe_pair(self, model: EditableModel, shape: Shape) -> dict[str, Any]:
        across, up = rulers = [self._axis(model, knots)[0] for knots in shape.knots]
        columns, rows = (ruler.cells(_PAIR_CELLS) for ruler in rulers)
        effects = shape.at(np.tile(columns, len(rows)), np.repeat(rows, len(columns)))
        if shape.columns not in self._filled:
            at = up.row_cells(_PAIR_CELLS) * len(columns) + across.row_cells(_PAIR_CELLS)
            self._filled[shape.columns] = np.bincount(at, minlength=effects.shape[1]) > 0
        return {
            "name": f"{across.variable.name} \N{MULTIPLICATION SIGN} {up.variable.name}",
            "titles": [ruler.title for ruler in rulers],
            "texts": [[r.text(v, digits=3) for v in r.cells(_PAIR_CELLS)] for r in rulers],
            "grid": effects[model.output_of(self.label)].reshape(len(rows), -1).tolist(),
            "filled": self._filled[shape.columns].reshape(len(rows), -1).tolist(),
        }

    def _axis(self, model: EditableModel, knots: Knots) -> tuple[Ruler, dict[str, Any]]:
        if knots not in self._rulers:
            ruler = Ruler(model, knots)
            self._rulers[knots] = ruler, ruler.describe()
        return self._rulers[knots]


def shared_domain(charts: list[dict[str, Any]]) -> tuple[float, float]:
    """One scale for small charts. It leaves out thin tails, which would flatten all the rest."""
    return _padded([end for chart in charts for end in chart.get("usual", ())], 0.15)


def own_domain(chart: dict[str, Any] | None) -> tuple[float, float]:
    """The scale of one chart, with room to drag. A band's widest stretches may be cut off."""
    parts = [part for key in ("curve", "stops") if (part := (chart or {}).get(key))]
    effects, band = (
        np.concatenate([[0], *(part[key] or [] for part in parts for key in keys)])
        for keys in (("y", "was"), ("y", "was", "low", "high"))
    )
    reach = np.ptp(effects) or np.ptp(band)
    band = band.clip(effects.min() - reach, effects.max() + reach)
    return _padded(np.append(band, (chart or {}).get("usual", ())), 0.2)


def _usual(effects: np.ndarray, mass: np.ndarray) -> list[float]:
    return weighted_quantiles(effects, [0.015, 0.985], mass).tolist()


def _padded(effects: Any, share: float) -> tuple[float, float]:
    low, high = np.min(effects, initial=0), np.max(effects, initial=0)
    margin = share * (high - low) if high - low > 1e-12 else 1.0
    return float(low - margin), float(high + margin)


def effect_title(model: EditableModel, label: Any = None) -> str:
    """What the effects are in."""
    classes, target = model.schema.classes, model.schema.target
    if classes is not None and len(classes) > 2:
        return f"Effect on the log odds of “{label}” against the average class"
    if classes is not None:
        return f"Effect on the log odds of “{classes[-1]}”"
    name = "the prediction" if target is None else target
    return f"Effect on the log of {name}" if model.takes_offset else f"Effect on {name}"


def direction_sentence(models: ModelSet, label: Any = None) -> str:
    """Which effects go the same way in every model."""
    if not models:
        return ""
    found, parts = directions(models, label), []
    for sign, verb in ((1, "rises"), (-1, "falls")):
        if names := [str(name) for name, own in found.items() if own == sign]:
            names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} more"] * (len(names) > _MOST_NAMED)
            parts.append(
                f"{verb} with {' and '.join(filter(None, [', '.join(names[:-1]), names[-1]]))}"
            )
    which = "this model" if models.count == 1 else f"all {models.count} models"
    if not parts:
        return f"No effect keeps rising, or falling, in {which}."
    classes, target = models.schema.classes, models.schema.target
    what = "the prediction" if target is None else f"the predicted {target}"
    if classes is not None:
        what = f"the chance of “{classes[-1] if label is None else label}”"
    return f"In {which}, {what} broadly {'; it '.join(parts)}."
