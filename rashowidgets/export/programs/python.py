"""A model as a Python module that needs only the standard library."""

import inspect
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from rashowidgets.export.programs import cells
from rashowidgets.export.programs.steps import Cases, Language, Program
from rashowidgets.models import Model
from rashowidgets.table import Variable, text
from rashowidgets.table.variable import spelling, truth_codes

_MODULE = '''"""A fitted model: predict(row) takes a dict of raw cells, and returns a dict."""

{remarks}import datetime
import re
import unicodedata
from math import exp, isinf, nan


def predict(row: dict) -> dict:
{body}


MISSING_WORDS = {missing}
TRUTHS = {truths}
{helpers}
'''


class Python(Language):
    def literal(self, value: Any) -> str:
        if isinstance(value, tuple):
            return f"({''.join(self.literal(part) + ', ' for part in value)})"
        value = value.item() if hasattr(value, "item") else value
        is_plain = value is None or type(value) in (bool, int, float)
        return repr(value) if is_plain else ascii(str(value))

    def first(self, cases: Cases, otherwise: str) -> str:
        return f"({''.join(f'{value} if {test} else ' for test, value in cases)}{otherwise})"

    def lookup(self, name: str, values: Mapping[str, str], missing: str, otherwise: str) -> str:
        pairs = "".join(f"{self.literal(level)}: {value}, " for level, value in values.items())
        return f"{{{pairs}None: {missing}}}.get({name}, {otherwise})"

    def among(self, name: str, levels: Sequence[str]) -> str:
        return f"{name} in {self.literal(tuple(levels))}"

    def is_missing(self, name: str) -> str:
        return f"is_missing({name})"

    def comment(self, text: str) -> str:
        return textwrap.fill(text, 88, initial_indent="# ", subsequent_indent="# ")


def to_python(model: Model, cutoff: float | None) -> str:
    python = Python()
    program = Program(model, python, cutoff)
    read = {name: _reader(variable, python) for name, variable in program.inputs.items()}
    lines = [
        f"{name} = {value}" for stage in (read, *program.stages) for name, value in stage.items()
    ]
    results = [f"    {name!r}: {value}," for name, value in program.results.items()]
    helpers = inspect.getsource(cells).partition("# Exported from here on.\n")[2]
    return _MODULE.format(
        remarks="".join(python.comment(remark) + "\n\n" for remark in program.remarks),
        body=textwrap.indent("\n".join([*lines, "return {", *results, "}"]), "    "),
        missing=ascii(sorted(text.MISSING_WORDS)),
        truths=ascii(text.TRUTHS),
        helpers=helpers.rstrip(),
    )


def _reader(variable: Variable, python: Python) -> str:
    name = python.literal(variable.name)
    if variable.is_categorical:
        levels = [str(category) for category in variable.categories]
        loose = {spelling(level): level for level in levels}
        loose = {w: levels[code] for w, code in truth_codes(variable.categories).items()} | loose
        unseen = None if variable.is_ordered else ""
        return f"level(row, {name}, {python.literal(tuple(levels))}, {loose!a}, {unseen!r})"
    if variable.notation in ("tick", "time"):
        return f"{'tick' if variable.notation == 'tick' else 'hours'}(row, {name})"
    if variable.kind == "date":
        return f"days(row, {name}, day_first={variable.notation == 'day_first'})"
    return f"number(row, {name}, decimal={',' if variable.notation == 'comma' else '.'!r})"
