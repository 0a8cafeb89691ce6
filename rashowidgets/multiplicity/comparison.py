"""Several sets of models, measured alike."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model, ModelSet
from rashowidgets.models.errors import ERROR_RATE, default_measure
from rashowidgets.models.summaries import labeled_rows, read_held_out, sampled_part
from rashowidgets.multiplicity.intake import as_model_set
from rashowidgets.multiplicity.overlap import holds_training_rows
from rashowidgets.multiplicity.variables.importance import variable_index
from rashowidgets.runtime.job import Job
from rashowidgets.table import Rows

MAX_SAMPLED = 500


class SideBySide:
    """The errors and the variables of several sets.

    Each search has an error of its own, and those cannot be compared. So every model is measured
    again on ``test``: by its Brier score or mean squared error, or by its error rate if some model
    has no probabilities. Training rows would favor the most flexible models, so on those the
    errors are NaN. Estimators that the user fitted need no ``test``: they have their given rows.

    Attributes
    ----------
    sets : dict
    has_errors : bool
        False if there are only training rows to measure on.
    members : dict
        For each set, its best model and then the others, or a uniform sample of the others.
    errors : DataFrame
        A row for each of those: set, position (in ``members``), size, variables, error, and beside
        a Brier score the error_rate.
    summary : DataFrame
        Per set: models, the error of the best, the low, median and high error, beside a Brier
        score the median error_rate, and their basis.
    shares : DataFrame
        Variables x sets: the exact share of the models that use it. Agreed variables come first.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> trees = {d: rw.RashomonTreeClassifier(max_depth=d).fit(X, y) for d in (1, 2)}
    >>> SideBySide(trees).agreed
    ['rm']
    """

    def __init__(self, sets: Mapping[Hashable, Any], test: tuple | None = None) -> None:
        self.sets = _read_sets(sets)
        held_out = {n: read_held_out(test, m) for n, m in self.sets.items() if test is not None}
        origins = [models.origin for models in self.sets.values()]
        if test is None:
            self.has_errors = not any(origin.is_training_table for origin in origins)
        else:
            pairs = zip(origins, held_out.values(), strict=True)
            self.has_errors = not any(holds_training_rows(origin, *own) for origin, own in pairs)
        # The user's own estimators may have been fitted on any rows.
        self.is_held_out = self.has_errors and all(origin.is_training_table for origin in origins)
        self.is_regression = origins[0].table.schema.classes is None
        self.is_brier = all(models.has_probabilities for models in self.sets.values())
        self._measure = default_measure(origins[0].table.schema, self.is_brier)
        self.members: dict[Hashable, list[Model]] = {}
        frames, lines = [], []
        with Job() as job:
            job.stage("Measuring each set", len(self.sets))
            for name, models in self.sets.items():
                table, (part, scope) = models.origin.table, sampled_part(models, MAX_SAMPLED)
                rows = labeled_rows(
                    models.schema, *held_out.get(name, (table.rows(), table.labels))
                )
                best, sample = models[0], list(part)
                members = self.members[name] = [best, *(m for m in sample if m != best)]
                found = self._errors(members, *rows)
                errors, rates = found[-len(sample) :].T
                spread = np.quantile(errors, [0, 0.5, 1])
                lines.append(
                    [models.count, found[0, 0], *spread, np.median(rates), scope or "exact"]
                )
                frames += [
                    (name, at, m.size, m.variables, *found[at]) for at, m in enumerate(members)
                ]
                job.advance()
        names = pd.Index(list(self.sets), name="set", tupleize_cols=False)
        plain = [] if self.is_brier else ["error_rate"]
        columns = ["set", "position", "size", "variables", "error", "error_rate"]
        self.errors = pd.DataFrame(frames, columns=columns).drop(columns=plain)
        columns = ["models", "best", "low", "median", "high", "error_rate", "basis"]
        self.summary = pd.DataFrame(lines, names, columns).drop(columns=plain)
        self.shares = _shares(list(self.sets.values())).set_axis(names, axis=1)

    def _errors(self, models: list[Model], rows: Rows, truth: np.ndarray) -> np.ndarray:
        """For each model, the error that the sets are compared by, and the plain one."""
        if not self.has_errors:
            return np.full((len(models), 2), np.nan)
        errors = self._measure.errors(models, rows, truth)
        rates = ERROR_RATE.errors(models, rows, truth) if self.is_brier else errors
        return np.column_stack([errors, rates])

    @property
    def is_rate(self) -> bool:
        """Whether the error is the error rate."""
        return not (self.is_regression or self.is_brier)

    @property
    def error_name(self) -> str:
        """What the errors are, and on which rows, in words."""
        rows = "held-out" if self.is_held_out else "the given" if self.has_errors else "training"
        return f"{self._measure.words} on {rows} rows"

    @property
    def agreed(self) -> list[Hashable]:
        """The variables that most models of every set use."""
        return list(self.shares.index[self.shares.min(axis=1) > 0.5])

    @property
    def disputed(self) -> list[Hashable]:
        """The variables that most models of some sets use, but not of all."""
        in_most = self.shares > 0.5
        return list(self.shares.index[in_most.any(axis=1) & ~in_most.all(axis=1)])


def _read_sets(sets: Mapping[Hashable, Any]) -> dict[Hashable, ModelSet]:
    if not isinstance(sets, Mapping) or not sets:
        raise ValueError('Pass a dict of fitted searches or sets: {"lasso": a, "trees": b}.')
    found = {name: as_model_set(models) for name, models in sets.items()}
    targets = {}
    for name, models in found.items():
        if not models:
            raise ValueError(f"The set {name!r} is empty. Loosen the filter that made it.")
        classes = models.schema.classes
        targets[name] = "numbers" if classes is None else classes.tolist()
    first = next(iter(found))
    for name, target in targets.items():
        if target != targets[first]:
            raise ValueError(
                f"{first!r} predicts {targets[first]}, but {name!r} predicts {target}. "
                "Compare sets that were fitted to the same target."
            )
    return found


def _shares(sets: list[ModelSet]) -> pd.DataFrame:
    counts = [models.variable_counts() for models in sets]
    names = list(dict.fromkeys(name for own in counts for name in own))
    shares = np.array(
        [
            [own.get(name, 0) / m.count for name in names]
            for m, own in zip(sets, counts, strict=True)
        ]
    ).T
    mean, in_most = shares.mean(axis=1), (shares > 0.5).sum(axis=1)
    return pd.DataFrame(shares, variable_index(names)).iloc[np.lexsort((-mean, -in_most))]
