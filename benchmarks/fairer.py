"""How often `alternative` claims a fairer model, on applicants of whom the truth is known.

python -m benchmarks.fairer
"""

from collections.abc import Iterator

import numpy as np

import rashowidgets as rw
from benchmarks.harness import print_table, sized
from rashowidgets.runtime.job import Job
from tests.multiplicity.lending import applicants, mixtures

N_RUNS, N_MODELS = sized((200, 50), (1, 3))
# The shift in the proxy, how far the models lean away from it, the groups' shares, and weights.
WORLDS = {
    "No disparity": (0.0, 1.0, (0.6, 0.4), False),
    "No disparity, 4 groups, survey weights": (0.0, 1.0, (0.5, 0.3, 0.15, 0.05), True),
    "A proxy that all use, some diluted by noise": (0.8, 0.0, (0.6, 0.4), False),
    "A proxy that some models avoid": (0.8, 1.0, (0.6, 0.4), False),
    "The same, with survey weights": (0.8, 1.0, (0.6, 0.4), True),
    "A proxy with a third of that effect": (0.27, 1.0, (0.6, 0.4), False),
}


def claims(world: tuple, n_rows: int) -> list[float]:
    """The share of audits that claim a model, and that claim one which 50,000 new rows refute."""
    shift, most_plain, shares, is_weighted = world
    rng = np.random.default_rng(n_rows)
    models, claimed, refuted = mixtures(rng, N_MODELS, most_plain), 0, 0
    X, y, groups = applicants(rng, sized(50_000, 100), shift, shares)
    fresh = models.schema.rows(X)

    def truth(model: rw.Model, cutoff: float) -> np.ndarray:
        flagged = model.predict_proba(fresh)[:, 1] >= cutoff
        gap = np.ptp(np.bincount(groups, flagged) / np.bincount(groups))
        return np.array([gap * (shift > 0), np.mean(flagged != y)])

    for _ in range(N_RUNS):
        weights = rng.lognormal(sigma=0.7, size=n_rows) if is_weighted else None
        rows = applicants(rng, n_rows, shift, shares)
        found = rw.audit(models, *rows, cutoff=0.3, sample_weight=weights).alternative()
        if found.model is not None and found.cutoff is not None:
            gap, error = truth(found.model, found.cutoff) - truth(models[0], 0.3)
            claimed += 1
            refuted += bool(gap >= 0 or error > found.max_error_increase)
    return [claimed, refuted]


def lines() -> Iterator[list]:
    for name, world in WORLDS.items():
        found = [claims(world, n_rows) for n_rows in sized((1000, 4000, 10_000), (200,) * 3)]
        yield [name, *(claimed for claimed, _ in found), sum(wrong for _, wrong in found)]


def main() -> None:
    with Job(quiet=True):
        sizes = ["1,000 rows", "4,000 rows", "10,000 rows"]
        print_table([f"Claims in {N_RUNS} audits", *sizes, "Refuted, in all three"], lines())


if __name__ == "__main__":
    main()
