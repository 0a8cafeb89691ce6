"""The audit as an app of its own, and as a panel of an explorer."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any, Protocol

from rashowidgets.models import ModelSet
from rashowidgets.multiplicity import AuditReport, audit
from rashowidgets.plots.audit.clouds import describe
from rashowidgets.runtime.notices import muted, plural
from rashowidgets.widgets.audit.base import AuditApp, measure
from rashowidgets.widgets.selection import Selection


class Audited(Protocol):
    """What an audit needs of an explorer."""

    audit_link: Selection
    test: tuple[Any, Any] | None

    @property
    def has_only_training_rows(self) -> bool: ...


class AuditExplorer(AuditApp):
    """Linked views of an audit. ``rw.explore(report)`` makes one.

    Its ``tolerance``, ``cutoff``, ``top``, ``row``, ``variable`` and ``model`` can be read and
    assigned, ``edit`` asks "what if", and ``selection`` and ``report`` hold the models in view and
    their audit.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> trees = rw.RashomonTreeClassifier(max_depth=2).fit(X[::2], y[::2])
    >>> app = rw.explore(rw.audit(trees, X[1::2], y[1::2]))
    >>> app.tolerance = 0.01
    >>> app.selection.count == trees.models_.within(0.01).count
    True
    >>> app.close()
    """

    def __init__(self, report: AuditReport, test: Any = None) -> None:
        if test is not None:
            raise TypeError("A report has its own rows. For others, call rw.audit on them.")
        measured = measure(report)
        link = Selection(report.models)
        link.model = None  # the charts single out the reference until a model is chosen
        super().__init__(link)
        with self.acting():
            self._adopt(measured)
        self.wait()

    def _draw_models(self) -> None:
        super()._draw_models()
        chosen = self.link.model
        label = f"Chosen: {describe(chosen)}" if chosen else ""
        drop = partial(setattr, self.link, "model", None)
        self.chips.chip("model", label, drop, tint="chosen", hidden=not chosen)


class AuditPanel(AuditApp):
    """The audit of whatever is selected in an explorer, on its held-out rows.

    Without any, it shows what the training rows can tell: conflicts, but no errors.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> explorer = rw.explore(rw.RashomonTreeClassifier(max_depth=2).fit(X, y).models_)
    >>> panel = AuditPanel(explorer)
    >>> explorer.selection = explorer.selection[:3]
    >>> panel.wait().selection.count
    3
    >>> panel.close(); explorer.close()
    """

    def __init__(self, explorer: Audited) -> None:
        super().__init__(explorer.audit_link, with_errors=not explorer.has_only_training_rows)
        self._test = explorer.test
        self.rows.view.laptop_height = 290  # the explorer's header takes room too
        self.link.observe(self._follow_selection, "current")
        self._follow_selection()

    def close(self) -> None:
        if self.comm is not None:
            self.link.unobserve(self._follow_selection, "current")
        super().close()

    def _follow_selection(self, _: Any = None) -> None:
        with self.acting():
            if models := self.link.current:
                if self._whole is None:
                    self.say(f"Auditing {plural(models.count, 'model')}")
                self._load(lambda: self._audit(models), self._hide_if_stale)
            else:
                for key in ("load", "refine", "variable", "row", "Performance", "Fairer model"):
                    self.run(lambda: None, label="", key=key)  # replaces the work under way
                self.say("No model matches", "Remove a filter, or press Reset.")
                self._reveal(False)

    @property
    def _is_current(self) -> bool:
        return self._whole is not None and self._whole.models is self.link.current

    def _hide_if_stale(self) -> None:
        if not self._is_current:
            self.say("The audit did not finish", "Change the selection, or open the audit again.")
            self._reveal(False)

    def _require_report(self) -> AuditReport:
        if not self.link.current:
            raise ValueError("No model is selected in the explorer, so there is nothing to audit.")
        return super()._require_report()

    def _audit(self, models: ModelSet) -> AuditReport:
        if self._whole is not None and self._whole.models.schema is models.schema:
            return self._whole.of(models)
        table = models.origin.table
        with muted():
            report = audit(models, *(self._test or (table.rows(), table.labels)))
        # The selection is the user's, even if it holds the poor candidates of a grid.
        return report if report.models is models else report.of(models)

    def _adopt(self, measured: tuple[AuditReport, Hashable]) -> None:
        models = measured[0].models
        if models is not self.link.current:  # new groups for a selection that has since changed
            self._whole = measured[0]
            return self._follow_selection()
        if self._whole is None or models is not self._whole.models:
            self._tolerance = None
        super()._adopt(measured)

    def _set_notes(self, report: AuditReport) -> tuple[str, ...]:
        return ()  # the explorer shows them

    def _offer_brush(self, is_brushed: bool) -> None:
        super()._offer_brush(is_brushed)
        self.chips.button(
            "select",
            "Select these",
            lambda: self.link.restrict(self.selection, "the audit"),
            hidden=not is_brushed and self._tolerance is None,
            hint="Make these models the selection of the whole explorer",
        )
