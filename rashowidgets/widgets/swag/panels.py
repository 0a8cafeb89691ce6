"""The panels that only SWAG has: costs, and the test against chance."""

from dataclasses import replace

from rashowidgets.models import ModelSet
from rashowidgets.plots import swag as plot
from rashowidgets.plots.marks import Points
from rashowidgets.runtime.notices import plural
from rashowidgets.runtime.words import number
from rashowidgets.swag import PermutationTest
from rashowidgets.widgets.layout import Panel, Row, set_visible
from rashowidgets.widgets.panels import LinkedPanel
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.chart import ChartView

_QUESTIONS: dict[plot.Statistic, str] = {
    "best_error": "Is the best error lower than chance?",
    "concentration": "Do a few variables dominate?",
}


class FrontPanel(LinkedPanel):
    """Cost against error, with the models that no other beats in both."""

    def __init__(self, link: Selection, front: ModelSet) -> None:
        self._front = front
        self.view = ChartView(name="costs", height=320).on(
            "pick", lambda id: setattr(link, "model", front[id])
        )
        hint = "Click a model on the front."
        super().__init__(link, "What accuracy costs", self.view, hint=hint, width=420)

    def refresh(self, changed: set[str]) -> None:
        chart, model = plot.front_chart(self._front, self.link.current), self.link.model
        if model is not None:
            frame = self.link.models.filter(uses=model.variables, max_size=model.size).to_frame()
            ring = Points.ring(frame["cost"], frame["error"])
            chart = replace(chart, marks=[*chart.marks, ring])
        self.view.show(chart)


class ChancePanel(Panel):
    """What searches find on a shuffled target. It is hidden until there is a result."""

    def __init__(self) -> None:
        self._nulls = {
            statistic: Panel(title, ChartView(name=f"chance_{statistic}", height=320), width=420)
            for statistic, title in _QUESTIONS.items()
        }
        super().__init__("", Row(*self._nulls.values()), width=None)
        set_visible(self, False)

    def show(self, result: PermutationTest) -> None:
        p_values = result.p_value, result.p_value_concentration
        shuffles = plural(len(result.null), "shuffle")
        for (statistic, panel), p in zip(self._nulls.items(), p_values, strict=True):
            verdict = "Yes" if p <= 0.05 else "No evidence"
            if p <= 0.05 < result.p_value:  # a yes from either test would come twice as often
                verdict = "Perhaps, but the errors may be chance"
            least = ", the least that can come" if p * (len(result.null) + 1) < 1 + 1e-9 else ","
            panel.explain(f"{verdict}: p = {number(p, '.2g')}{least} from {shuffles}.")
            panel.children[1].show(plot.null_chart(result, statistic))
        set_visible(self, True)
