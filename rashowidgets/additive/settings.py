"""The settings of a search, checked against its table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rashowidgets.additive.solver.terms import MAX_LEVELS
from rashowidgets.models.settings import read_epsilon, read_monotone
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import LimitError, name_some, plural
from rashowidgets.runtime.parallel import worker_count
from rashowidgets.solvers.glm.families import POISSON, Family
from rashowidgets.table import Table

MAX_ROWS = 5_000_000  # times the classes, if there are more than two
MAX_VARIABLES = 20_000
MAX_CLASSES = 30
MAX_KEPT = 100
MAX_PAIRS = 30
_DEFAULT_PAIRS = 12


@dataclass(frozen=True)
class AdditiveSettings:
    """``keep`` and ``monotone`` are by column."""

    family: Family
    max_size: int
    max_pairs: int
    keep: frozenset[int]
    monotone: Mapping[int, int]
    epsilon: float | None
    seed: int
    n_jobs: int | None

    @classmethod
    def of(cls, search: Any, table: Table, family: Family) -> "AdditiveSettings":
        _check_table(table, family)
        worker_count(search.n_jobs), Job(search.time_limit)  # which refuse bad values
        keep = frozenset(table.schema.columns(search.keep))
        if len(keep) > MAX_KEPT:
            raise LimitError(f"keep names {len(keep):,} variables; the limit is {MAX_KEPT}.")
        kept = (table.schema.variables[column] for column in keep)
        if empty := [v.name for v in kept if v.is_categorical and not v.categories]:
            raise ValueError(f"keep names {name_some(empty)}, which has no values. Leave it out.")
        max_size, max_pairs = len(table.schema.names), _DEFAULT_PAIRS
        if search.max_size is not None:
            max_size = min(require_count("max_size", search.max_size), max_size)
        if len(keep) > max_size:
            raise ValueError(
                f"keep names {plural(len(keep), 'variable')}, but max_size is {max_size}. Raise "
                "max_size, which counts the kept ones too."
            )
        if search.max_pairs is not None:
            max_pairs = require_count("max_pairs", search.max_pairs, least=0, most=MAX_PAIRS)
        return cls(
            family,
            max_size,
            max_pairs if max_size > 1 else 0,
            keep,
            _read_monotone(search.monotone, table, family),
            read_epsilon(search.epsilon),
            read_seed(search.random_state),
            search.n_jobs,
        )


def _check_table(table: Table, family: Family) -> None:
    if family.n_outputs > MAX_CLASSES:
        raise LimitError(
            f"y has {family.n_outputs} classes; the limit for additive models is {MAX_CLASSES}. "
            "Merge the rare ones."
        )
    if len(table) > (most := MAX_ROWS // family.n_outputs):
        raise LimitError(
            f"The table has {len(table):,} rows; the limit is {most:,}. Take a sample."
        )
    if (count := len(table.schema.names)) > MAX_VARIABLES:
        raise LimitError(
            f"The table has {count:,} variables; the limit is {MAX_VARIABLES:,}. Drop some."
        )
    if family.code == POISSON and (table.y < 0).any():
        raise ValueError(
            f"The Poisson family needs counts, but y holds {name_some(table.y[table.y < 0], 3)}. "
            "Use family='gaussian'."
        )
    if family.code != POISSON and table.offset is not None:
        raise ValueError("offset is for counts. Use family='poisson', or leave it out.")


def _read_monotone(monotone: Any, table: Table, family: Family) -> dict[int, int]:
    signs = read_monotone(monotone, table)
    for variable in (table.schema.variables[column] for column in signs):
        if not (variable.has_order and len(variable.categories) <= MAX_LEVELS):
            raise ValueError(
                f"monotone names {variable.name!r}, whose categories have no order. Make it a "
                f"number, or an ordered pd.Categorical of at most {MAX_LEVELS} levels."
            )
    if signs and family.n_outputs > 1:
        raise ValueError(
            "monotone needs two classes or a quantity: with more classes, no one probability is "
            "meant. Fit one class against the rest."
        )
    return signs
