"""How well the models predict on the audited rows: one model's curves within the set's band."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.models.intervals import Z, wilson
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.groups import Groups
from rashowidgets.multiplicity.listing import Listing
from rashowidgets.runtime.notices import LimitError, plural

ALL_ROWS = "all"
MAX_CURVES = 100_000  # models x groups
_GRID = np.linspace(0, 1, 101)
_MOST_BINS, _ROWS_PER_BIN = 10, 40
_LARGEST_ODDS = 10  # times those of the base rate; net benefit is traced up to there
_ROUND_CUTOFFS = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1])
_AXES = {"roc": "false_positive_rate", "precision_recall": "recall", "net_benefit": "cutoff"}


class Curves(NamedTuple):
    """One model on one part of the rows."""

    figures: np.ndarray  # the mean prediction, the squared error, the AUC, the average precision
    bins: np.ndarray  # (predicted, observed, its variance, effective rows) x bins
    lines: np.ndarray  # `_AXES` x `_GRID`; empty for regression


class Judgment:
    """One model's curves on the audited rows, and the band of the set around them.

    Every frame has ``group``, the part of the rows that a line is about, and ``low`` and ``high``,
    the least and the most that any of the models reaches there. That band is no interval.

    Attributes
    ----------
    model : Model
    summary : DataFrame
        Per group: rows, the mean observed and predicted outcome, and the brier score, the auc and
        the average_precision, each with the band's ends. For regression, mean_squared_error.
    calibration : DataFrame
        For each tenth of the rows by prediction, or fewer parts of under 400 rows: predicted,
        observed, and the 95% interval observed_low to observed_high.
    roc, precision_recall, net_benefit : DataFrame
        The true_positive_rate by false_positive_rate; the precision by recall; and the net_benefit
        by cutoff, beside that of flagging everyone. Empty for regression.
    decisions : DataFrame
        Per group, where the model stands on those curves with the audit's own decisions: the
        positive_rate, false_positive_rate, recall and precision.
    scope : str
        Which models make the band; empty if all do.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> trees = rw.RashomonTreeClassifier(max_depth=2).fit(X[::2], y[::2])
    >>> found = rw.audit(trees, X[1::2], y[1::2]).judge()
    >>> found.roc.columns.tolist()
    ['group', 'false_positive_rate', 'true_positive_rate', 'low', 'high']
    """

    def __init__(
        self,
        evidence: Evidence,
        listing: Listing,
        model: Model,
        by: Groups | None,
        label: int | None,
    ) -> None:
        self.model, self.scope = model, listing.scope
        self.label = None if evidence.classes is None else evidence.classes.tolist()[label or 0]
        self.by: Hashable = None if by is None else by.name
        members = [m for m in listing.members if label is None or m.has_probabilities]
        self.n_models = len(members)
        outcomes = evidence.truth if label is None else (evidence.truth == label).astype(float)
        parts: dict[Any, np.ndarray] = {ALL_ROWS: evidence.labeled}
        if by is not None:
            parts = {name: by.rows[by.codes == code] for code, name in enumerate(by.labels)}
        if by is not None and len(members) * len(parts) > MAX_CURVES:
            raise LimitError(
                f"{len(members):,} models in {len(parts)} groups pass the limit of {MAX_CURVES:,} "
                "curves. Lower the tolerance, or merge some groups."
            )
        weights = evidence.row_weights
        rate = np.average(outcomes[evidence.labeled], weights=weights[evidence.labeled])
        cutoffs = None if label is None else _cutoffs(float(rate))
        measure = partial(_measure, evidence, outcomes, list(parts.values()), label, cutoffs)
        topic = "curves", label, None if by is None else (by.rows.tobytes(), by.codes.tobytes())
        found = evidence.recall(
            topic, [*members, model], partial(evidence.each, "Judging the models", measure)
        )
        decided = evidence.decisions([model])[0]
        tables: dict[str, list[pd.DataFrame]] = {n: [] for n in ["calibration", *_AXES]}
        summary, decisions = [], []
        for at, (name, rows) in enumerate(parts.items()):
            curves = [each[at] for each in found]
            observed = float(np.average(outcomes[rows], weights=weights[rows]))
            summary.append({"rows": len(rows), "observed": observed} | _figures(curves))
            frames = {"calibration": _calibration(curves, label is not None)}
            if cutoffs is not None:
                frames |= _lines(curves, cutoffs, observed)
                decisions.append(_rates(decided[rows] == label, outcomes[rows], weights[rows]))
            for kind, frame in frames.items():
                frame.insert(0, "group", pd.Series([name] * len(frame), dtype=object))
                tables[kind].append(frame)
        index = pd.Index(list(parts), name="group")
        self.summary = pd.DataFrame(summary, index)
        self.decisions = pd.DataFrame(decisions, index) if decisions else pd.DataFrame()
        self.calibration, self.roc, self.precision_recall, self.net_benefit = (
            pd.concat(own, ignore_index=True) if own else pd.DataFrame() for own in tables.values()
        )

    def __repr__(self) -> str:
        title = f"{self.model!r}, within the band of {self.scope or plural(self.n_models, 'model')}"
        return f"{title}\n{self.summary.to_string(float_format='{:.3g}'.format)}"


def _cutoffs(rate: float) -> np.ndarray:
    largest = _LARGEST_ODDS * rate / (_LARGEST_ODDS * rate + 1 - rate)
    return np.minimum(_GRID * _ROUND_CUTOFFS[_ROUND_CUTOFFS[:-1].searchsorted(largest)], 0.995)


def _measure(
    evidence: Evidence,
    outcomes: np.ndarray,
    parts: list[np.ndarray],
    label: int | None,
    cutoffs: np.ndarray | None,
    model: Model,
) -> list[Curves]:
    if label is None:
        values = evidence.decisions([model])[0]
        order = np.argsort(-values)
    else:
        own = evidence.probabilities(model, label)
        values, order = own.values, own.order
    if len(parts[0]) == len(values):
        orders = [order]
    else:
        orders = [rows[np.argsort(-values[rows])] for rows in parts]
    columns = values, outcomes, evidence.row_weights
    return [_curves(*(column.take(at) for column in columns), cutoffs) for at in orders]  # type: ignore[call-arg]


def _curves(
    values: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, cutoffs: np.ndarray | None
) -> Curves:
    """From rows in falling order of their predicted ``values``. Ties stay together."""
    ends = np.flatnonzero(np.append(values[1:] != values[:-1], True))
    hits, predicted = weights * outcomes, weights * values
    reached, found = weights.cumsum()[ends], hits.cumsum()[ends]
    total, n_positive = reached[-1], found[-1]
    figures = [predicted.sum() / total, weights @ (values - outcomes) ** 2 / total]

    n_bins = int(np.clip(len(values) // _ROWS_PER_BIN, 1, _MOST_BINS))
    marks = reached.searchsorted(np.arange(1, n_bins) / n_bins * total * (1 - 1e-12))
    starts = np.unique(np.append(0, ends[marks] + 1) % len(values))
    sums = [np.add.reduceat(own, starts) for own in (weights, predicted, hits, hits * outcomes)]
    means, observed, squares = np.array(sums[1:]) / sums[0]
    sizes = sums[0] ** 2 / np.add.reduceat(weights**2, starts)
    bins = np.array([means, observed, np.maximum(squares - observed**2, 0), sizes])[:, ::-1]
    if cutoffs is None:
        return Curves(np.array(figures), bins, np.empty(0))

    missed = (weights - hits).cumsum()[ends]
    flagged = (-values[ends]).searchsorted(-cutoffs, "right") - 1
    benefit = (found[flagged] - missed[flagged] * cutoffs / (1 - cutoffs)) / total * (flagged >= 0)
    if not (n_positive and missed[-1]):  # with one class, no order is better than another
        lines = np.array([_GRID * np.nan, _GRID * np.nan, benefit])
        return Curves(np.array([*figures, np.nan, np.nan]), bins, lines)
    recall, false_rate = np.append(0, found / n_positive), np.append(0, missed / missed[-1])
    precision = found / reached
    figures += [np.trapezoid(recall, false_rate), np.diff(recall) @ precision]
    first = recall[1:].searchsorted(np.maximum(_GRID - 1e-12, 1e-300))
    lines = np.array([np.interp(_GRID, false_rate, recall), precision[first], benefit])
    return Curves(np.array(figures), bins, lines)


def _figures(curves: Sequence[Curves]) -> dict[str, float]:
    """The last of ``curves`` is the judged model's, here and below."""
    figures = np.array([each.figures for each in curves]).T
    names = ["mean_squared_error"] if len(figures) == 2 else ["brier", "auc", "average_precision"]
    found = {"predicted": figures[0, -1]}
    for name, own in zip(names, figures[1:], strict=True):
        found |= {name: own[-1], f"{name}_low": own.min(), f"{name}_high": own.max()}
    return found


