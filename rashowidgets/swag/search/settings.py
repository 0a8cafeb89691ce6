"""The search's settings: checked if given, and otherwise suited to the table."""

import math
from collections.abc import Hashable, Iterable, Mapping
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from rashowidgets.runtime.checks import require_count
from rashowidgets.swag.evaluation.evaluator import Evaluator
from rashowidgets.swag.evaluation.folding import MOST_ROWS_OF_A_SHORT_TABLE
from rashowidgets.swag.problem import Problem
from rashowidgets.swag.search.stopping import EARLY, PATIENT, Stopping

USUAL_SIZE = 6
LARGEST_SIZE = 60
# Past the usual size, the best model meets this many variables at most, and the others a few.
_LATE_VARIABLES, _LATE_OTHERS = 150, 50
_EVENTS_PER_VARIABLE = 5
_ROWS_PER_VARIABLE = 10
_ROWS_PER_LOG_COLUMNS = 20
_MOST_LEADERS = 8
_USUAL_POOL, _SMALLEST_POOL = 40, 12
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 25, 20_000
# Of one core, and three times as many for scikit-learn's fits.
_SECONDS_PER_SIZE, _SECONDS_PER_SIZE_IF_LARGE = 4, 2
_SECONDS_PER_LATE_SIZE = 0.4
_MANY_CLASSES = 10
_ENOUGH_MODELS = 20
_LARGEST_SHARE = 0.25


class Settings(NamedTuple):
    """What decides which candidates are evaluated and kept.

    At least ``min_pool`` variables go on from the screening, whatever ``alpha`` says.
    ``best_first`` extends the best models rather than random ones, above all ``n_leaders`` that
    are unlike each other, which ``screens_again`` offers every variable. With ``early_stopping``,
    ``stopping`` may end the search.
    """

    max_size: int
    n_candidates: int
    alpha: float | Literal["test"]
    significance: float
    min_pool: int
    keep: tuple[int, ...]
    best_first: bool
    n_leaders: int
    screens_again: bool
    n_late_candidates: int | None
    is_size_given: bool
    early_stopping: bool
    stopping: Stopping

    def count_candidates(self, size: int, seconds_each: float) -> int:
        """Fewer past the usual size, unless the user has named a number."""
        if self.n_late_candidates is None or size <= len(self.keep) + USUAL_SIZE:
            return self.n_candidates
        affordable = max(_FEWEST_CANDIDATES, _SECONDS_PER_LATE_SIZE / seconds_each)
        return int(min(self.n_candidates, self.n_late_candidates, affordable))

    def without_ending(self) -> "Settings":
        """What decides the candidates of a size, whether or not the search gets there."""
        return self._replace(max_size=0, is_size_given=True, early_stopping=False, stopping=EARLY)


def check_parameters(given: Mapping[str, Any]) -> None:
    """Refuse a value that no table could make right."""

    def is_share(value: Any) -> bool:
        return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1

    def is_flag(value: Any) -> bool:
        return isinstance(value, bool | np.bool_)

    for name in ("max_size", "n_candidates", "screen"):
        if given[name] is not None and not (name == "screen" and is_flag(given[name])):
            require_count(name, given[name])
    share = "above 0 and at most 1"
    for name, is_valid, wanted in [
        ("alpha", lambda v: v is None or is_share(v) or str(v) == "test", f"{share}, or 'test'"),
        ("delta", lambda v: v is None or is_share(v), f"{share}, or None"),
        ("significance", lambda v: is_share(v) and v <= 0.5, "above 0 and at most 0.5"),
        (
            "theta",
            lambda v: v is None or (isinstance(v, Real) and float(v) >= 0),
            "0 or more, or None",
        ),
        ("products", lambda v: is_flag(v) or np.iterable(v), "True, False or a list of names"),
        ("early_stopping", is_flag, "True or False"),
        ("shrink_levels", is_flag, "True or False"),
        ("warm_start", is_flag, "True or False"),
    ]:
        if not is_valid(given[name]):
            raise ValueError(f"{name} must be {wanted}, not {given[name]!r}.")
    if given["theta"] is not None and given["delta"] is not None:
        raise ValueError("theta and delta are two rules for the same set; give one of them.")


def check_alpha(alpha: Any, problem: Problem) -> None:
    if alpha == "test" and len(problem.splits) < 2:
        raise ValueError("alpha='test' compares errors fold by fold; use a scoring with folds.")


