"""The buttons that ship the chosen model."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets

from rashowidgets.models import Model
from rashowidgets.widgets.layout import Panel, walk
from rashowidgets.widgets.views.controls import Controls

_DATABASES = {"SQLite": "sqlite", "DuckDB": "duckdb", "PostgreSQL": "postgres"}
_TABLE = "your_table"


class ExportButtons(Controls):
    """``run`` is an app's. ``chosen()`` gives the model, and ``card()`` its card's settings."""

    def __init__(
        self,
        run: Callable[..., None],
        chosen: Callable[[], Model | None],
        card: Callable[[], dict[str, Any]],
    ) -> None:
        super().__init__()
        self._run, self._chosen, self._card_settings = run, chosen, card
        self.add_class("rw-exports")
        for name, label, hint in (
            ("html", "Card", "Download one page on this model, with its error and calibration"),
            ("json", "File", "Download the model as a file that rashowidgets can open again"),
            ("py", "Python", "Download a Python function that needs no other package"),
            ("sql", "SQL", f"Download a query. Put your table's name in place of {_TABLE}"),
        ):
            self.button(name, label, partial(self._export, name), hint=hint)
        self.choice("dialect", "for", _DATABASES, hint="The database that will run the query")

    def place_in(self, panel: Panel) -> None:
        """On the line of the panel's title."""
        heading, *others = panel.children
        line = ipywidgets.Box([self, heading], _dom_classes=["rw-export-line"])
        panel.children = (line, *others)

    def _export(self, suffix: str) -> None:
        if (model := self._chosen()) is None:
            raise ValueError("No model is chosen, so there is nothing to download.")
        card, dialect = self._card_settings(), self["dialect"]
        cutoff = card.get("cutoff")

        def write() -> str:
            from rashowidgets.export.model_file import to_json
            from rashowidgets.plots.card.page import card_html

            return {
                "html": lambda: card_html(model, **card),
                "json": lambda: to_json(model),
                "py": lambda: model.to_python(cutoff),
                "sql": lambda: model.to_sql(_TABLE, dialect, cutoff=cutoff),
            }[suffix]()

        self._run(
            write,
            lambda text: self.download(f"model.{suffix}", text.encode()),
            label="Writing the card" if suffix == "html" else "Exporting",
            key=("export", suffix),
        )


def add_export_buttons(
    root: ipywidgets.Widget,
    run: Callable[..., None],
    chosen: Callable[[], Model | None],
    card: Callable[[], dict[str, Any]],
) -> None:
    """Give them to each panel that has ``shows_chosen_model = True``."""
    for panel in {part for part in walk(root) if getattr(part, "shows_chosen_model", False)}:
        ExportButtons(run, chosen, card).place_in(panel)
