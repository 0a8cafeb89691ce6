"""Running a search in each outer fold, and summing up how its models did there."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rashowidgets.models.errors import ERROR_RATE, Measure
from rashowidgets.models.model import Model
from rashowidgets.models.validation.jackknife import RowBlocks, make_blocks, standard_error
from rashowidgets.runtime.job import Job, Stopped
from rashowidgets.runtime.notices import notify
from rashowidgets.table import Rows, Table
from rashowidgets.table.folds import Fold
from rashowidgets.table.weights import subset

LABEL = "Searching in outer folds"
BASELINE = "no variable"  # the key of the model that the others are compared with

_LEVEL = 0.01  # nominal; by AUC, noise passes more often than that
_FIGURES = ("error", "error_se", "baseline_error", "error_rate")


class Outcome(NamedTuple):
    """How one model of an outer fold did, on the blocks of its test rows and the probe."""

    columns: tuple[int, ...]
    on_test: np.ndarray
    on_probe: np.ndarray
    error_rate: float


Outcomes = dict[Hashable, Outcome]


class OuterFold(NamedTuple):
    """Rows to search on, rows to test on, and the probe on which all the folds are compared."""

    train: np.ndarray
    test: RowBlocks
    probe: RowBlocks

    def measure(self, models: Mapping[Any, Model], table: Table, measure: Measure) -> Outcomes:
        found = list(models.values())
        tested, probed = (_labeled(found, table, blocks.rows) for blocks in (self.test, self.probe))
        on_test = measure.by_part(found, *tested, self.test.parts(), self.test.weights)
        on_probe = measure.by_part(found, *probed, self.probe.parts(), self.probe.weights)
        rates = np.full(len(found), np.nan)
        if table.schema.classes is not None:
            rates = ERROR_RATE.errors(found, *tested, self.test.weights)
        outcomes = map(Outcome, (model.columns for model in found), on_test, on_probe, rates)
        return dict(zip(models, outcomes, strict=True))


def with_blocks(table: Table, folds: list[Fold], seed: int) -> list[OuterFold]:
    tests, probe = make_blocks(table, folds, seed)
    return [OuterFold(train, test, probe) for (train, _), test in zip(folds, tests, strict=True)]


def repeat(
    label: str,
    run: Callable[[Any], list],
    items: Sequence,
    step: int,
    time_limit: float | None,
    is_enough: Callable[[list], bool] | None = None,
) -> list:
    """What ``run`` gives for the items, ``step`` at a time, until ``time_limit`` or enough."""
    found = []
    try:
        with Job(time_limit) as job:
            job.stage(label, len(items))
            for start in range(0, len(items), step):
                found += run(items[start : start + step])
                if is_enough and is_enough(found):
                    break
    except Stopped as stop:
        if stop.reason != "time_limit" or time_limit is None:
            raise
        if len(found) < 2:
            raise TimeoutError(
                "time_limit ran out before two searches had ended. Raise it."
            ) from None
        notify(
            f"time_limit ran out; the result rests on {len(found):,} of {len(items):,} searches."
        )
    return found


def summarize(
    key: str, found: list[Outcomes], folds: list[OuterFold], table: Table, measure: Measure
) -> pd.DataFrame:
    """A row for each model of the folds, which the column ``key`` names."""
    share = float(np.mean([len(fold.train) for fold in folds])) / len(table)
    names = dict.fromkeys(name for outcomes in found for name in outcomes if name != BASELINE)
    frame = pd.DataFrame([{key: name} | _figures(name, found, folds, share) for name in names])
    frame.attrs = {"error_name": f"validated {measure.words}", "notes": ()}
    if table.schema.classes is None:
        del frame["error_rate"]
    else:
        rates = [outcomes[BASELINE].error_rate for outcomes in found]
        frame.attrs["baseline_error_rate"] = float(np.mean(rates))
    return frame


def _labeled(models: list[Model], table: Table, positions: np.ndarray) -> tuple[Rows, np.ndarray]:
    """Only the columns that the models use: a wide table has many more."""
    columns = sorted({column for model in models for column in model.columns})
    values = table.values.T[np.ix_(np.array(columns), positions)]
    frame = table.schema.decode(values.T, columns)
    encoded = dict(zip(columns, values, strict=True))
    return Rows(table.schema, frame, encoded, subset(table.offset, positions)), table.y[positions]


def _figures(
    name: Hashable, found: list[Outcomes], folds: list[OuterFold], training_share: float
) -> dict[str, Any]:
    usable = [k for k, each in enumerate(found) if name in each and each[name].on_test[0] < np.inf]
    if not usable:
        return dict.fromkeys(_FIGURES, np.nan) | {"beats_baseline": False}
    own, baseline = ([found[k][which] for k in usable] for which in (name, BASELINE))
    blocks = [folds[k].test for k in usable]
    on_probe = np.array([each.on_probe for each in own])
    se = standard_error(blocks, [each.on_test for each in own], on_probe, training_share)
    # Paired on the same rows, since both errors rise and fall with the draw of those rows.
    gains = [none.on_test - each.on_test for each, none in zip(own, baseline, strict=True)]
    gains_on_probe = np.array([none.on_probe for none in baseline]) - on_probe
    gain_se = standard_error(blocks, gains, gains_on_probe, training_share)
    error, without = (np.mean([each.on_test[0] for each in side]) for side in (own, baseline))
    figures = error, se, without, np.mean([each.error_rate for each in own])
    n_models = max(map(len, found)) - 1  # each is another chance for noise
    beats = bool(without - error > -ndtri(_LEVEL / n_models) * gain_se + 1e-9 * abs(without))
    return dict(zip(_FIGURES, figures, strict=True)) | {"beats_baseline": beats}
