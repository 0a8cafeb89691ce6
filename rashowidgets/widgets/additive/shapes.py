"""A small chart for each shape of the chosen model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from rashowidgets.additive.model import EditableModel
from rashowidgets.models import Model
from rashowidgets.models.additive import Shape
from rashowidgets.plots.additive.charts import (
    ShapeCharts,
    direction_sentence,
    effect_title,
    shared_domain,
)
from rashowidgets.plots.additive.figure import draw_shapes, figure_size
from rashowidgets.plots.style import shorten
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import plural
from rashowidgets.widgets.explorer import Explorer
from rashowidgets.widgets.layout import set_visible
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED, LinkedPanel
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.view import View, state

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAGE = 24


class ShapesView(View):
    """Its one action is ``"open"`` with ``at``, the position of a chart."""

    bundle = "shapes"

    charts: Sequence[dict[str, Any]] = state(())
    domain: Sequence[float] = state((-1, 1))
    unit = state("")
    opened = state(0)
    height = state(400)
    empty = state("")

    @property
    def still_size(self) -> tuple[float, float] | None:
        return figure_size(len(self.charts)) if self.charts else None

    def draw(self, ax: Axes) -> None:
        draw_shapes(list(self.charts), self.unit, ax)


class ShapesPanel(LinkedPanel):
    """``on_open()`` is called whenever the open shape, or what is known of it, has changed."""

    shows_chosen_model = True

    def __init__(self, explorer: Explorer, width: int | None = 610) -> None:
        self._explorer, self._page = explorer, 0
        self._opened: tuple[int, ...] = ()
        self._listed: list[tuple[int, ...]] = []
        self.on_open: Callable[[], None] = lambda: None
        self.view = ShapesView(laptop_height=312).on("open", self._open)
        self.controls = Controls().choice("model", "Model", [""])
        classes = explorer.link.models.schema.classes
        self.label = None if classes is None or len(classes) < 3 else classes.tolist()[0]
        if classes is not None and len(classes) > 2:
            self.controls.choice("label", "Class", classes.tolist(), self._show_class)
        super().__init__(explorer.link, "Shapes", self.controls, self.view, width=width)

    @property
    def model(self) -> EditableModel | None:
        return self.link.model if isinstance(self.link.model, EditableModel) else None

    @property
    def opened(self) -> Shape | None:
        """The shape that the editor shows."""
        shapes = self._shapes() if self.model else ()
        return next((s for s in shapes if s.columns == self._opened), shapes[0] if shapes else None)

    def refresh(self, changed: set[str]) -> None:
        if "current" in changed:
            self._describe_set()
        if changed & {"current", "model"}:
            self._list_models()
            self._draw(may_lack_bands=True)

    def _describe_set(self) -> None:
        self.charts = ShapeCharts(self.link.current, self.label)
        self._explorer.remark("directions", direction_sentence(self.link.current, self.label))

    def _list_models(self) -> None:
        models, chosen = self.charts.models, self.model and self.model.original
        options = {
            f"{rank + 1}. {_difference(m, models[0])}": rank for rank, m in enumerate(models)
        }
        rank = next((rank for rank, model in enumerate(models) if model is chosen), None)
        if rank is None:
            options["Another model"] = rank = -1
        hint = "The matching models, best first, each as it differs from the best"
        self.controls.choice("model", "Model", options, self._choose, value=rank, hint=hint)
        count = len(self.model.shapes) if self.model else 0
        pages = {f"{at + 1} to {min(at + PAGE, count)}": at // PAGE for at in range(0, count, PAGE)}
        self._page = min(self._page, max(len(pages) - 1, 0))
        self.controls.choice(
            "page", "Shapes", pages or {"": 0}, self._turn, value=self._page, hidden=len(pages) < 2
        )
        set_visible(self.controls, bool(models))

    def _shapes(self) -> Sequence[Shape]:
        return self.model.shapes[self._page * PAGE :][:PAGE] if self.model else ()

    def _draw(self, may_lack_bands: bool = False) -> None:
        model, shapes, view = self.model, self._shapes(), self.view
        charts = [self.charts.describe(model, shape) for shape in shapes] if model else []
        with view.hold_sync():
            if (listed := [shape.columns for shape in shapes]) != self._listed:
                view.invalidate()
            self._listed, view.charts, view.domain = listed, charts, shared_domain(charts)
            view.unit = effect_title(model, self.label) if model else ""
            view.empty = "This model uses no variable." if model else NOTHING_SELECTED
            view.opened = listed.index(opened.columns) if (opened := self.opened) else 0
        self.explain(f"{len(model.shapes)} in all. Click one." if model and model.shapes else "")
        self.on_open()
        lacking = [
            s.columns[0]
            for s, c in zip(shapes, charts, strict=True)
            if "stops" in c and not c["stops"]["low"]
        ]
        if lacking and may_lack_bands:
            described = self.charts

            def find_bands() -> None:
                for column in lacking:
                    current_job().check()
                    described.find_band(column)

            self._explorer.run(find_bands, lambda _: self._draw(), label="", key="bands")

    def _open(self, at: int) -> None:
        self._opened, self.view.opened = self._listed[at], at
        self.on_open()

    def _choose(self, rank: int) -> None:
        if rank >= 0:
            self.link.choose(rank)

    def _turn(self, page: int) -> None:
        self._page = page
        self._draw(may_lack_bands=True)

    def _show_class(self, label: Any) -> None:
        self.label = label
        self._describe_set()
        self._draw(may_lack_bands=True)

    def close(self) -> None:
        self.on_open = lambda: None
        super().close()


def _difference(model: Model, best: Model) -> str:
    if model is best:
        return f"The best: {plural(model.size, 'variable')}"
    parts = []
    for word, one, other in (("without", best, model), ("with", model, best)):
        if names := [shorten(str(n), 20) for n in one.variables if n not in other.variables]:
            parts.append(
                f"{word} {', '.join(names) if len(names) < 4 else f'{len(names)} variables'}"
            )
    return "; ".join(parts) or "the same variables"
