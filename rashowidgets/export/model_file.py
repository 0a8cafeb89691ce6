"""A model, or a set of them, as a JSON file: format 1, which docs/model-file.md specifies."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd

from rashowidgets.export.formula import Formula, Record
from rashowidgets.export.restored import restore
from rashowidgets.export.values import Value, from_value, to_value
from rashowidgets.models import ListedModelSet, Model, ModelSet, Origin
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import LimitError
from rashowidgets.runtime.writing import save_text
from rashowidgets.table import Schema, Table, Variable
from rashowidgets.table.schema import ProductSchema, factors_of
from rashowidgets.table.text import Notation
from rashowidgets.table.variable import Kind

FORMAT = 1
MAX_SAVED = 100_000


class SavedVariable(Record, frozen=True):
    name: Value
    kind: Kind = "numeric"
    categories: tuple[Value, ...] = ()
    n_missing: int = 0
    notation: Notation | None = None
    is_ordered: bool = False
    mark: Value = None
    factors: tuple[int, int] | None = None


class SavedModel(Record, frozen=True):
    """``figures`` are its numbers in `ModelSet.to_frame`, apart from its size."""

    formula: Formula
    figures: dict[str, int | float | None]


class SavedSet(Record, frozen=True):
    error_name: str
    size_name: str
    ranked_by: str
    notes: list[str]
    baseline_error: float | None = None
    mistake_costs: list[list[float]] | None = None


class Content(Record, frozen=True):
    header: list[Value]
    target: Value
    classes: list[Value] | None
    variables: list[SavedVariable]
    models: list[SavedModel]
    set: SavedSet | None = None


class Envelope(Record, frozen=True):
    file: Literal["rashowidgets model"]
    format: int
    sha256: str
    content: dict[str, Any]


def save(model: Model | ModelSet, path: str | os.PathLike[str]) -> Path:
    """Save a model, or a set of models, as JSON that every later release opens.

    The file holds no code and no training rows.

    Parameters
    ----------
    model : Model or ModelSet
        Linear, lasso, linear SVM, projected, additive, score or tree models.
    path : str or path
        Where to write. An earlier file stays whole until the new one is.

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> import rashowidgets as rw, tempfile
    >>> X, y = rw.datasets.load_diabetes()
    >>> model = rw.SwagRegressor(max_size=2).fit(X, y).models_[0]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rw.load(rw.save(model, f"{folder}/model.json")).variables
    ('bmi', 'ltg')
    """
    return save_text(path, to_json(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that `save` wrote. Nothing in it is run.

    Parameters
    ----------
    path : str or path
        The file.

    Returns
    -------
    Model or ModelSet
        As it was saved. It predicts and exports as before, but knows no training rows.
    """
    try:
        return _restore(_read(json.loads(Path(path).read_bytes()), path))
    except _NewerFile:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise ValueError(
            f"{os.fspath(path)!r} is damaged, or is no model file of rashowidgets ({error}). Get "
            "another copy, or save the model again."
        ) from None


class _NewerFile(ValueError):
    pass


def to_json(saved: Model | ModelSet) -> str:
    from rashowidgets.export.extract import formula_of  # it loads every search, which load does not

    if not isinstance(saved, Model | ModelSet):
        hint = " Save its models_, or one of them." * hasattr(saved, "fit")
        raise TypeError(f"save takes a Model or a ModelSet, not a {type(saved).__name__}.{hint}")
    if isinstance(saved, Model):
        models, records, about = [saved], [{"error": saved.error}], None
    else:
        _check_count(saved.count)
        models, about = list(saved), _describe_set(saved.origin)
        records = saved.to_frame().drop(columns="size").select_dtypes("number").to_dict("records")
    stored = []
    for model, record in zip(models, records, strict=True):
        current_job().check()
        figures = {name: value if np.isfinite(value) else None for name, value in record.items()}
        stored.append(SavedModel(formula_of(model), figures))
    content = _content(saved.schema, {c for model in models for c in model.columns}, stored, about)
    envelope = Envelope("rashowidgets model", FORMAT, _digest(content), content)
    return json.dumps(msgspec.structs.asdict(envelope), indent=None if about else 1) + "\n"


def _check_count(count: int) -> None:
    if not count:
        raise ValueError("The set is empty. Loosen the filter that made it.")
    if count > MAX_SAVED:
        raise LimitError(
            f"This would save {count:,} models; the limit is {MAX_SAVED:,}. Narrow the set with "
            "filter or within, or save models[:1000] or models.sample(1000)."
        )


