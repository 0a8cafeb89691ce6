"""The explorer of a SWAG search."""

from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import pandas as pd

from rashowidgets.models import MAX_LISTED, ListedModelSet, Model, ModelSet
from rashowidgets.plots import swag as plot
from rashowidgets.plots.errors import error_format
from rashowidgets.plots.marks import Points, Rule
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.widgets.explorer import Explorer, Panels
from rashowidgets.widgets.layout import Panel, set_visible
from rashowidgets.widgets.panels import (
    DetailPanel,
    ErrorPanel,
    HeldOutPanel,
    LinkedPanel,
    NetworkPanel,
    TablePanel,
)
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.chart import ChartView

CHEAP_SECONDS = 3.0  # a search this quick is validated unasked; that takes about five times as long
STAND_IN_LOSS = 0.1  # the share of a model's gain over using no variable that a swap may lose
_CHANCE = "Against chance"
_STATISTICS: dict[plot.Statistic, str] = {
    "best_error": "Is the best error lower than chance?",
    "concentration": "Do a few variables dominate?",
}


def _measure(validated: pd.DataFrame) -> str:
    return validated.attrs["error_name"].removeprefix("validated ")


def _describe(row: pd.Series, validated: pd.DataFrame) -> str:
    """One size's validated error, and what it comes to in a plain figure."""
    spec, measure = error_format(row["error"]), _measure(validated)
    figure = f"{row['error']:{spec}} ± {row['error_se']:{spec}}"
    size = plural(int(row["size"]), "variable")
    if validated.attrs["notes"]:
        whose = "of the repeated searches, not of these models"
        return f"Validated {measure} {whose}: {figure} with {size}."
    whose = f"for the search's best model of {size}"
    text = f"Validated {measure}, to expect on new data: {figure} {whose}."
    if "error_rate" in row and measure != "error rate":
        rates = percent(row["error_rate"]), percent(validated.attrs["baseline_error_rate"])
        return f"{text} It gets {rates[0]} of rows wrong, against {rates[1]} with no variable."
    if measure == "mean squared error" and row["baseline_error"] > 0:
        return f"{text} That is an R² of {1 - row['error'] / row['baseline_error']:.2f}."
    return text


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


