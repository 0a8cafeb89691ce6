"""The epsilon slider, and the curve of the set's size."""

import math
from numbers import Real

from rashowidgets.plots.trees.sets import count_steps, size_chart
from rashowidgets.runtime.notices import plural
from rashowidgets.runtime.words import number
from rashowidgets.widgets.panels import LinkedPanel
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls


class EpsilonPanel(LinkedPanel):
    """Lowers epsilon from ``top``, which is that of the search. No new search is run.

    ``unit`` is the objective that an epsilon of 1 stands for: the best one, if it is relative.
    The panel holds the curve; its ``slider`` is for the app to keep in sight.
    """

    def __init__(self, link: Selection, top: float | None, unit: float = 1.0) -> None:
        self._whole, self._unit = link.models, unit
        curve = link.models.size_curve()
        self._curve = curve.assign(tolerance=curve["tolerance"] / unit)
        self.top = float(self._curve["tolerance"].max() if top is None else top)
        self._lowered = link.models, self.top
        self._stops: list[float] = []
        self.slider = Controls().add_class("rw-epsilon")
        self.view = ChartView(name="set_size", height=125).on(
            "pick", lambda id: self.lower(min(id, self.top))
        )
        hint = "Before any filter."
        super().__init__(link, "Size of the set", self.view, hint=hint, width=0)

    @property
    def epsilon(self) -> float:
        models, epsilon = self._lowered
        return epsilon if models is self.link.models else self.top

    def lower(self, epsilon: float) -> None:
        if not (isinstance(epsilon, Real) and 0 <= epsilon <= self.top):
            raise ValueError(
                f"epsilon must be from 0 to {self.top:.6g}, not {epsilon!r}. For more trees, fit "
                "again with a larger epsilon."
            )
        models = self._whole if epsilon == self.top else self._whole.within(epsilon * self._unit)
        self._lowered = models, float(epsilon)
        self.link.narrow(models)

    def refresh(self, changed: set[str]) -> None:
        if "current" not in changed:
            return
        if (epsilon := self.epsilon) not in self._stops:
            stops = sorted({*_round_steps(self.top), epsilon, self.top})
            options = {self._describe(at): at for at in stops}
            options[self._describe(epsilon)] = epsilon  # if two read alike
            self._stops = list(options.values())
            self.slider.slider("epsilon", "Tolerance", options, self.lower, disabled=not self.top)
        self.slider["epsilon"] = epsilon
        self.view.show(size_chart(self._curve, epsilon, self.top))

    def _describe(self, epsilon: float) -> str:
        count = int(self._curve["count"].iloc[count_steps(self._curve, epsilon) - 1])
        return f"{number(epsilon, '.4g')}: {plural(count, 'tree')}"


def _round_steps(top: float) -> list[float]:
    """From 40 to 100 round numbers, from 0 to just below ``top``."""
    if not top:
        return []
    power = 10.0 ** math.floor(math.log10(top / 100))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= top / 100.01)
    return [float(f"{at * step:.10g}") for at in range(math.ceil(top / step - 1e-6))]