def _describe_set(origin: Origin) -> SavedSet:
    costs, baseline = origin.mistake_costs, origin.baseline_error
    return SavedSet(
        origin.error_name,
        origin.size_name,
        origin.ranked_by,
        list(origin.notes),
        float(baseline) if baseline is not None and np.isfinite(baseline) else None,
        None if costs is None else np.asarray(costs, float).tolist(),
    )


def _content(
    schema: Schema, used: set[int], models: list[SavedModel], about: SavedSet | None
) -> dict[str, Any]:
    """Only the variables in use are kept: the levels of the others might be private."""
    factors = factors_of(schema)
    columns = sorted(used.union(*factors[sorted(used)].tolist()))
    position = {column: at for at, column in enumerate(columns)}
    variables = []
    for column in columns:
        first, second = factors[column].tolist()
        pair = None if first == column else (position[first], position[second])
        variables.append(_store_variable(schema.variables[column], pair))
    classes = None if schema.classes is None else list(map(to_value, schema.classes))
    header, target = list(map(to_value, schema.header)), to_value(schema.target)
    content = msgspec.to_builtins(Content(header, target, classes, variables, models, about))
    for record in _records([model["formula"] for model in content["models"]]):
        if "column" in record:
            record["column"] = position[record["column"]]
    return content


def _records(parts: Any) -> Iterator[dict[str, Any]]:
    for part in parts:
        if isinstance(part, dict):
            yield part
            yield from _records(inner for name, inner in part.items() if name != "effects")
        elif isinstance(part, list | tuple):
            yield from _records(part)


def _store_variable(variable: Variable, factors: tuple[int, int] | None) -> SavedVariable:
    return SavedVariable(
        to_value(variable.name),
        variable.kind,
        tuple(map(to_value, variable.categories)),
        variable.n_missing,
        variable.notation,
        variable.is_ordered,
        to_value(variable.mark),
        factors,
    )


def _digest(content: dict[str, Any]) -> str:
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()


def _read(found: Any, path: str | os.PathLike[str]) -> Content:
    version = found.get("format") if isinstance(found, dict) and "file" in found else None
    if isinstance(version, int) and version > FORMAT:
        raise _NewerFile(
            f"{os.fspath(path)!r} has format {version}, from a newer release; this one reads "
            f"format {FORMAT}. Upgrade rashowidgets."
        )
    envelope = msgspec.convert(found, Envelope)
    if envelope.format != FORMAT:
        raise ValueError(f"there is no format {envelope.format}")
    if _digest(envelope.content) != envelope.sha256:
        raise ValueError("its checksum does not match, so it was changed after it was saved")
    return msgspec.convert(envelope.content, Content)


def _restore(content: Content) -> Model | ModelSet:
    schema = _restore_schema(content)
    figures = pd.DataFrame([model.figures for model in content.models]).apply(pd.to_numeric)
    errors = figures["error"].tolist()
    models = [restore(m.formula, schema, e) for m, e in zip(content.models, errors, strict=True)]
    if (about := content.set) is None:
        return models[0]
    figures.insert(0, "variables", pd.Series([model.variables for model in models], dtype=object))
    figures.insert(1, "size", [model.size for model in models])
    origin = Origin(
        Table.without_rows(schema),
        about.error_name,
        about.size_name,
        about.ranked_by,
        about.baseline_error,
        tuple(about.notes),
        is_training_table=False,
        has_probabilities=all(model.has_probabilities for model in models),
    )
    if about.mistake_costs is not None:
        origin = replace(origin, mistake_costs=np.array(about.mistake_costs))
    return ListedModelSet(origin, figures, list, dict(enumerate(models)))


def _restore_schema(content: Content) -> Schema:
    variables = tuple(
        Variable(
            from_value(stored.name),
            stored.kind,
            tuple(map(from_value, stored.categories)),
            stored.n_missing,
            stored.notation,
            stored.is_ordered,
            from_value(stored.mark),
        )
        for stored in content.variables
    )
    classes = None
    if content.classes is not None:
        classes = pd.Index(list(map(from_value, content.classes)), tupleize_cols=False).to_numpy()
    parts = variables, tuple(map(from_value, content.header)), classes, from_value(content.target)
    factors = [stored.factors for stored in content.variables if stored.factors]
    return ProductSchema(*parts, factors=np.array(factors)) if factors else Schema(*parts)
