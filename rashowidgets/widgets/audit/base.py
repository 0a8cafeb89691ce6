"""What the audit's two apps share: their panels, and how those follow the user's choices."""

import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from rashowidgets.multiplicity import AuditReport, prose
from rashowidgets.multiplicity.intake import revise
from rashowidgets.plots.audit import tolerance as curves
from rashowidgets.plots.audit.variables import used_variables
from rashowidgets.runtime.job import current_job
from rashowidgets.runtime.notices import plural
from rashowidgets.widgets.audit.choices import AuditChoices
from rashowidgets.widgets.audit.errors import ListedErrorsView, outside_text
from rashowidgets.widgets.audit.fairer import FairerPage
from rashowidgets.widgets.audit.groups import DisparityPanel, RatesPanel
from rashowidgets.widgets.audit.judgment import JudgmentPage
from rashowidgets.widgets.audit.rows import DisputePanel, RowsPanel
from rashowidgets.widgets.audit.toolbar import offer_cutoffs, offer_tolerances
from rashowidgets.widgets.audit.variables import (
    CHART_HEIGHT,
    CloudPanel,
    DependencePanel,
    ReliancePanel,
)
from rashowidgets.widgets.layout import Panel, Text, is_hidden, set_visible
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.tabs import Tabs
from rashowidgets.widgets.views.chart import ChartView
from rashowidgets.widgets.views.controls import Controls

_PAUSE_SECONDS = 0.25
_QUICK_PREDICTIONS = 20_000_000
_TRAINING_ONLY = (
    "These are the training rows. They show where the models conflict, but errors, importance and "
    "gaps between groups need held-out rows, and are left out."
)


