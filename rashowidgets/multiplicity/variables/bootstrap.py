"""The Rashomon importance distribution (Donnelly, Katta, Rudin and Browne 2023)."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rashowidgets.models import ModelSet
from rashowidgets.models.summaries import labeled_rows
from rashowidgets.multiplicity.evidence import Evidence
from rashowidgets.multiplicity.variables.importance import importances, variable_index
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.notices import muted
from rashowidgets.table import Table

_MAX_DRAWS = 100


@dataclass(frozen=True, eq=False, repr=False)
class ImportanceDistribution:
    """Importances of the good models of many resamples, each resample counting equally.

    Attributes
    ----------
    draws : DataFrame
        A row per (resample, model), and a column per variable that some model used.
    weights : ndarray
        For each row of ``draws``; they sum to 1.
    scope : str
        What stood in for the sets that were too large; empty if every model is here.
    loss_name : str
    variables : tuple
        All those of the table.
    """

    draws: pd.DataFrame
    weights: np.ndarray
    scope: str
    loss_name: str
    variables: tuple[Hashable, ...]

    @property
    def summary(self) -> pd.DataFrame:
        """Per variable: mean, quantiles, and the probability that its importance is above 0."""
        values, levels = self.draws.to_numpy(), [0.05, 0.25, 0.5, 0.75, 0.95]
        quantiles = np.quantile(values, levels, 0, method="inverted_cdf", weights=self.weights)
        columns = dict(zip(["q05", "q25", "median", "q75", "q95"], quantiles, strict=True))
        columns = {"mean": self.weights @ values, **columns, "matters": self.weights @ (values > 0)}
        frame = pd.DataFrame(columns, index=variable_index(list(self.draws)))
        frame = frame.reindex(variable_index(self.variables), fill_value=0.0)
        return frame.sort_values("mean", ascending=False, kind="stable")

    def __repr__(self) -> str:
        n_resamples = self.draws.index.get_level_values("resample").nunique()
        basis = self.scope or "every good model of each"
        title = f"Rise in {self.loss_name} over {n_resamples:,} resamples, from {basis}"
        return f"{title}\n{self.summary.to_string(max_rows=20, float_format='{:.3g}'.format)}"


def importance_distribution(
    models: ModelSet,
    evidence: Evidence,
    tolerance: float | None,
    n_resamples: int,
    max_models: int,
) -> ImportanceDistribution:
    """Search each resample of the training rows anew, and measure its set on the rows it missed.

    The paper measures on the resample itself, where a model relies on the noise that it has fitted.
    """
    table, rng = models.origin.table, np.random.default_rng(evidence.seed)
    frame, clouds, was_sampled = table.rows().frame, [], False
    with Job() as job:
        job.stage("Searching resamples", n_resamples)
        for _ in range(n_resamples):
            drawn, units = _resample(table, rng)
            with Job(quiet=True), muted():
                X = frame.iloc[drawn].reset_index(drop=True)
                found = models.refit(X, table.labels[drawn], units, **table.take(drawn).fit_params)
                found = found if tolerance is None else found.within(tolerance)
                was_sampled |= found.count > max_models
                missed = np.setdiff1d(np.arange(len(table)), drawn)
                unseen = labeled_rows(found.schema, frame.iloc[missed], table.labels[missed])
                sample = found.sample(max_models, evidence.seed)
                rest = table.take(missed)
                rows = unseen[0] if rest.offset is None else unseen[0].with_offset(rest.offset)
                like = replace(evidence, rows=rows, truth=unseen[1], weights=rest.weights)
                clouds.append(importances(like, list(sample)).to_frame(found.schema.names))
            job.advance()
    draws = pd.concat(clouds, keys=range(n_resamples), names=["resample", "model"]).fillna(0.0)
    weights = np.concatenate([np.full(len(c), 1 / (len(c) * n_resamples)) for c in clouds])
    scope = f"a sample of up to {max_models:,} good models of each" if was_sampled else ""
    return ImportanceDistribution(draws, weights, scope, evidence.loss_name, table.schema.names)


def _resample(table: Table, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows drawn with replacement, by whole groups if there are any, and the unit of each.

    The units keep the copies of a row in one fold, where they cannot flatter a flexible model.
    A class that the draw misses gets one unit.
    """
    units = np.arange(len(table)) if table.groups is None else pd.factorize(table.groups)[0]
    n_units = units.max() + 1
    for _ in range(_MAX_DRAWS):
        copies = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
        for code in range(0 if table.schema.classes is None else len(table.schema.classes)):
            own = units[table.y == code]
            if len(own) and not copies[own].any():  # settings such as class_weight may name it
                copies[rng.choice(own)] = 1
        drawn = rng.permutation(np.repeat(np.arange(len(table)), copies[units]))
        if not copies.all() and (np.ptp(table.y[drawn]) or not np.ptp(table.y)):
            return drawn, units[drawn]
    raise ValueError("The training rows, or their groups, are too few to resample.")
