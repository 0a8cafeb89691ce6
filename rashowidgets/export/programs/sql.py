"""A model as one SELECT. It is written in DuckDB's dialect, and sqlglot quotes and translates."""

import string
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import sqlglot
from sqlglot import exp

from rashowidgets.export.programs.steps import Cases, Language, Program, Stage
from rashowidgets.models import Model
from rashowidgets.runtime.notices import name_some
from rashowidgets.table import Variable, text
from rashowidgets.table.schema import as_names
from rashowidgets.table.variable import spelling, truth_codes

DIALECTS = ("sqlite", "duckdb", "postgres")

_TEXT_TYPES = {"sqlite": ["text"], "duckdb": ["VARCHAR"], "postgres": ["text", "character varying"]}
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_PADDING = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}"
_NO_PART_OF_A_NUMBER = "$€£¥% '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE})"
_JULIAN_1970 = 2440587.5


class Sql(Language):
    def literal(self, value: Any) -> str:
        value = value.item() if hasattr(value, "item") else value
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, float):  # without an exponent it would be a decimal of few digits
            return repr(value) + "e0" * ("e" not in repr(value))
        return repr(value) if isinstance(value, int) else _quoted(exp.Literal.string(str(value)))

    def first(self, cases: Cases, otherwise: str) -> str:
        whens = "".join(f" WHEN {test} THEN {value}" for test, value in cases)
        return f"CASE{whens} ELSE {otherwise} END" if cases else otherwise

    def lookup(self, name: str, values: Mapping[str, str], missing: str, otherwise: str) -> str:
        cases = [(f"{name} = {self.literal(level)}", value) for level, value in values.items()]
        return self.first([(self.is_missing(name), missing), *cases], otherwise)

    def among(self, name: str, levels: Iterable[str]) -> str:
        return f"{name} IN ({', '.join(map(self.literal, levels))})"

    def is_missing(self, name: str) -> str:
        return f"{name} IS NULL"

    def comment(self, text: str) -> str:
        return f"/* {text} */"


def to_sql(
    model: Model, table: str, dialect: str, keep: Any, schema: str | None, cutoff: float | None
) -> str:
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {name_some(DIALECTS)}, not {dialect!r}.")
    sql, kept = Sql(), as_names(keep)
    program = Program(model, sql, cutoff)
    _check_names([variable.name for variable in program.inputs.values()], kept, program.results)
    raw, words, values = {f"kept{at}": _column(name) for at, name in enumerate(kept)}, {}, {}
    for name, variable in program.inputs.items():
        raw[f"{name}_cell"] = cell = _column(variable.name)
        raw[f"{name}_text"] = f"TRIM(CAST({cell} AS TEXT), {_visibly(_PADDING)})"
        words[f"{name}_word"] = f"RTRIM(LOWER({name}_text), '.')"
        values[name] = _CellReader(name, variable, sql, dialect).read()
    source = ".".join(_identifier(part) for part in (schema, table) if part is not None)
    selects = [f"SELECT {_listed(raw) or '1 AS one'} FROM {source} AS raw"]
    for stage in filter(None, [words, values, *program.stages]):
        selects.append(f"SELECT *, {_listed(stage)} FROM model_step{len(selects)}")
    # An offset keeps the database from pasting each step's expressions into all their uses.
    steps = ", ".join(f"model_step{at} AS ({s} OFFSET 0)" for at, s in enumerate(selects, 1))
    results = {_identifier(name): f"kept{at}" for at, name in enumerate(kept)} | program.results
    inner = f"WITH {steps} SELECT * FROM model_step{len(selects)}"
    query = f"SELECT {_listed(results)} FROM ({inner}) AS model"
    # sqlglot would warn that the parts of a zoned time differ by zone. Its epoch does not.
    quiet = sqlglot.ErrorLevel.IGNORE
    (written,) = sqlglot.transpile(
        query, "duckdb", dialect, pretty=True, max_text_width=240, unsupported_level=quiet
    )
    return "\n".join([written, *map(sql.comment, program.remarks)])


