"""When larger models are no longer worth trying."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import ndtri

from rashowidgets.swag.problem import Problem
from rashowidgets.swag.search import selection
from rashowidgets.swag.search.level import Level

_ROUNDING = 1e-12


class Stopping(NamedTuple):
    """A search is flat once ``patience`` sizes in a row fail to beat the best before them clearly.

    That is by ``standard_errors``, and with ``discounts_chance`` also by what the best of so
    many useless variables would gain. No search is flat below ``min_size``.
    """

    patience: int
    standard_errors: float
    discounts_chance: bool = False
    min_size: int = 0

    def is_flat(self, levels: Sequence[Level], problem: Problem) -> bool:
        if len(levels) <= self.patience or levels[-1].size < self.min_size:
            return False
        best = min(levels[: -self.patience], key=lambda level: level.error[0])
        rounding = _ROUNDING * abs(levels[0].error[0])
        return all(
            best.error[0] - level.error[0] <= self._noise(best, level, problem) + rounding
            for level in levels[-self.patience :]
        )

    def _noise(self, best: Level, level: Level, problem: Problem) -> float:
        if problem.scoring.is_criterion:
            return 0.0
        error = abs(best.error[0])
        standard_error = 0.02 * error
        if len(problem.splits) > 1:
            gains = best.fold_errors[0] - level.fold_errors[0]
            standard_error = float(selection.standard_error_of_mean(gains, problem.overlap))
        return max(
            self.standard_errors * standard_error, self._chance_gain(best, level, problem) * error
        )

    def _chance_gain(self, best: Level, level: Level, problem: Problem) -> float:
        """The share of the error that the best of the unused variables remove if all are noise."""
        if not self.discounts_chance:
            return 0.0
        largest_z = ndtri(1 - 0.5 / max(2, len(problem.n_terms) - best.size))
        n_rows = problem.table.n_effective
        return max(0.001, (level.size - best.size) * (largest_z**2 - 1) / n_rows)


EARLY = Stopping(patience=2, standard_errors=1)
# Variables that each add little can add much together, so the default waits longer.
PATIENT = Stopping(patience=3, standard_errors=0.5, discounts_chance=True)
AT_LAST_SIZE = Stopping(patience=1, standard_errors=2, discounts_chance=True)
