"""The menus that say how a file is read: sheet, header row, separator and so on."""

import codecs
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rashowidgets.files.reading import Reading
from rashowidgets.widgets.preview.columns import TYPE_NAMES
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.wording import Control, named

_HEADER_ROWS, _LETTERS = 30, 28
_ENCODINGS = {
    **{"UTF-8": "utf-8", "UTF-16": "utf-16", "Western": "cp1252", "Western (Mac)": "mac-roman"},
    **{"Central European": "cp1250", "Cyrillic": "cp1251", "Greek": "cp1253", "Turkish": "cp1254"},
    **{"Hebrew": "cp1255", "Arabic": "cp1256", "Baltic": "cp1257", "Thai": "cp874"},
    **{"Japanese": "cp932", "Korean": "cp949", "Chinese": "gb18030", "Chinese (Big5)": "cp950"},
}
_SEPARATORS = {"Comma": ",", "Semicolon": ";", "Tab": "\t", "Bar": "|", "Spaces": " ", "Colon": ":"}
_MENUS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "sheet": ("Sheet", "The sheet of the workbook that holds the table", {}),
    "header": ("Header", "The row that names the columns", {}),
    "separator": ("Separator", "What stands between the cells", _SEPARATORS),
    "decimal": ("Decimal mark", "Whether a half is 0.5 or 0,5", {"Point": ".", "Comma": ","}),
    "dayfirst": (
        "Date order",
        "For dates such as 01/02/2024, where none of the column's dates tells",
        {"Day first": True, "Month first": False},
    ),
    "encoding": ("Encoding", "Change it if accents or other letters look wrong", _ENCODINGS),
}
_OFFERED = {
    "text": ("header", "separator", "decimal", "dayfirst", "encoding"),
    "workbook": ("sheet", "header", "decimal", "dayfirst"),
    "json": ("encoding",),
    "arff": ("encoding",),
}


def _name_types(types: Any) -> str:
    if not isinstance(types, dict):
        return "the columns' menus"
    return ", ".join(f"“{TYPE_NAMES.get(type, type)}” in its menu" for type in types.values())


#: What the preview calls the arguments of `read_table`.
CONTROLS: dict[str, Control] = {
    **{name: named(label, options) for name, (label, _, options) in _MENUS.items()},
    "header": named("Header", {"None": None} | {f"Row {at + 1}": at for at in range(1000)}),
    "types": _name_types,
    ".astype": "“Category” in its menu",
}


class FileOptions(Controls):
    """Calls ``on_change(name=value)`` with an argument of `read_table`."""

    def __init__(self, on_change: Callable[..., None]) -> None:
        super().__init__()
        self._tell = on_change

    def show(
        self, reading: Reading | None, given: Mapping[str, Any], like: Reading, is_asking: bool
    ) -> None:
        """Without a ``reading``, only ``given`` is known, and the menus are those of ``like``."""
        offered = [name for name in _offered(like) if name == "sheet" or not is_asking]
        with self.hold_sync():
            self.remove(*self.fields)
            for name in offered:
                label, hint, options = _MENUS[name]
                value = given.get(name, "auto") if reading is None else getattr(reading, name)
                if name == "sheet":
                    options = {title: title for title in like.sheets}
                elif name == "header":
                    options = _header_rows(like)
                elif name == "encoding" and reading is not None:
                    value = codecs.lookup(value.removesuffix("-sig")).name
                if value not in options.values():
                    options = {"Choose…" if value == "auto" else str(value): value} | options
                self.choice(
                    name, label, options, partial(self._choose, name), value=value, hint=hint
                )

    def _choose(self, name: str, value: Any) -> None:
        if value != "auto":
            self._tell(**{name: value})


def _offered(reading: Reading) -> list[str]:
    idle = {"dayfirst": reading.dayfirst is None, "sheet": len(reading.sheets) < 2}
    return [name for name in _OFFERED.get(reading.format, ()) if not idle.get(name)]


def _header_rows(reading: Reading) -> dict[str, int | None]:
    rows = reading.top_rows[: _HEADER_ROWS + (reading.header or 0)]
    if not rows:
        return {"None": None} | {f"Row {at + 1}": at for at in range(_HEADER_ROWS)}
    texts = {at: ", ".join(filter(None, row[:_LETTERS])) for at, row in enumerate(rows) if any(row)}
    return {"None": None} | {
        f"Row {at + 1}: {text[:_LETTERS]}{'…' * (len(text) > _LETTERS)}": at
        for at, text in texts.items()
    }
