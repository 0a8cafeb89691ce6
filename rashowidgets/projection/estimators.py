"""Projection predictive variable selection, as scikit-learn estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rashowidgets.models.search import SearchClassifier, SearchRegressor
from rashowidgets.projection import settings
from rashowidgets.projection.base import ProjectionSearch
from rashowidgets.solvers.glm.families import Univariate


@dataclass(eq=False, repr=False)
class ProjectionRegressor(ProjectionSearch, SearchRegressor):
    """Find the few variables that predict as well as a Bayesian model of them all.

    The reference model is a GLM with a regularized horseshoe prior, unless ``reference`` or
    ``fit(draws=...)`` gives another. Submodels are its projections (Piironen et al. 2020). The
    search for them is repeated without each row, so the curve is fair to the search itself.

    Parameters
    ----------
    family : {"gaussian", "poisson"}
        The distribution of the outcome. Poisson is for counts.
    expected_nonzero : float, optional
        How many variables you expect to matter: 3 by default, and at most half of them.
    method : {"forward", "l1"}
        Add the variable that helps most, or follow the order of the lasso.
    max_size : int, optional
        By default the search takes up to 20 variables to the end. With more, it stops 5 sizes
        past the suggested one, once it stops gaining, or at 200.
    keep : sequence of names
        Variables that come first, and are in every model of ``models_``.
    reference : scikit-learn estimator, optional
        A reference of another kind, such as a forest. It is refitted for K-fold validation, on
        the imputed, one-hot encoded and standardized table.
    cv : int, splitter or list of (train, test), optional
        Validate by K-fold instead of leave-one-out.
    n_draws : int, optional
        The draws to keep. By default all that are given, or up to 2,000 of the sampler's.
    max_iterations : int, optional
        Of each of the four chains. By default, from 2,000 on a large table to 64,000.
    random_state : int, default 0
        The seed. One seed gives one result, whatever ``n_jobs`` is.
    n_jobs : int, default -1
        How many cores to use; -1 is all.
    time_limit : float, optional
        Seconds after which to return what there is, with a note.

    Attributes
    ----------
    path_ : DataFrame
        A row per size from 0: the ``variable`` that enters; validated ``elpd`` and ``mse`` (or
        ``accuracy``), each with ``_se``, and against the reference as ``_diff`` and ``_diff_se``;
        ``gain_kept``, its share of the reference's gain in elpd over no variable; ``mismatch``,
        how far its held-out predictions are from the reference's; ``lost_power``;
        ``agreement``, the share of folds that chose the same variables; and
        ``_diff_unvalidated``, which holds the variables fixed.
    suggested_size_ : int
        The smallest size that is close to the reference and has a ``mismatch`` of at most 1% (2%
        for classes), or about the least there is. If none is close, the smallest near the best.
    suggested_ : ProjectedModel
        The model of that size, which ``predict`` uses.
    is_close_ : bool
        Whether it is within one standard error of the reference, and keeps 95% of its gain.
    models_ : ModelSet
        That model, and the close ones that are larger on the path or one swap from it.
    dominating_rows_ : Index
        Rows that each outweigh all the ordinary ones in validation. They are fitted, and count
        in ``elpd`` and ``mse``, but not in differences between models or a model's ``error``.
    draws_ : DataFrame
        The reference's draws in the data's units. For a reference that has no coefficients,
        those of its projection onto all variables.
    inclusion_ : DataFrame
        Sizes x variables: the share of folds that include the variable by that size.
    loo_ : DataFrame
        For each row, the reference's ``elpd_loo``, ``pareto_k`` and held-out prediction
        ``mu_loo``, and whether it was ``refitted`` without the row.
    convergence_ : Convergence or None
        ``r_hat``, ``ess`` and ``converged``.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_diabetes()
    >>> proj = rw.ProjectionRegressor().fit(X, y)
    >>> proj.suggested_.variables
    ('bmi', 'ltg', 'map', 'hdl', 'sex', 'tc')
    >>> proj.stand_ins("hdl")["variable"].head(2).sort_values().tolist()
    ['ldl', 'tch']
    """

    family: str = "gaussian"
    expected_nonzero: float | None = None

    def _family(self) -> Univariate:
        if self.family not in ("gaussian", "poisson"):
            raise ValueError(
                f"family must be 'gaussian' or 'poisson', not {self.family!r}. For two classes, "
                "use ProjectionClassifier."
            )
        return settings.FAMILIES[self.family]


@dataclass(eq=False, repr=False)
class ProjectionClassifier(ProjectionSearch, SearchClassifier):
    """Projection predictive selection for two classes, by logistic regression.

    The attributes are those of `ProjectionRegressor`. Coefficients are for the log odds of
    ``classes_[1]``.

    Parameters
    ----------
    expected_nonzero, method, max_size, keep, cv, n_draws, max_iterations
        As for `ProjectionRegressor`.
    reference : scikit-learn classifier, optional
        A reference of another kind, such as a forest. It must have ``predict_proba``.
    random_state, n_jobs, time_limit
        As for `ProjectionRegressor`.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> proj = rw.ProjectionClassifier().fit(X, y)
    >>> sorted(proj.path_["variable"][1:3])
    ['lstat', 'rm']
    """

    expected_nonzero: float | None = None

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities that the suggested submodel gives.

        Parameters
        ----------
        X : DataFrame or array-like
            Rows with the columns that the search was fitted on.

        Returns
        -------
        ndarray
            Rows x ``classes_``.
        """
        rows = self._rows(X)
        return self.suggested_.predict_proba(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