def _calibration(curves: Sequence[Curves], is_rate: bool) -> pd.DataFrame:
    """Another model is in the band only where it makes such predictions."""
    predicted, observed, variances, sizes = curves[-1].bins
    others = [np.interp(predicted, c.bins[0], c.bins[1], np.nan, np.nan) for c in curves]
    reach = Z * np.sqrt(variances / np.maximum(sizes - 1, 1))
    low, high = wilson(observed, sizes) if is_rate else (observed - reach, observed + reach)
    own = {"predicted": predicted, "observed": observed, "observed_low": low, "observed_high": high}
    return pd.DataFrame(own | {"low": np.fmin.reduce(others), "high": np.fmax.reduce(others)})


def _lines(curves: Sequence[Curves], cutoffs: np.ndarray, rate: float) -> dict[str, pd.DataFrame]:
    lines = np.array([each.lines for each in curves])
    own, low, high = lines[-1], lines.min(axis=0), lines.max(axis=0)
    names, frames = ["true_positive_rate", "precision", "net_benefit"], {}
    for at, (kind, across) in enumerate(_AXES.items()):
        columns = {across: cutoffs if kind == "net_benefit" else _GRID, names[at]: own[at]}
        frames[kind] = pd.DataFrame(columns | {"low": low[at], "high": high[at]})
    frames["net_benefit"]["everyone"] = rate - (1 - rate) * cutoffs / (1 - cutoffs)
    return frames


def _rates(flagged: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    right, wrong = weights @ (flagged * outcomes), weights @ (flagged * (1 - outcomes))
    with np.errstate(invalid="ignore"):
        return {
            "positive_rate": (right + wrong) / weights.sum(),
            "false_positive_rate": wrong / (weights @ (1 - outcomes)),
            "recall": right / (weights @ outcomes),
            "precision": right / (right + wrong),
        }
