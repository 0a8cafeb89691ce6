"""The search itself: the paper's Algorithms 1 to 3, one size after another."""

import zlib
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rashowidgets.runtime.job import Job, current_job
from rashowidgets.runtime.notices import name_some
from rashowidgets.swag.costs import Prices
from rashowidgets.swag.evaluation.evaluator import Evaluator
from rashowidgets.swag.search import selection
from rashowidgets.swag.search.level import Level
from rashowidgets.swag.search.proposals import extend, extend_best_first, find_leaders, row_keys
from rashowidgets.swag.search.settings import USUAL_SIZE, Settings

_MOST_FOLD_ERRORS = 5_000_000
_MOST_LATE_SECONDS = 15  # of one core, by the formulas


@dataclass(eq=False, repr=False)
class Stepwise:
    """A search in progress. What each size gives does not depend on when it was run."""

    evaluator: Evaluator
    settings: Settings
    prices: Prices | None = None
    levels: list[Level] = field(default_factory=list)
    _contents: dict[int, tuple[int, str]] = field(default_factory=dict)

    def finish(self) -> "Stepwise":
        while self.advance():
            pass
        return self

    def advance(self) -> bool:
        """Evaluate the next size, if there is one."""
        if self.levels and (
            self.levels[-1].size >= self.settings.max_size or self.is_flat() or self.is_too_slow()
        ):
            return False
        candidates = self._propose() if self.levels else self.first_candidates()
        if len(candidates):
            last = "" if self.settings.early_stopping else f" of {self.settings.max_size}"
            current_job().stage(f"Models of size {candidates.shape[1]}{last}", len(candidates))
            self.levels.append(self._evaluate(candidates))
        return len(candidates) > 0

    def first_candidates(self) -> np.ndarray:
        """Each variable by itself, beside those that every model keeps."""
        keep = self.settings.keep
        free = np.setdiff1d(np.arange(len(self.evaluator.problem.n_terms)), keep)
        if not len(free) or self.settings.max_size == len(keep):
            return np.array([keep], dtype=np.int64)
        return self._with_kept(free[:, None])

    def pool(self) -> np.ndarray:
        """The variables that passed the screening, in an order that ignores that of the columns."""
        first = self.levels[0]
        passed = self._parents(first)
        if self.settings.min_pool:
            passed = passed | (first.error <= first.error[: self.settings.min_pool][-1])
        return self._by_content(self.without_kept(first.candidates[passed]).ravel())

    def _by_content(self, columns: np.ndarray) -> np.ndarray:
        table = self.evaluator.problem.table
        counts = table.counts
        for column in set(columns.tolist()) - self._contents.keys():
            cells = table.values[:, column]
            cells = cells if counts is None else cells.repeat(counts)
            self._contents[column] = zlib.crc32(cells.data), str(table.schema.names[column])
        return np.array(sorted(columns.tolist(), key=self._contents.__getitem__), dtype=np.int64)

    def is_flat(self) -> bool:
        """Whether the search may stop early, and the error has ceased to fall."""
        stopping, problem = self.settings.stopping, self.evaluator.problem
        return self.settings.early_stopping and stopping.is_flat(self.levels, problem)

    def is_too_slow(self) -> bool:
        """Whether a search that chooses its own end has spent enough on large models."""
        usual = len(self.settings.keep) + USUAL_SIZE
        late = (level.candidates for level in self.levels if level.size > usual)
        is_free = self.settings.early_stopping and not self.settings.is_size_given
        return is_free and sum(map(self.evaluator.seconds, late)) > _MOST_LATE_SECONDS

    def _parents(self, level: Level) -> np.ndarray:
        """With costs, a model that is the best at its price goes on too."""
        if self.prices is None:
            return level.good
        return level.good | selection.on_front(self.prices.of(level.candidates), level.error)

    def _propose(self) -> np.ndarray:
        pool, last = self.pool(), self.levels[-1]
        if not len(pool):
            return pool
        if self.settings.best_first:
            return self._propose_best_first(pool)
        if len(self.levels) == 1:
            parents = np.arange(len(pool))[:, None]
        else:
            place = np.zeros(len(self.evaluator.problem.n_terms), dtype=np.int64)
            place[pool] = np.arange(len(pool))
            parents = np.sort(place[self.without_kept(last.candidates[self._parents(last)])])
        rng = np.random.default_rng([self.evaluator.problem.seed, last.size])
        return self._with_kept(pool[extend(parents, len(pool), self.settings.n_candidates, rng)])

    def _propose_best_first(self, pool: np.ndarray) -> np.ndarray:
        """A variable is as promising as the best model of the latest size that tried it."""
        settings, last = self.settings, self.levels[-1]
        tried = [self.without_kept(level.candidates) for level in self.levels]
        singles = self._by_content(tried[0].ravel()) if settings.screens_again else pool
        errors = pd.Series(self.levels[0].error, tried[0].ravel())
        singles = singles[np.argsort(errors[singles].to_numpy(), kind="stable")]
        place = np.zeros(len(self.evaluator.problem.n_terms), dtype=np.int64)
        place[singles] = np.arange(len(singles))
        latest_first = (np.sort(place[rows]).ravel() for rows in tried[:0:-1])
        promising = singles[pd.unique(np.concatenate([*latest_first, place[singles]]))]

        rows = singles[np.isin(singles, pool), None] if len(tried) == 1 else tried[-1]
        is_parent = np.ones(len(rows), dtype=bool) if len(tried) == 1 else self._parents(last)
        leaders = find_leaders(rows, settings.n_leaders)
        parents = rows[pd.unique(np.append(leaders, np.flatnonzero(is_parent)))]
        is_common = np.isin(promising, np.union1d(pool, parents))
        additions = np.concatenate([promising[is_common], promising[~is_common]])
        most = settings.count_candidates(last.size + 1, self.evaluator.seconds(last.candidates[:1]))
        free = extend_best_first(parents, additions, int(is_common.sum()), most, len(leaders))
        return self._with_kept(free)

    def _with_kept(self, free: np.ndarray) -> np.ndarray:
        keep = np.array(self.settings.keep, dtype=np.int64)
        return np.sort(np.hstack([free, np.tile(keep, (len(free), 1))]))

    def without_kept(self, candidates: np.ndarray) -> np.ndarray:
        is_free = ~np.isin(candidates, self.settings.keep)
        return candidates[is_free].reshape(len(candidates), -1)

    def _evaluate(self, candidates: np.ndarray) -> Level:
        settings, problem = self.settings, self.evaluator.problem
        has_room = len(candidates) * len(problem.splits) <= _MOST_FOLD_ERRORS
        scores = self.evaluator.score(candidates, settings.alpha == "test" or has_room)
        is_scored = np.isfinite(scores.error)
        failure = "" if is_scored.all() else self._describe_failure(candidates, ~is_scored)
        order = np.flatnonzero(is_scored)
        order = order[np.argsort(scores.error[order], kind="stable")]
        candidates = candidates[order]
        error, folds, setting, separated, error_rate = (values[order] for values in scores)
        error = selection.join_ties(error)
        if settings.alpha == "test":
            good = selection.as_good_as(folds, folds[0], problem.overlap, settings.significance)
            folds = folds[good]
        else:
            good, folds = selection.within_quantile(error, settings.alpha), folds[:1].copy()
            if not has_room:
                with Job(quiet=True):
                    folds = self.evaluator.score(candidates[:1]).fold_errors
        padded = np.zeros_like(separated)
        if self.levels and separated.any():
            padded[separated] = self._pad_a_separated_model(candidates[separated])
        return Level(
            candidates, error, error_rate, setting, good, separated, padded, folds, failure
        )

    def _pad_a_separated_model(self, candidates: np.ndarray) -> np.ndarray:
        """Whether each still separates the classes without one of its variables."""
        free, last = self.without_kept(candidates), self.levels[-1]
        n, size = free.shape
        smaller = np.stack([np.delete(free, slot, axis=1) for slot in range(size)], axis=1)
        known = self.without_kept(last.candidates)
        keys = row_keys(np.vstack([smaller.reshape(n * size, -1), known]))
        is_known = np.isin(keys[: n * size], keys[n * size :][last.separated])
        padded = np.count_nonzero(is_known.reshape(n, size), axis=1) > 0
        if not padded.all():
            others = self._with_kept(smaller[~padded].reshape(-1, size - 1))
            with Job(quiet=True):
                separated = self.evaluator.score(others).separated
            padded[~padded] = separated.reshape(-1, size).any(axis=1)
        return padded

    def _describe_failure(self, candidates: np.ndarray, failed: np.ndarray) -> str:
        example = candidates[failed][0]
        names = name_some(self.evaluator.problem.table.schema.names[c] for c in example)
        cause = self.evaluator.explain_failure(example)
        detail = f"The model on {names} failed: {cause}"
        if failed.all():
            raise ValueError(
                f"No model of size {len(example)} could be scored. {detail}"
            ) from cause
        return f"Left out {failed.sum():,} of the models of size {len(example)}. {detail}"