def choose_settings(given: Mapping[str, Any], evaluator: Evaluator) -> Settings:
    """Fill in what was left out. Nothing depends on ``max_size``, so a search can go on."""
    problem = evaluator.problem
    keep = tuple(sorted(set(problem.table.schema.columns(given["keep"]))))
    n_free = len(problem.n_terms) - len(keep)
    max_size = given["max_size"] or len(keep) + min(_supported_size(problem), n_free)
    if max_size < len(keep):
        raise ValueError(f"max_size counts the {len(keep)} variables in keep; raise it.")
    alpha, screen = given["alpha"], given["screen"]
    check_alpha(alpha, problem)

    most = given["n_candidates"] or max(
        _FEWEST_CANDIDATES, int(affordable(evaluator, given["keep"]))
    )
    usual_pool = int(np.clip(math.isqrt(2 * most), _SMALLEST_POOL, _USUAL_POOL))
    if screen is None:
        min_pool = usual_pool if alpha in (None, "test") else 0
    elif isinstance(screen, bool | np.bool_):
        min_pool = 0 if screen else n_free
    else:
        min_pool = screen
    min_pool = min(min_pool, n_free)
    if alpha is None:
        alpha = float(np.clip(usual_pool / max(1, n_free), 0.01, 0.05))
        n_pairs = math.comb(max(min_pool, math.ceil(alpha * n_free)), 2)
        alpha = max(alpha, min(_LARGEST_SHARE, _ENOUGH_MODELS / max(1, min(n_pairs, most))))
        if screen is not None and not min_pool:
            alpha = max(alpha, min(1.0, usual_pool / max(1, n_free)))
        alpha = float(f"{alpha:.2g}")
    pool = max(min_pool, math.ceil(n_free * (1 if alpha == "test" else alpha)))
    by_rule = np.clip(math.comb(pool, 2) * USUAL_SIZE, 500, _MOST_CANDIDATES)
    n_candidates = given["n_candidates"] or min(most, by_rule)
    if given["n_candidates"] is None and min_pool == n_free:
        n_candidates = max(n_candidates, min(most, math.comb(n_free, 2), 1_000_000))
    best_first = given["alpha"] is None
    # On a wide table the best model owes much to luck, and unlike ones predict better together.
    n_leaders = int(np.clip(round(4 * n_free / problem.table.n_effective), 1, _MOST_LEADERS))
    n_leaders = max(1, min(n_leaders, n_candidates // _FEWEST_CANDIDATES)) if best_first else 1
    n_late = n_leaders * (min(n_free, _LATE_VARIABLES) + _LATE_OTHERS)
    # On a few dozen rows, a second look at thousands of variables finds mostly luck.
    has_rows = problem.table.n_effective >= _ROWS_PER_LOG_COLUMNS * math.log(max(1, n_free))
    patient = PATIENT._replace(min_size=len(keep) + USUAL_SIZE)
    return Settings(
        max_size=int(max_size),
        n_candidates=int(n_candidates),
        alpha=alpha,
        significance=given["significance"],
        min_pool=min_pool,
        keep=keep,
        best_first=best_first,
        n_leaders=n_leaders,
        screens_again=best_first and screen is None and has_rows,
        n_late_candidates=None if given["n_candidates"] else n_late,
        is_size_given=given["max_size"] is not None,
        early_stopping=bool(given["early_stopping"]) or given["max_size"] is None,
        stopping=EARLY if given["early_stopping"] else patient,
    )


def _supported_size(problem: Problem) -> int:
    """The most variables that the rows allow."""
    table, n_rows = problem.table, problem.table.n_effective
    if problem.n_classes:
        supported = (n_rows - np.bincount(table.y, table.weights).max()) // _EVENTS_PER_VARIABLE
    else:
        supported = n_rows // _ROWS_PER_VARIABLE
    return int(np.clip(supported, 2, LARGEST_SIZE))


def affordable(evaluator: Evaluator, kept_names: Iterable[Hashable]) -> float:
    """How many candidates of one size take a few seconds."""
    n_terms, keep = evaluator.problem.n_terms, evaluator.table.schema.columns(kept_names)
    rng = np.random.default_rng(0)
    order, size = np.argsort(n_terms, kind="stable"), min(4, len(n_terms))
    odds = np.sqrt(n_terms[order])  # A variable with many levels is likelier to pass the screening.
    typical = rng.choice(order, (20, size), p=odds / odds.sum())
    widths = [evaluator.width_of(np.append(row, keep).astype(np.int64)) for row in typical]
    shares = [
        learner.seconds(width) / (3 if learner.holds_the_gil else 1)
        for learner, width in zip(map(evaluator.path, widths), widths, strict=True)
    ]
    is_long = len(evaluator.table) > MOST_ROWS_OF_A_SHORT_TABLE
    has_many_classes = evaluator.problem.n_classes >= _MANY_CLASSES
    seconds = _SECONDS_PER_SIZE_IF_LARGE if is_long or has_many_classes else _SECONDS_PER_SIZE
    return float(f"{seconds / np.mean(shares):.2g}")
