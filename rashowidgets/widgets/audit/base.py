"""What the audit's two apps share: their panels, and the choices that move them."""

import time
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np

from rashowidgets.models import Model, ModelSet
from rashowidgets.multiplicity import AuditReport, prose
from rashowidgets.multiplicity.checks import row_position
from rashowidgets.multiplicity.intake import revise
from rashowidgets.plots.audit import tolerance as curves
from rashowidgets.plots.audit.variables import used_variables
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import plural
from rashowidgets.runtime.words import number
from rashowidgets.widgets.app import App
from rashowidgets.widgets.audit.errors import ListedErrorsView, outside_text
from rashowidgets.widgets.audit.groups import DisparityPanel, RatesPanel
from rashowidgets.widgets.audit.rows import DisputePanel, RowsPanel
from rashowidgets.widgets.audit.variables import (
    CHART_HEIGHT,
    CloudPanel,
    DependencePanel,
    ReliancePanel,
)
from rashowidgets.widgets.layout import Panel, Text, set_visible
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.tabs import Tabs
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls

_PAUSE_SECONDS = 0.25
_TRAINING_ONLY = (
    "These are the training rows. They show where the models conflict, but errors, importance and "
    "gaps between groups need held-out rows, and are left out."
)


class AuditApp(App):
    """The views of a report on the models of ``link``. A tolerance and a brush look at fewer.

    Narrowing draws at once from the models that are already measured. Where those are only part
    of the set, the worker then asks the whole set, and the views are drawn again.

    Without ``with_errors``, nothing is shown that compares predictions with the target.
    """

    def __init__(self, link: Selection, with_errors: bool = True) -> None:
        super().__init__()
        self.link, self._with_errors = link, with_errors
        self._whole: AuditReport | None = None
        self._level: AuditReport  # within the tolerance
        self._shown: AuditReport  # and under the brush
        self._tolerance: float | None = None
        self._row: int | None = None
        self._changes: dict[Hashable, Any] = {}
        self._variable: Hashable = None
        self.toolbar, self.chips, self.outside = Controls(), Controls(), Text()
        self.rows = RowsPanel(self._set("row"))
        self.dispute = DisputePanel(self.edit, self._set("model"))
        self.reliance = ReliancePanel(self._set("variable"))
        self.cloud = CloudPanel(self._set("model"))
        self.dependence = DependencePanel(self._set("variable"))
        self.disparity = DisparityPanel(self._regroup, self._draw, self._set("model"))
        self.rates = RatesPanel()
        self.ambiguity, self.sizes = (
            ChartView(name=name, height=CHART_HEIGHT + 34).on("pick", lambda id: self._slide(id))
            for name in ("ambiguity", "size_by_tolerance")
        )
        pages = {
            "Rows": [self.rows, self.dispute],
            "Variables": [self.reliance, self.dependence, self.cloud],
            "Groups": [self.disparity, self.rates],
            "Curves": [
                Panel("Ambiguity by tolerance", self.ambiguity, hint="Click to move it."),
                Panel("Size by tolerance", self.sizes, hint="Models, and distinct answers."),
            ],
        }
        for panel in (self.cloud, self.disparity, self.rates):
            set_visible(panel, with_errors)
        self.tabs = Tabs(pages, beside=[self.toolbar, self.outside, self.chips])
        self.panels = [self.tabs]
        self._by_size: ListedErrorsView | None = None
        self.offer_chart("errors", self._make_by_size)
        self._reveal(False)
        link.observe(self._follow_model, "model")

    def close(self) -> None:
        if self.comm is not None:
            self.link.unobserve(self._follow_model, "model")
        super().close()

    # What the user chose

    @property
    def report(self) -> AuditReport:
        """The audit of what is selected."""
        with self.acting():
            whole = self._require_report()
            if self._shown is self._level and self._level.models.count < self._level.listing.total:
                return whole.within(self.tolerance)  # the views still show a preview
            return self._shown

    @property
    def selection(self) -> ModelSet:
        """The models within the tolerance, and under the brush if there is one."""
        return self.report.models

    @property
    def tolerance(self) -> float:
        """How far above the best a model's error, or a tree's objective, may be."""
        widest = self._require_report().curves["tolerance"].iloc[-1]
        return float(widest) if self._tolerance is None else self._tolerance

    @tolerance.setter
    def tolerance(self, tolerance: float | None) -> None:
        if tolerance is not None and not tolerance >= 0:
            raise ValueError(f"tolerance must be 0 or more, not {tolerance!r}.")
        with self.acting():
            self._require_report()
            self._tolerance = tolerance
            self._narrow()
            self._offer_tolerances()

    @property
    def model(self) -> Model | None:
        """The model that the charts single out; the reference until another is chosen."""
        chosen = self.link.model
        return self._shown.reference if chosen is None and self._whole else chosen

    @model.setter
    def model(self, model: Model) -> None:
        with self.acting():
            schema = self._require_report().models.schema
            if not isinstance(model, Model) or model.schema is not schema:
                raise ValueError("model must be one of the audited models, such as selection[3].")
            self.link.model = model

    @property
    def _is_current(self) -> bool:
        return self._whole is not None

    def _follow_model(self, _: Any) -> None:
        with self.acting():
            if self._is_current:
                self._draw_models()

    @property
    def row(self) -> int:
        """The position of the row that is shown; the most disputed until another is chosen."""
        self._require_report()
        return self.rows.first if self._row is None else self._row

    @row.setter
    def row(self, row: int) -> None:
        with self.acting():
            self._row = row_position(row, len(self._require_report().evidence.rows))
            self._changes = {}
            self._explain()
            self.tabs.current = "Rows"

    @property
    def changes(self) -> dict[Hashable, Any]:
        """The values that stand in for the row's own."""
        return dict(self._changes)

    def edit(self, changes: Mapping[Hashable, Any]) -> None:
        """Ask what if the row had these values. An empty dict restores it.

        Parameters
        ----------
        changes : dict
            By variable, the values that stand in for the row's own.
        """
        with self.acting():
            edited = self._require_report().edit(self.row, changes)
            edited.values(edited.schema.columns(changes))  # refuses what cannot be read
            self._row, self._changes = self.row, dict(changes)
            self._explain()
            self.tabs.current = "Rows"

    @property
    def variable(self) -> Hashable:
        """The variable whose partial dependence is shown."""
        return self._variable

    @variable.setter
    def variable(self, name: Hashable) -> None:
        def show(_: Any) -> None:
            self._variable = name
            self._draw_models()

        with self.acting():
            whole, level = self._require_report(), self._level
            whole.models.schema.columns([name])
            self.tabs.current = "Variables"
            self.run(
                lambda: [report.trace(name) for report in (whole, level)],
                show,
                key="variable",
                label="Tracing the dependence",
                after=lambda: self.dependence.offer(whole, self._variable),
            )

    def _set(self, name: str) -> Callable[[Any], None]:
        return partial(setattr, self, name)

    def _require_report(self) -> AuditReport:
        if self._whole is None:
            raise ValueError("No models are audited yet. Select some, and call wait().")
        return self._whole

    # Measuring

    def _load(self, make: Callable[[], AuditReport], after: Callable | None = None) -> None:
        self.run(
            lambda: measure(make(), self._variable),
            self._adopt,
            label="Auditing",
            key="load",
            after=after,
        )

    def _adopt(self, measured: tuple[AuditReport, Hashable]) -> None:
        before, (report, self._variable) = self._whole, measured
        self._whole = report
        if before is None or before.evidence.rows is not report.evidence.rows:
            self._row, self._changes = None, {}
            self.disparity.offer(report)
        self._clear_brushes()
        self.cloud.offer(report)
        self.dependence.offer(report, self._variable)
        self._offer_tolerances()
        if report.margin is not None:
            hint = "By how much two predictions must differ to conflict"
            self.toolbar.number("margin", "Margin", self._remargin, value=report.margin, hint=hint)
        self._narrow()
        self._reveal(True)

    def _regroup(self, sensitive: Any) -> None:
        whole = self._require_report()
        revised = partial(revise, whole, sensitive, whole.margin)
        self._load(revised, lambda: self.disparity.settle(self._whole is not whole))

    def _remargin(self, margin: float | None) -> None:
        whole = self._require_report()
        self._load(partial(revise, whole, whole.evidence.groups, margin))

    def _offer_tolerances(self) -> None:
        whole = self._require_report()
        steps, now = curves.steps(whole), self.tolerance
        counts = dict(zip(steps["tolerance"].tolist(), steps["count"].tolist(), strict=True))
        counts.setdefault(now, whole.count_within(now))
        ranked = [*sorted(counts), now]  # again last, in case another reads alike
        options = {f"{number(t)}: {plural(counts[t], 'model')}": t for t in ranked}
        hint = f"How far above the best a model's {whole.models.origin.ranked_by} may be"
        self.toolbar.slider("tolerance", "Tolerance", options, self._slide, value=now, hint=hint)

    def _slide(self, tolerance: float) -> None:
        is_widest = tolerance >= self._require_report().curves["tolerance"].iloc[-1]
        self._tolerance = None if is_widest else tolerance
        self._narrow()
        if self.toolbar["tolerance"] != tolerance:
            self._offer_tolerances()

    def _narrow(self) -> None:
        whole, tolerance = self._require_report(), self.tolerance
        is_all = whole.count_within(tolerance) == whole.curves["count"].iloc[-1]
        preview = self._level = whole if is_all else whole.preview(tolerance)
        is_final = is_all or preview.listing.is_whole

        def refine() -> AuditReport | None:
            if is_final:
                return None
            _pause()
            return measure(whole.within(tolerance), self._variable)[0]

        def show(report: AuditReport | None) -> None:
            if report is not None and self._level is preview:
                self._level = report
                self._draw()

        self._draw()
        self.run(refine, show, label="" if is_final else "Consulting the whole set", key="refine")

    # Drawing

    def _draw(self) -> None:
        whole, level = self._require_report(), self._level
        brushed = self._brushed()
        if brushed is not None and not len(brushed):
            self._clear_brushes()
            brushed = None
        shown = self._shown = (
            level if brushed is None else level.of(level.listing.models[brushed], level.reference)
        )
        judged = [prose.errors, prose.variables] if self._with_errors else [prose.usage]
        detail = [topic(shown) for topic in (prose.discrepancy, *judged, prose.signs)]
        detail += [prose.small_group(shown), prose.without_probabilities(shown)]
        warning = shown.warning if self._with_errors else _TRAINING_ONLY
        detail.append("" if shown.listing.is_whole else prose.coverage(shown))
        self.say(
            prose.ambiguity(shown).removesuffix("."),
            " ".join(filter(None, detail)),
            warnings=filter(None, [warning, *self._set_notes(shown)]),
            notes=shown.evidence.notes,
        )
        self._offer_brush(brushed is not None)
        self.rows.show(shown, self._row)
        self.reliance.show(shown, self._with_errors)
        self._draw_models()
        self.ambiguity.show(curves.ambiguity_chart(whole, self.tolerance))
        self.sizes.show(curves.size_chart(whole, self.tolerance))
        self._explain(after_pause=True)

    def _brushed(self) -> np.ndarray | None:
        """The positions of the listed models under every brush, or None without one."""
        by_gap = self.disparity.brushed(self._level)
        by_size = self._by_size and self._by_size.brushed(self._level.listing.members)
        if by_gap is None or by_size is None:
            return by_size if by_gap is None else by_gap
        return np.intersect1d(by_gap, by_size)

    def _clear_brushes(self) -> None:
        for view in filter(None, [self.disparity.view, self._by_size]):
            view.box = None

    def _make_by_size(self) -> ChartView:
        self._by_size = view = ListedErrorsView().on("pick", lambda id: setattr(self, "model", id))
        self._show_by_size()
        return view.on("brush", lambda x, y: self._draw())

    def _show_by_size(self) -> None:
        if self._by_size is not None and self._whole is not None:
            origin, listing = self._level.models.origin, self._level.listing
            self._by_size.show_models(
                origin, listing.members, listing.total, self.model, self._brushed()
            )

    def _set_notes(self, report: AuditReport) -> tuple[str, ...]:
        return report.models.origin.notes

    def _offer_brush(self, is_brushed: bool) -> None:
        def clear() -> None:
            self._clear_brushes()
            self._draw()

        noun = "model" if self._level.listing.is_whole else "measured model"
        label = f"{plural(self._shown.listing.total, noun)} brushed"
        self.chips.chip("brush", label, clear, tint="accent", hidden=not is_brushed)

    def _draw_models(self) -> None:
        self.outside.say(outside_text(self._level, self._shown, self.tolerance, self.link.model))
        self._show_by_size()
        self.dependence.show(self._shown, self._variable, self.link.model)
        if self._with_errors:
            self.cloud.show(self._shown, self.link.model)
            self.disparity.show(self._level, self.link.model)
            self.rates.show(self._shown, self.link.model)

    def _explain(self, after_pause: bool = False) -> None:
        report, row, changes = self._shown, self.row, self._changes
        self.rows.view.mark([row])

        def work() -> tuple:
            if after_pause and self.dispute.models:
                _pause()
            return report.explain(row, changes, most=6), report.outcome(row, changes)

        def show(found: tuple) -> None:
            self.dispute.show(report, row, changes, found[0], found[1], self._with_errors)

        self.run(work, show, label="", key="row")

    def _reveal(self, is_visible: bool) -> None:
        set_visible(self.tabs, is_visible)


def measure(report: AuditReport, variable: Hashable = None) -> tuple[AuditReport, Hashable]:
    """Compute all that the views will read, and name the variable whose dependence is traced."""
    prose.sentences(report)
    _ = report.conflict.shares, report.curves
    names = report.models.schema.names
    if variable not in names:
        variable = next(iter(used_variables(report)), names[0])
    report.trace(variable)
    return report, variable


def _pause() -> None:
    """Let a slider come to rest before starting work that would slow its redraws."""
    job, end = current_job(), time.monotonic() + _PAUSE_SECONDS
    while time.monotonic() < end:
        job.check()
        time.sleep(0.01)
