"""The design matrix of some terms, which is never written out when the rows are many."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy import sparse

from rashowidgets.additive.solver import kernels
from rashowidgets.additive.solver.sample import AdditiveSample
from rashowidgets.additive.solver.terms import INTERCEPT, BasisTerm, Priors
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import LimitError

_BLOCK_ROWS = 2048
_DENSE_PER_ENTRY = 5  # BLAS beats scattered sums up to this many coefficients for each entry
_MOST_SCATTERED_SLOTS = 4_000
_MOST_PRODUCTS = 100_000_000


class TermDesign:
    """Rows x coefficients, for the intercept and then each term."""

    def __init__(self, sample: AdditiveSample, terms: Iterable[BasisTerm]) -> None:
        self.sample, self.terms = sample, list(dict.fromkeys([INTERCEPT, *terms]))
        if sum(len(term.basis) for term in self.terms) > 2**16:
            raise LimitError("These variables have too many levels and knots. Keep fewer of them.")
        most = sum(2 ** len(term.knots) for term in self.terms)
        self._slots = np.empty((most, len(sample)), np.uint16)
        self._shares = np.empty((most, len(sample)), np.float32)
        self.spans: dict[BasisTerm, slice] = {}
        self._slot_spans: dict[BasisTerm, slice] = {}
        self._entries: dict[BasisTerm, np.ndarray] = {}
        job, n_entries, self.n_slots, self.size = current_job(), 0, 0, 0
        for term in self.terms:
            job.check()
            slots, shares = sample.entries(term.knots)
            entries = slice(n_entries, n_entries := n_entries + len(slots))
            self._slots[entries], self._shares[entries] = slots, shares
            self._slots[entries] += self.n_slots
            self._entries[term] = np.arange(entries.start, entries.stop)
            self.spans[term] = slice(self.size, self.size + term.size)
            self._slot_spans[term] = slice(self.n_slots, self.n_slots + len(term.basis))
            self.size, self.n_slots = self.spans[term].stop, self._slot_spans[term].stop
        self._slots, self._shares = self._slots[:n_entries], self._shares[:n_entries]

    def entries(self, terms: Iterable[BasisTerm]) -> np.ndarray:
        """What `multiply` and `gather` must visit for these terms and the intercept."""
        return np.concatenate([self._entries[term] for term in (INTERCEPT, *terms)])

    def variances(self, priors: Priors) -> np.ndarray:
        """For each coefficient. The intercept's is infinite, and an unused one's zero."""
        variances = np.zeros(self.size)
        for term, own in priors.items():
            variances[self.spans[term]] = own
        variances[0] = np.inf
        return variances

    def multiply(self, coefficients: np.ndarray, entries: np.ndarray) -> np.ndarray:
        """Outputs x rows, from outputs x coefficients."""
        out = np.zeros((len(coefficients), len(self.sample)))
        for own, total in zip(coefficients, out, strict=True):
            kernels.add_effects(self._slots, self._shares, entries, self._basis @ own, total)
        return out

    def gather(self, values: np.ndarray, entries: np.ndarray) -> np.ndarray:
        """Outputs x coefficients, from outputs x rows."""
        sums = np.zeros((len(values), self.n_slots))
        for own, total in zip(np.ascontiguousarray(values), sums, strict=True):
            kernels.sum_by_slot(self._slots, self._shares, entries, own, total)
        return np.array([self._transposed @ total for total in sums])

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """For each output's weights, the coefficients' weighted cross products."""
        if len(weights) * self.size**2 > _MOST_PRODUCTS:
            raise LimitError(
                f"These variables need {self.size:,} coefficients for each of {len(weights)} "
                "outputs, which is too many. Keep fewer variables, or merge levels or classes."
            )
        is_thin = self.size <= _DENSE_PER_ENTRY * len(self._slots)
        if not is_thin and self.n_slots < min(len(self.sample), _MOST_SCATTERED_SLOTS):
            return np.array([self._scattered_gram(own) for own in np.ascontiguousarray(weights)])
        gram = np.zeros((len(weights), self.size, self.size))
        for start in range(0, len(self.sample), _BLOCK_ROWS):
            current_job().check()
            dense = self._dense(rows := slice(start, start + _BLOCK_ROWS))
            for total, own in zip(gram, weights[:, rows], strict=True):
                total += (scaled := dense * np.sqrt(own)) @ scaled.T
        return gram

    def _dense(self, rows: slice) -> np.ndarray:
        """Coefficients x some rows."""
        dense = np.zeros((self.size, len(self._slots[0, rows])))
        for term, span in self.spans.items():
            first = self._slot_spans[term].start
            for entry in self._entries[term]:
                slots = self._slots[entry, rows] - first
                dense[span] += term.basis.T.take(slots, axis=1) * self._shares[entry, rows]
        return dense

    def _scattered_gram(self, weights: np.ndarray) -> np.ndarray:
        half, job = np.zeros((self.n_slots, self.n_slots)), current_job()
        for start in range(0, len(weights), _BLOCK_ROWS):
            job.check()
            block = weights[start : start + _BLOCK_ROWS]
            kernels.add_products(self._slots, self._shares, block, start, half)
        for _ in range(2):
            reduced = np.empty((self.size, half.shape[1]))
            for term, span in self._slot_spans.items():
                np.matmul(term.basis.T, half[span], out=reduced[self.spans[term]])
            half = reduced.T
        return half + half.T

    @cached_property
    def _basis(self) -> sparse.csr_array:
        """Slots x coefficients."""
        data = np.concatenate([term.basis.ravel() for term in self.terms])
        heights = [len(term.basis) for term in self.terms]
        widths = np.repeat([term.size for term in self.terms], heights)
        firsts = np.repeat([span.start for span in self.spans.values()], heights)
        starts = np.append(0, widths.cumsum())
        columns = np.arange(len(data)) - np.repeat(starts[:-1] - firsts, widths)
        return sparse.csr_array((data, columns, starts), shape=(self.n_slots, self.size))

    @cached_property
    def _transposed(self) -> sparse.csc_array:
        return self._basis.T