class _CellReader:
    """`Variable.encode` for one raw column, whose cells, trimmed texts and words have names."""

    def __init__(self, name: str, variable: Variable, sql: Sql, dialect: str) -> None:
        self.cell, self.text, self.word = (f"{name}_{part}" for part in ("cell", "text", "word"))
        self.variable, self.sql, self.is_sqlite = variable, sql, dialect == "sqlite"
        is_word = sql.among(f"LOWER({self.text})", sorted(text.MISSING_WORDS))
        self.is_missing = f"{self.cell} IS NULL OR {is_word}"
        kind = "CAST(PG_TYPEOF({}) AS TEXT)" if dialect == "postgres" else "TYPEOF({})"
        self.kind = kind.format(self.cell)
        self.is_typed_text = sql.among(self.kind, _TEXT_TYPES[dialect])

    def read(self) -> str:
        variable, first = self.variable, self.sql.first
        if variable.is_categorical:
            return self._level()
        if variable.notation == "tick":
            return first([(f"{self.is_missing} OR {self._says(False)}", "0")], "1")
        if variable.kind == "date" or variable.notation == "time":
            return first([(self.is_missing, "NULL")], self._moment())
        truths = [(self._says(True), "1"), (self._says(False), "0")]
        return first([(self.is_missing, "NULL"), *truths], self._number())

    def _says(self, answer: bool) -> str:
        return self.sql.among(self.word, [w for w in text.TRUTHS if text.TRUTHS[w] is answer])

    def _level(self) -> str:
        sql, levels = self.sql, [str(category) for category in self.variable.categories]
        cases = [(f"{self.text} IS NULL OR {self.text} = ''", "NULL")]
        cases.append((sql.among(self.text, levels), self.text))
        for level in reversed(levels):  # as in `Variable`, the last of two alike wins
            if (spelled := spelling(level)).isdecimal():
                digits = spelled.lstrip("0")
                test = sql.among(f"LTRIM({self.word}, '0')", [digits, f"{digits}.0"])
            else:  # SQLite knows the case of ASCII letters only
                forms = (level, level.lower(), level.upper(), level.title(), spelled)
                words = {form.translate(_ASCII_LOWER).rstrip(".") for form in forms}
                test = sql.among(self.word, sorted(words))
            cases.append((test, sql.literal(level)))
        for word, code in truth_codes(self.variable.categories).items():
            cases.append((f"{self.word} = {sql.literal(word)}", sql.literal(levels[code])))
        return sql.first(cases, "NULL" if self.variable.is_ordered else "''")

    def _number(self) -> str:
        digits, notation = self.text, self.variable.notation
        if notation is not None:  # it was typed as text in training, perhaps as "$1,200"
            decimal, grouping = ",." if notation == "comma" else ".,"
            swaps = dict.fromkeys(_NO_PART_OF_A_NUMBER + grouping, "")
            swaps |= {decimal: ".", "(": "-", "\N{MINUS SIGN}": "-"}
            pairs = (f"{_visibly(old)}, '{new}'" for old, new in swaps.items() if old != new)
            digits = reduce(lambda inner, pair: f"REPLACE({inner}, {pair})", pairs, digits)
        typed = f"CAST({digits} AS DOUBLE)"
        if not self.is_sqlite:  # their texts of numbers are exact, and any type casts to text
            # The text of a 32-bit number is exact only when it is read with 32 bits again.
            is_single = self.sql.among(self.kind, ["FLOAT", "real"])
            cases = [(is_single, f"CAST(CAST({self.text} AS REAL) AS DOUBLE)")]
            cases += [(self.is_typed_text, typed)] * (notation is not None)
            return self.sql.first(cases, f"CAST({self.text} AS DOUBLE)")
        is_unreadable = f"{digits} GLOB '*[^0-9.eE+-]*' OR {digits} GLOB '*[0-9][+-]*'"
        typed = self.sql.first([(is_unreadable, self._refusal("numbers"))], typed)
        return self.sql.first([(self.is_typed_text, typed)], f"CAST({self.cell} AS DOUBLE)")

    def _moment(self) -> str:
        """Days since 1970, or the hours of a time of day."""
        is_date = self.variable.kind == "date"
        unit = "86400e0" if is_date else "3600e0"
        if not self.is_sqlite:
            moment = f"CAST({self.text} AS {'TIMESTAMPTZ' if is_date else 'TIME'})"
            if is_date:  # a time without a zone is in UTC, not in the session's zone
                has_zone = f"REGEXP_MATCHES({self.text}, ':[0-9.]+(Z|[-+][0-9:]+)$')"
                naive = f"EXTRACT(EPOCH FROM CAST({self.text} AS TIMESTAMP))"
                seconds = self.sql.first([(has_zone, f"EXTRACT(EPOCH FROM {moment})")], naive)
            else:
                seconds = f"EXTRACT(EPOCH FROM {moment})"
            return f"CAST({seconds} AS DOUBLE) / {unit}"
        start = _JULIAN_1970 if is_date else "JULIANDAY('00:00')"
        seconds = f"ROUND((JULIANDAY({self.text}) - {start}) * 86400e0, 3)"
        is_unreadable = f"JULIANDAY({self.text}) IS NULL OR {self.text} NOT GLOB '*[-:]*'"
        refusal = self._refusal("dates as YYYY-MM-DD" if is_date else "times as HH:MM")
        return self.sql.first([(is_unreadable, refusal)], f"{seconds} / {unit}")

    def _refusal(self, expected: str) -> str:
        """SQLite would read such a cell as 0. A bad JSON path is its one error that quotes us."""
        message = self.sql.literal(f"Column {self.variable.name} must hold {expected}, not ")
        return f"JSON_REMOVE('0', {message} || {self.text})"


def _check_names(inputs: Sequence[Hashable], kept: Sequence[Hashable], results: Stage) -> None:
    if taken := [name for name in kept if str(name).lower() in results]:
        raise ValueError(f"keep names {name_some(taken)}, which is a column of the result.")
    seen: dict[str, Hashable] = {}
    for name in inputs:
        if (other := seen.setdefault(str(name).lower(), name)) != name:
            raise ValueError(
                f"A database cannot tell the columns {name_some([other, name])} apart. Rename one "
                "and fit again."
            )


def _visibly(characters: str) -> str:
    """An editor could lose the characters that do not show."""
    shown = (Sql().literal(c) if c.isprintable() else f"CHR({ord(c)})" for c in characters)
    return " || ".join(shown)


def _listed(stage: Stage) -> str:
    return ", ".join(f"{expression} AS {name}" for name, expression in stage.items())


def _column(name: Hashable) -> str:
    """Qualified, because SQLite takes the quoted name of an absent column for a text."""
    return f"raw.{_identifier(name)}"


def _identifier(name: Hashable) -> str:
    if not str(name):
        raise ValueError("SQL has no empty name for a table or a column. Give it a name.")
    return _quoted(exp.to_identifier(str(name), quoted=True))


def _quoted(part: exp.Expression) -> str:
    if "\0" in part.name:
        raise ValueError(f"SQL cannot hold the zero character in {part.name!r}. Remove it.")
    return part.sql("duckdb")
