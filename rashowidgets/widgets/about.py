"""What a result is about, in a line: its target, its rows and its class of models."""

from collections.abc import Hashable
from typing import Any

from rashowidgets.models import ModelSet
from rashowidgets.models.method import method_of
from rashowidgets.runtime.notices import plural


def about(result: Any, *more: str, target: Hashable = None) -> str:
    """For a fitted search or a set.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> about(rw.SwagClassifier(max_size=1).fit(*rw.datasets.load_boston()), target="value")
    'Predicting value · 506 rows · SWAG (model: Logistic)'
    """
    models = result if isinstance(result, ModelSet) else result.models_
    target = models.schema.target if target is None else target
    n_rows = len(models.origin.table)
    rows = plural(n_rows, "row") if n_rows else "Loaded without its training rows"
    parts = "" if target is None else f"Predicting {target}", rows, model_class(result), *more
    return " · ".join(filter(None, parts))


def model_class(result: Any) -> str:
    """The search's title in the form, with what its menus there would show."""
    if (method := method_of(result)) is None:
        return "" if isinstance(result, ModelSet) else type(result).__name__
    if isinstance(result, ModelSet):
        return method.title
    task = next(task for task, kind in method.estimators.items() if isinstance(result, kind))
    chosen = [method.model_class] if method.model_class else []
    for setting in method.offered(task):
        if setting.options and (value := getattr(result, setting.name)) is not None:
            texts = (text for text, option in setting.options.items() if option == value)
            own = value if isinstance(value, str | int | float) else type(value).__name__
            chosen.append(f"{setting.label.lower()}: {next(texts, own)}")
    return f"{method.title} ({', '.join(chosen)})" if chosen else method.title
