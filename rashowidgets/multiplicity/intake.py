"""Reading what the user gives to an audit."""

from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model, ModelSet
from rashowidgets.multiplicity import checks
from rashowidgets.multiplicity.evidence import Evidence, Loss
from rashowidgets.multiplicity.groups import Groups, read_groups
from rashowidgets.multiplicity.overlap import overlap_warning, training_share
from rashowidgets.multiplicity.report import AuditReport
from rashowidgets.runtime.checks import read_seed, require_count
from rashowidgets.runtime.notices import name_some, notify
from rashowidgets.runtime.parallel import worker_count
from rashowidgets.table import Rows, Schema, Table
from rashowidgets.table.weights import read_weights


def audit(
    models: Any,
    X: Any,
    y: Any,
    sensitive: Any = None,
    *,
    cutoff: float | None = None,
    top: float | None = None,
    sample_weight: Any = None,
    offset: Any = None,
    reference: Any = None,
    margin: float | None = None,
    positive: Any = None,
    favorable: Any = None,
    loss: Loss | None = None,
    n_repeats: int = 5,
    max_models: int | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
) -> AuditReport:
    """Find who gets conflicting predictions from good models, and what holds for all of them.

    Parameters
    ----------
    models : ModelSet
        Or a fitted search, or a dict or list of fitted estimators. Of all the candidates of a
        parameter search, those within two standard errors of the best are audited.
    X, y
        The rows to audit, preferably held out. Rows without a target count for everything but
        errors, importance and gaps.
    sensitive : column name, list of names, or a value for each row, optional
        The groups whose treatment to compare. The models need not use it.
    cutoff : float, optional
        A row is positive where its probability of the ``positive`` class is at least this. By
        default each model decides as its ``predict`` does.
    top : float, optional
        In place of ``cutoff``: each model flags this share of the rows, the likeliest first.
    sample_weight : array-like, optional
        How much each row counts in every share, error and rate. Intervals ignore their scale.
    offset : array-like, optional
        For models of counts, the logarithm of each row's exposure.
    reference : Model, int or fitted estimator, optional
        What the others are compared with, or its rank. By default the set's best model.
    margin : float, optional
        For regression, by how much predictions must differ to conflict. By default a quarter of
        the standard deviation of the training target, to two digits.
    positive : label, optional
        The class whose probability and rates are reported. By default the second of two; of
        more, each gap is that of the class where it is widest.
    favorable : label, optional
        The decision that people want, such as "repaid", whose rates impact ratios compare. By
        default the positive class.
    loss : {"error", "brier"}, optional
        What importance is measured in. By default the Brier score, or for regression the mean
        squared error. "error" is the error rate, the default if some model has no probabilities.
    n_repeats : int
        The number of shuffles behind each importance.
    max_models : int, optional
        How many models to measure one by one. By default all of up to 10,000; of more, up to 2,000.
    random_state, n_jobs : int

    Returns
    -------
    AuditReport

    Examples
    --------
    >>> import rashowidgets as rw
    >>> from sklearn.linear_model import Lasso
    >>> X, y = rw.datasets.load_diabetes()
    >>> fitted = {alpha: Lasso(alpha).fit(X[:300], y[:300]) for alpha in (0.1, 1, 10)}
    >>> models = rw.ModelSet.from_estimators(fitted, X[:300], y[:300])
    >>> report = rw.audit(models, X[300:], y[300:], sensitive="sex", margin=20)
    >>> 0 < report.discrepancy <= report.ambiguity < 1
    True
    >>> bool(report.reliance.loc["bmi", "sign_holds"])
    True
    """
    models = _good_models(as_model_set(models, X, y))
    models._require_models()
    schema, table = models.schema, models.origin.table
    # A copy, because measures are computed when they are first read.
    given = schema.rows(X).with_offset(offset)
    rows = Rows(schema, given.frame.copy(), offset=given.offset)
    if table.offset is not None and rows.offset is None:
        raise ValueError("These models were fitted with an offset; pass offset= for these rows.")
    if offset is not None and not models[0].takes_offset:
        raise ValueError("offset is for Poisson models of counts; leave it out.")
    if not len(rows):
        raise ValueError("X has no rows to audit.")
    truth = _read_truth(schema, y, rows.index)
    worker_count(n_jobs, local=True)
    if positive is None and schema.classes is not None and len(schema.classes) == 2:
        positive = schema.classes[1]
    reference = _read_reference(reference, models, rows, y)
    weights = given.weights if sample_weight is None else read_weights(sample_weight, rows.index)
    if weights is not None and not weights[~np.isnan(truth)].any():
        raise ValueError("sample_weight is 0 in every row that has a target.")
    watched = checks.class_position(schema.classes, positive, "positive")
    seen = training_share(table, rows, truth)
    evidence = Evidence(
        rows,
        truth,
        groups=None if sensitive is None else read_groups(sensitive, rows.frame, truth, weights),
        margin=_read_margin(margin, schema, table, truth),
        positive=watched,
        loss=_read_loss(loss, models, reference),
        n_repeats=require_count("n_repeats", n_repeats),
        max_models=None if max_models is None else require_count("max_models", max_models),
        seed=read_seed(random_state),
        n_jobs=n_jobs,
        warning=overlap_warning(models.origin, seen),
        is_training=seen > 0 and models.origin.is_training_table,
        weights=weights,
        rule=checks.read_rule(cutoff, top, schema.classes, watched),
        favorable=checks.class_position(schema.classes, favorable, "favorable"),
    )
    report = AuditReport(models, evidence, reference)
    used = report.listing.models.variable_counts()
    rows.require(used)
    for column in schema.columns(set(used).intersection(schema.names)):
        rows.column(column)  # refuses a missing or unreadable column now, not at the first measure
    for note in evidence.notes:
        notify(note)
    if evidence.is_training:
        notify(evidence.warning)
    return report