class SwagExplorer(Explorer):
    """Every model that a SWAG search evaluated, opening on its final set.

    Attributes
    ----------
    validated : DataFrame or None
        The result of ``search.validate``, once :meth:`validate` has finished.
    significance : PermutationTest or None
        The result of ``search.test``, once :meth:`test_significance` has finished.
    """

    def __init__(self, search: Any, test: tuple[Any, Any] | None = None) -> None:
        # A copy, so that fitting the estimator again cannot mix two searches in one app.
        self.search = search = copy(search)
        self.validated: pd.DataFrame | None = None
        self.significance: Any = None
        self._validating = False
        self._pools: dict[str, ListedModelSet] = {
            "all evaluated models": search.candidates_,
            "the library": search.library_,
        }
        start = search.candidates_
        if start.filter(max_error=search.threshold_).count != search.models_.count:
            start = self._pools["the final set"] = search.models_
        super().__init__(start, test, max_error=search.threshold_)
        self.link.observe(self._show_pool, "current")
        if test is not None:
            self.run(self._test_full_model, self._show_full_model, label="Testing the full model")
        if search.fit_seconds_ <= CHEAP_SECONDS:
            self.validate()

    def arrange(self) -> dict[str, Panels]:
        link, search = self.link, self.search
        self._marks = [*plot.curves(search), *plot.reference_rule(search)]
        self._errors = ErrorPanel(link, behind=plot.evaluated_dots(search), marks=self._marks)
        self._validated_view = ChartView(name="validated", height=320)
        self._apart = Panel("Validated error by size", self._validated_view)
        self._nulls = {
            statistic: Panel(title, ChartView(name=f"chance_{statistic}", height=320), width=420)
            for statistic, title in _STATISTICS.items()
        }
        for panel in (self._apart, *self._nulls.values()):
            set_visible(panel, False)

        names = list(self._pools)
        start = next(name for name in names if self._pools[name] is link.models)
        self.toolbar.choice("pool", "Select among", names, self._choose_pool, value=start)
        hint = "Redo the whole search without some rows, and measure its best models on them"
        self.toolbar.button("validate", "Validate", self.validate, hint=hint)
        hint = "Redo the whole search 99 times with the target shuffled"
        self.toolbar.button(
            "significance", "Test against chance", self.test_significance, hint=hint
        )
        table = TablePanel(link, MAX_LISTED)
        detail = DetailPanel(link, MAX_LISTED, self._good_enough)
        return {
            "Models": [self._errors, NetworkPanel(link), table, detail],
            "Costs": [] if search.costs is None else [FrontPanel(link, search.cost_front())],
            "On new data": [self._apart],
            _CHANCE: list(self._nulls.values()),
        }

    def summary(self) -> tuple[str, str]:
        headline, detail = super().summary()
        if self.significance is not None:
            detail += f" Against chance: p = {self.significance.p_value:.2g}."
        if self.validated is None:
            state = "being computed…" if self._validating else "not known yet. Press Validate."
            return headline, f"{detail}\nValidated error, to expect on new data: {state}"
        return (
            headline,
            f"{detail}\n{_describe(self._validated_best(self.validated), self.validated)}",
        )

    def warnings(self) -> list[str]:
        found = list(super().warnings())
        if self.validated is None:
            return found
        row = self._validated_best(self.validated)
        if not row["beats_baseline"]:
            baseline = row["baseline_error"]
            found.append(
                "On new data these models do not clearly beat using no variable at all, whose "
                f"{_measure(self.validated)} is {baseline:{error_format(baseline)}}. The variables "
                "below may mean nothing."
            )
        return [*found, *self.validated.attrs["notes"]]

    def test_errors(self, models: ModelSet) -> pd.Series:
        frame = self.search.test_errors(*self.test or (), full_model=False, models=models)
        return frame["test_error"].rename(frame.attrs["error_name"])

    def validate(self) -> Self:
        """Find the error on new data in the background, as the Validate button does."""

        def after() -> None:
            self._validating = False
            self.toolbar.configure("validate", disabled=False, hidden=self.validated is not None)
            self.restate()

        with self.acting():
            self._validating = True
            self.toolbar.configure("validate", disabled=True)
            self.restate()
            work = self.search.validate
            self.run(work, self._show_validated, label="Validating", key="validate", after=after)
        return self

    def test_significance(self, n_permutations: int = 99) -> Self:
        """Run ``search.test`` in the background, and show its null distributions."""
        work = partial(self.search.test, n_permutations=n_permutations)
        self.run(work, self._show_significance, label="Shuffling the target", key="significance")
        return self

    def _good_enough(self, model: Model) -> float:
        baseline = self.search.baseline_error_
        gain = 0 if baseline is None else max(0, baseline - model.error)
        return float(max(self.search.threshold_, model.error + STAND_IN_LOSS * gain))

    def _validated_best(self, validated: pd.DataFrame) -> pd.Series:
        """The row for the size of the search's best model: the lowest row would be optimistic."""
        return validated.iloc[(validated["size"] - self._best_size).abs().argmin()]

    @cached_property
    def _best_size(self) -> int:
        return int(self.search.models_[:1].to_frame()["size"][0])

    def _choose_pool(self, name: str) -> None:
        self.link.narrow(self._pools[name])

    def _show_pool(self, _: Any) -> None:
        for name, pool in self._pools.items():
            if pool is self.link.models:
                self.toolbar["pool"] = name

    def _show_validated(self, validated: pd.DataFrame) -> None:
        self.validated = validated
        if plot.shares_scale(self.search, validated):
            self._errors.overlay([*self._marks, *plot.validated_marks(validated)])
        else:
            self._validated_view.show(plot.validated_chart(validated))
            set_visible(self._apart, True)

    def _show_significance(self, result: Any) -> None:
        self.significance = result
        p_values = result.p_value, result.p_value_concentration
        for (statistic, panel), p in zip(self._nulls.items(), p_values, strict=True):
            verdict = "Yes" if p <= 0.05 else "No evidence"
            if p <= 0.05 < result.p_value:  # a yes from either test would come twice as often
                verdict = "Perhaps, but the errors may be chance"
            shuffles = plural(len(result.null), "shuffle")
            panel.explain(f"{verdict}: p = {p:.2g}, from {shuffles}.")
            panel.children[1].show(plot.null_chart(result, statistic))
            set_visible(panel, True)
        self.toolbar.configure("significance", hidden=True)
        self.tabs.current = _CHANCE
        self.restate()

    def _test_full_model(self) -> float:
        full = ListedModelSet.from_models(self.link.models.origin, [self.search.full_model()])
        return float(self.test_errors(full).iloc[0])

    def _show_full_model(self, error: float) -> None:
        self.find(HeldOutPanel).overlay([Rule(error, label="All variables", color=6)])
