"""What the user has chosen in an audit's app, to read and to assign."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

from rashowidgets.models import Model, ModelSet
from rashowidgets.multiplicity import AuditReport
from rashowidgets.multiplicity.checks import row_position
from rashowidgets.widgets.app import App
from rashowidgets.widgets.audit.rows import RowsPanel
from rashowidgets.widgets.audit.variables import DependencePanel
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.tabs import Tabs


class AuditChoices(App):
    """The choices that move the views, which `AuditApp` draws."""

    tabs: Tabs
    rows: RowsPanel
    dependence: DependencePanel

    def __init__(self, link: Selection) -> None:
        super().__init__()
        self.link = link
        self._whole: AuditReport | None = None
        self._level: AuditReport  # within the tolerance
        self._shown: AuditReport  # and under the brush
        self._tolerance: float | None = None
        self._row: int | None = None
        self._changes: dict[Hashable, Any] = {}
        self._variable: Hashable = None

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
    def cutoff(self) -> float | None:
        """The probability from which a row is positive. With None, each model decides itself."""
        return self._require_report().cutoff

    @cutoff.setter
    def cutoff(self, cutoff: float | None) -> None:
        with self.acting():
            self._move_cutoff(cutoff=cutoff)

    @property
    def top(self) -> float | None:
        """The share of the rows that each model flags, in place of a `cutoff`."""
        return self._require_report().top

    @top.setter
    def top(self, top: float | None) -> None:
        with self.acting():
            self._move_cutoff(top=top)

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
            whole.listing.require_live_models()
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

    # What follows a choice

    def _narrow(self) -> None:
        raise NotImplementedError

    def _offer_tolerances(self) -> None:
        raise NotImplementedError

    def _move_cutoff(self, **rule: float | None) -> None:
        raise NotImplementedError

    def _draw_models(self) -> None:
        raise NotImplementedError

    def _explain(self) -> None:
        raise NotImplementedError