class AuditApp(AuditChoices):
    """The views of a report on the models of ``link``. A tolerance and a brush look at fewer.

    Narrowing draws at once from the models that are already measured. Where those are only part
    of the set, the worker then asks the whole set, and the views are drawn again.

    Without ``with_errors``, nothing is shown that compares predictions with the target.
    """

    def __init__(self, link: Selection, with_errors: bool = True) -> None:
        super().__init__(link)
        self._with_errors = with_errors
        self._drawn_at = 0.0
        self._answered: dict[str, tuple] = {}  # what each slow page shows the answer to
        self.toolbar, self.chips, self.outside = Controls(), Controls(), Text()
        self.rows = RowsPanel(self._set("row"))
        self.dispute = DisputePanel(self.edit, self._set("model"))
        self.reliance = ReliancePanel(self._set("variable"))
        self.cloud = CloudPanel(self._set("model"))
        self.dependence = DependencePanel(self._set("variable"))
        self.disparity = DisparityPanel(self._regroup, self._draw, self._set("model"))
        self.rates = RatesPanel(self._favor)
        self.judgment = JudgmentPage(partial(self._ask_again, "Performance"))
        self.fairer = FairerPage(
            partial(self._ask_again, "Fairer model"), self._set("model"), self.run
        )
        self.ambiguity, self.sizes = (
            ChartView(name=name, height=CHART_HEIGHT + 34).on("pick", lambda id: self._slide(id))
            for name in ("ambiguity", "size_by_tolerance")
        )
        pages = {
            "Rows": [self.rows, self.dispute],
            "Variables": [self.reliance, self.dependence, self.cloud],
            "Performance": self.judgment.panels,
            "Groups": [self.disparity, self.rates],
            "Fairer model": self.fairer.panels,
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
            can_judge = report.margin is not None or report.listing.n_with_probabilities > 0
            self.judgment.offer(report, self._with_errors and can_judge)
        self._clear_brushes()
        if not report.listing.has_variables:
            for panel in (self.reliance, self.dependence, self.cloud):
                set_visible(panel, False)
        else:
            self.cloud.offer(report)
            self.dependence.offer(report, self._variable)
        self._offer_tolerances()
        offer_cutoffs(self.toolbar, report, self._move_cutoff)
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

    def _move_cutoff(self, **rule: float | None) -> None:
        self._revise(self._require_report().at(**rule))

    def _favor(self, favorable: int) -> None:
        self._revise(self._require_report().revised(favorable=favorable))

    def _revise(self, report: AuditReport) -> None:
        """Show other decisions of the same models: at once, if that takes only what is kept."""
        listing = report.listing
        is_quick = listing.is_whole and report.evidence.loss == "brier" and not self.header.busy
        if not is_quick or len(listing) * len(report.evidence.rows) > _QUICK_PREDICTIONS:
            return self._load(lambda: report, self._settle)
        self._whole = report
        self._clear_brushes()
        offer_cutoffs(self.toolbar, report, self._move_cutoff)
        self._narrow()

    def _settle(self) -> None:
        """Where a new cutoff was cancelled, put the slider back."""
        offer_cutoffs(self.toolbar, self._require_report(), self._move_cutoff)

    def _offer_tolerances(self) -> None:
        offer_tolerances(self.toolbar, self._require_report(), self.tolerance, self._slide)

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
            _pause(self._drawn_at)
            return measure(whole.within(tolerance), self._variable)[0]

        def show(report: AuditReport | None) -> None:
            if report is not None and self._level is preview:
                self._level = report
                self._draw()

        self._draw()
        self.run(refine, show, label="" if is_final else "Consulting the whole set", key="refine")

    # Drawing

    def _draw(self) -> None:
        whole, level, self._drawn_at = self._require_report(), self._level, time.monotonic()
        brushed = self._brushed()
        if brushed is not None and not len(brushed):
            self._clear_brushes()
            brushed = None
        shown = self._shown = (
            level if brushed is None else level.of(level.listing.models[brushed], level.reference)
        )
        judged = [prose.errors, prose.variables] if self._with_errors else [prose.usage]
        detail = [topic(shown) for topic in (prose.rule, prose.discrepancy, *judged, prose.signs)]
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
        if shown.listing.has_variables:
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
        if self._shown.listing.has_variables:
            self.dependence.show(self._shown, self._variable, self.link.model)
            if self._with_errors:
                self.cloud.show(self._shown, self.link.model)
        if self._with_errors:
            self.disparity.show(self._level, self.link.model)
            self.rates.show(self._shown, self.link.model)
        self._answer_pages()

    def _ask_again(self, page: str) -> None:
        self._answered.pop(page, None)
        self._answer_pages()

    def _answer_pages(self) -> None:
        """Bring the slow pages up to date, after any other work."""
        shown, level, chosen = self._shown, self._level, self.link.model
        if not is_hidden(self.judgment.panels[0]):
            ask = partial(self.judgment.question, shown, chosen)
            self._answer("Performance", ask, self.judgment.show, shown, chosen)
        # Not of the brushed models: a brush on the gaps has seen the rows that are to confirm.
        has_groups = self._with_errors and level.evidence.groups is not None
        if self._answered.get("Fairer model") != (level,):
            self.fairer.clear(has_groups)
        if has_groups:
            self._answer(
                "Fairer model", partial(self.fairer.question, level), self.fairer.show, level
            )

    def _answer(self, page: str, ask: Callable[[], Callable], show: Callable, *about: Any) -> None:
        if self._answered.get(page) == about:
            return
        self._answered.pop(page, None)
        question, is_in_sight = ask(), self.tabs.current == page

        def work() -> Any:
            if not is_in_sight:
                _pause(self._drawn_at)
            return question()

        def done(found: Any) -> None:
            self._answered[page] = about
            show(*about, found)

        self.run(work, done, label="", key=page)

    def _explain(self, after_pause: bool = False) -> None:
        report, row, changes = self._shown, self.row, self._changes
        self.rows.view.mark([row])

        def work() -> tuple:
            if after_pause and self.dispute.models:
                _pause(self._drawn_at)
            return report.explain(row, changes, most=6), report.outcome(row, changes)

        def show(found: tuple) -> None:
            self.dispute.show(report, row, changes, found[0], found[1], self._with_errors)

        self.run(work, show, label="", key="row")
        if self.tabs.current == "Rows":
            self._answer_pages()  # which puts their work behind this

    def _reveal(self, is_visible: bool) -> None:
        set_visible(self.tabs, is_visible)


def measure(report: AuditReport, variable: Hashable = None) -> tuple[AuditReport, Hashable]:
    """Compute all that the views will read, and name the variable whose dependence is traced."""
    for topic in (prose.ambiguity, prose.discrepancy, prose.errors, prose.variables, prose.gaps):
        topic(report)
    _ = report.conflict.shares, report.curves
    if not report.listing.has_variables:
        return report, None
    names = report.models.schema.names
    if variable not in names:
        variable = next(iter(used_variables(report)), names[0])
    report.trace(variable)
    return report, variable


def _pause(since: float) -> None:
    """Let a slider come to rest before starting work that would slow its redraws."""
    job = current_job()
    while time.monotonic() < since + _PAUSE_SECONDS:
        job.check()
        time.sleep(0.01)
