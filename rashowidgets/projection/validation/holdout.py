"""Rows that a reference has not seen, or is reweighted to forget, and scores on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rashowidgets.projection.linalg import row_blocks
from rashowidgets.projection.references.reference import Projection, Reference
from rashowidgets.solvers.glm.families import LOGISTIC
from rashowidgets.table.weights import evenly_by_weight, subset

# Scores are 3 x rows, in the data's units. FIT is the squared error, or 1 for the right class.
ELPD, FIT, PREDICTION = range(3)
# The Monte Carlo error of a few rows' scores hardly shows in the total.
_FEW_ROWS, _DRAWS_FOR_FEW_ROWS, _WORK_FOR_FEW_ROWS = 0.05, (50, 200), 1e6
# Without importance weights, n draws cost about terms / 2n of the total elpd.
_DRAWS_OF_A_LONG_FOLD, _WORK_OF_A_LONG_FOLD = 100, 5_000
_BLOCKS_FOR_THREADS = 8


@dataclass(frozen=True, eq=False)
class Holdout:
    """With ``weights`` (rows x draws) each row is a fold; without, all rows are one fold.

    ``rows`` are positions in the table; ``x``, ``y`` and ``offset`` are on the reference's scale.
    """

    reference: Reference
    rows: np.ndarray
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None

    def take(self, which: np.ndarray) -> "Holdout":
        weights, offset = subset(self.weights, which), subset(self.offset, which)
        return Holdout(
            self.reference, self.rows[which], self.x[which], self.y[which], weights, offset
        )

    def score_subset(self, columns: Sequence[int], n_validated: int) -> np.ndarray:
        """Project and score. A long fold, or few of the ``n_validated`` rows, take fewer draws."""
        reference, n_draws = self.reference, len(self.reference.sigma)
        work = len(reference.x) * len(reference.terms.of(columns))
        if len(self.rows) < _FEW_ROWS * n_validated:
            most = int(np.clip(_WORK_FOR_FEW_ROWS // work, *_DRAWS_FOR_FEW_ROWS))
        elif self.weights is None and work >= _WORK_OF_A_LONG_FOLD:
            most = _DRAWS_OF_A_LONG_FOLD
        else:
            most = n_draws
        if reference.family.is_gaussian or most >= n_draws:
            return self.score_projection(reference.project(columns, exact=False))
        # Draws are picked by the weight that these rows give them, which the new weights undo.
        shares = np.ones(n_draws) if self.weights is None else self.weights.mean(axis=0)
        draws = evenly_by_weight(shares, most)
        weights = None if self.weights is None else self.weights[:, draws] / shares[draws] + 1e-200
        projection = reference.project(columns, draws, exact=False)
        return replace(self, weights=weights).score_projection(projection)

    def score_projection(self, projection: Projection) -> np.ndarray:
        x = self.x[:, projection.terms]
        return self.score(lambda rows: x[rows] @ projection.coefficients, projection.sigma)

    def score(self, predictor_of: Callable[[slice], np.ndarray], sigma: np.ndarray) -> np.ndarray:
        """Scores from each block of rows' linear predictor, rows x draws."""
        terms, family = self.reference.terms, self.reference.family
        scores = np.empty((3, len(self.y)))

        def score_block(rows: slice) -> None:
            predictor = predictor_of(rows)
            if self.offset is not None:
                predictor = predictor + self.offset[rows, None]
            weights = np.ones(predictor.shape) if self.weights is None else self.weights[rows]
            total = weights.sum(axis=1)
            if family.code == LOGISTIC:  # the chance of the outcome gives both scores
                y = self.y[rows]
                chance = np.vecdot(weights, family.mean((2 * y - 1)[:, None] * predictor)) / total
                scores[ELPD, rows] = np.log(chance + 1e-300)
                scores[PREDICTION, rows] = np.where(y, chance, 1 - chance)
                return
            scores[PREDICTION, rows] = np.vecdot(weights, family.mean(predictor)) / total
            density = family.log_density(self.y[rows], predictor, sigma)
            peak = density.max(axis=1)
            density -= peak[:, None]
            np.exp(density, out=density)
            scores[ELPD, rows] = peak + np.log(np.vecdot(weights, density) / total + 1e-300)

        blocks = row_blocks(len(self.y), len(sigma))
        self.reference.map(score_block, blocks, len(blocks) >= _BLOCKS_FOR_THREADS)
        if family.code == LOGISTIC:
            scores[FIT] = (scores[PREDICTION] > 0.5) == self.y
        else:
            scores[FIT] = ((scores[PREDICTION] - self.y) * terms.y_scale) ** 2
        scores[ELPD] -= np.log(terms.y_scale)
        scores[PREDICTION] = terms.y_center + terms.y_scale * scores[PREDICTION]
        return scores
