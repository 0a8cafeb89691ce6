"""The classes of models that have compiled solvers, by name. Each is imported when asked for."""

from importlib import import_module

from rashowidgets.runtime.notices import name_some
from rashowidgets.swag.learners.base import Learner

CLASSIFIERS = {
    "logistic": "glm.LogisticLearner",
    "lasso": "lasso.LassoClassifier",
    "linear_svm": "svm.LinearSvm",
    "rbf_svm": "svm.RbfSvm",
    "forest": "forest.ForestClassifier",
}
REGRESSORS = {
    "linear": "linear.Linear",
    "lasso": "lasso.LassoRegressor",
    "poisson": "glm.PoissonLearner",
    "forest": "forest.ForestRegressor",
}


def learner_named(name: str, is_classifier: bool) -> type[Learner]:
    known, others = (CLASSIFIERS, REGRESSORS) if is_classifier else (REGRESSORS, CLASSIFIERS)
    if name not in known:
        other = "SwagRegressor" if is_classifier else "SwagClassifier"
        cause = f"{name!r} belongs to {other}" if name in others else f"There is no model {name!r}"
        raise ValueError(f"{cause}. Use one of {name_some(known)}, or a scikit-learn estimator.")
    module, attribute = known[name].split(".")
    return getattr(import_module(f"{__name__}.{module}"), attribute)
