"""The explorer, its report and the figures, then the other apps.

Each row lasts until the kernel has brought every view up to date. The search behind the explorer
is not timed, and is kept small. No peer draws these views, so most rows stand alone.
"""

from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from matplotlib.figure import Figure

import rashowidgets as rw
from benchmarks.breadth import of_other_apps
from benchmarks.breadth.calls import Call
from benchmarks.breadth.of_other_apps import session
from benchmarks.breadth.tables import Data
from rashowidgets.widgets.panels import TablePanel
from rashowidgets.widgets.swag import SwagExplorer


class Unvalidated(SwagExplorer):
    """Whether validation starts unasked depends on the clock, and it has a row under SWAG."""

    def validate(self) -> Any:
        return self


def save_report(app: Any) -> None:
    with TemporaryDirectory() as folder:
        app.save_html(Path(folder) / "report.html")


def choose_the_last(app: Any) -> None:
    view = app.find(TablePanel).view
    view.act("row", row=len(view.frame) - 1)


def sort_by_variables(app: Any) -> None:
    app.find(TablePanel).view.sort = {"column": 0, "descending": False}


def draw(*plots: Callable[..., Any]) -> None:
    for plot in plots:
        plot(ax=(figure := Figure()).subplots())
        figure.savefig(BytesIO(), format="png")


def calls(data: Data) -> Iterator[Call]:
    yield from session(
        "Start",
        lambda: rw.explore(data.X.assign(label=data.labels)),
        {"choose a target, look for leaks": lambda app: app.source.operate("target", "label")},
    )
    swag = rw.SwagClassifier(max_size=4, cv=5).fit(data.X, data.labels)
    models, test = swag.models_, (data.new, data.new_labels)
    yield from session(
        "SWAG explorer",
        lambda: Unvalidated(swag),
        {
            "select every model": lambda app: app.filter(max_error=None),
            "ban a variable": lambda app: app.filter(avoids=app.model.variables[:1]),
            "choose a model": choose_the_last,
            "sort the table": sort_by_variables,
            "still image": lambda app: app.figure().savefig(BytesIO(), format="png", dpi=90),
            "save_html": save_report,
        },
    )
    yield from session(
        "With test rows",
        lambda: Unvalidated(swag, test),
        {"select every model": lambda app: app.filter(max_error=None)},
    )
    yield Call(
        "Five figures of a set",
        lambda: draw(
            lambda ax: rw.plots.error_by_size(swag.candidates_, ax=ax),
            lambda ax: rw.plots.search_errors(swag, ax=ax),
            lambda ax: rw.plots.network(swag.library_, ax=ax),
            lambda ax: rw.plots.coefficients(models[0], ax=ax),
            lambda ax: rw.plots.held_out(models, *test, ax=ax),
        ),
    )
    yield from of_other_apps.calls(data)