def revise(report: AuditReport, sensitive: Any, margin: float | None) -> AuditReport:
    """The same audit with other groups or another margin, keeping what has been measured."""
    evidence, models = report.evidence, report.models
    if sensitive is not None and not isinstance(sensitive, Groups):
        sensitive = read_groups(sensitive, evidence.rows.frame, evidence.truth, evidence.weights)
    margin = _read_margin(margin, models.schema, models.origin.table, evidence.truth)
    return report.revised(groups=sensitive, margin=margin)


def as_model_set(models: Any, X: Any = None, y: Any = None) -> ModelSet:
    """The set of a fitted search, or the user's estimators as a set on ``X`` and ``y``."""
    found = getattr(models, "models_", models)
    if isinstance(found, ModelSet):
        return found
    if hasattr(models, "cv_results_"):
        raise TypeError(
            f"A {type(models).__name__} keeps only its best candidate fitted, and the others must "
            "not be fitted on the rows that judge them. Pass rw.ModelSet.from_estimators(search, "
            "X_train, y_train) for all of them, or [search.best_estimator_] for that one."
        )
    if isinstance(models, Model):
        raise TypeError(
            "This takes a set of models, such as search.models_, not one. To put one first, pass "
            "it as reference=; to judge it alone, pass [model]."
        )
    if X is not None and isinstance(models, dict | list | tuple):
        return ModelSet.from_estimators(models, X, y)
    raise TypeError(
        f"Expected a ModelSet or a fitted search, not {type(models).__name__}. Fit the search "
        "first, or wrap your own models with rw.ModelSet.from_estimators."
    )


def _good_models(models: ModelSet) -> ModelSet:
    """A grid spans poor settings on purpose, and their conflicts say nothing of the good ones."""
    tolerance = getattr(models, "good_tolerance", None)
    if tolerance is None or (good := models.within(tolerance)).count == models.count:
        return models
    notify(
        f"Auditing {good.count:,} of the {models.count:,} candidates: those within two standard "
        f"errors ({tolerance:.2g}) of the best. For others, pass models.within(tolerance)."
    )
    return good


def _read_truth(schema: Schema, y: Any, index: pd.Index) -> np.ndarray:
    if y is None:
        raise ValueError("An audit needs y. For rows without a target, use models.votes(X).")
    truth = np.array(schema.encode_target(y, index), dtype=float)
    if np.isnan(truth).all():
        raise ValueError("y is missing in every row. For such rows, use models.votes(X).")
    return truth


def _read_margin(margin: Any, schema: Schema, trained: Table, truth: np.ndarray) -> float:
    if margin is None:
        # Models from a file know no training rows.
        y = trained.y if len(trained) else truth[~np.isnan(truth)]
        spread = np.sqrt(np.cov(y, aweights=trained.weights, ddof=0))
        return float(f"{spread / 4:.2g}") if schema.classes is None else 0.0
    if schema.classes is not None:
        raise ValueError("margin is for regression; classes conflict when they differ. Drop it.")
    return checks.require_amount("margin", margin, "y")


def _read_loss(loss: Loss | None, models: ModelSet, reference: Model | None) -> Loss:
    allowed = ["error"] if models.schema.classes is None else ["error", "brier"]
    if loss is None:
        is_scored = models.has_probabilities and (reference is None or reference.has_probabilities)
        return "brier" if is_scored else "error"
    if loss not in allowed:
        raise ValueError(f"For these models, loss can be {name_some(allowed)}, not {loss!r}.")
    return loss


def _read_reference(reference: Any, models: ModelSet, rows: Rows, y: Any) -> Model | None:
    if reference is None:
        return None
    if isinstance(reference, int | np.integer):
        return models[int(reference)]
    if not isinstance(reference, Model):
        if not hasattr(reference, "predict"):
            raise TypeError(
                "reference must be a model of the set, its rank, or a fitted estimator, "
                f"not {reference!r}."
            )
        if hasattr(reference, "classes_") != (models.schema.classes is not None):
            raise ValueError("The reference must be fitted, and to the same target as the set.")
        named = {type(reference).__name__: reference}
        reference = ModelSet.from_estimators(named, rows.frame, y)[0]
    return reference if reference.schema is models.schema else _Outsider(models.schema, reference)


class _Outsider(Model):
    """A model that was fitted on another table, made to answer on this one's rows."""

    def __init__(self, schema: Schema, model: Model) -> None:
        ours, theirs = (
            s.classes is not None and s.classes.tolist() for s in (schema, model.schema)
        )
        if ours != theirs:
            raise ValueError(
                f"The reference predicts {theirs or 'numbers'}, but the set predicts "
                f"{ours or 'numbers'}. Choose a reference for the same target."
            )
        shared = [name for name in model.variables if name in schema.names]
        super().__init__(schema, schema.columns(shared), model.error)
        self.model = model
        if hasattr(model, "name"):
            self.name = model.name

    def scores(self, rows: Rows) -> np.ndarray:
        return self.model.scores(self.model.schema.rows(rows))

    def decide(self, rows: Rows) -> np.ndarray:
        return self.model.decide(self.model.schema.rows(rows))

    @property
    def has_probabilities(self) -> bool:
        return self.model.has_probabilities

    def __repr__(self) -> str:
        return repr(self.model)
