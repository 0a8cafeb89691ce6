"""The explorer of additive models, whose chosen model may be an edited one."""

from typing import Any

import pandas as pd

from rashowidgets.additive.estimators import FULL, NOT_EXHAUSTIVE
from rashowidgets.additive.model import EditableModel
from rashowidgets.models import Model, ModelSet
from rashowidgets.widgets.additive.editor import ShapeEditorPanel
from rashowidgets.widgets.additive.shapes import ShapesPanel
from rashowidgets.widgets.explorer import Explorer, Panels, SearchExplorer
from rashowidgets.widgets.panels import DetailPanel, ErrorPanel, NetworkPanel, TablePanel
from rashowidgets.widgets.selection import Selection, lacks


class EditedSelection(Selection):
    """An edited model stands where its original does."""

    @property
    def _original(self) -> Model | None:
        return self.model.original if isinstance(self.model, EditableModel) else self.model

    @property
    def is_model_outside(self) -> bool:
        original = self._original
        return original is not None and bool(self.current) and lacks(self.current, original)

    def rank_in(self, frame: pd.DataFrame) -> int | None:
        listed = self.current[: len(frame)]
        return next((rank for rank, model in enumerate(listed) if model is self._original), None)

    def _focus_after_filtering(self, best: Model | None) -> Model | None:
        is_edited = self._original is not self.model
        return self.model if is_edited and best and not self.is_model_outside else best


class AdditiveExplorer(SearchExplorer):
    """The shapes of additive models, and an editor. ``model`` is the edited model.

    Parameters
    ----------
    search : AdditiveClassifier or AdditiveRegressor
        Fitted; or its ``models_``.
    test : tuple, optional
        Held-out ``(X, y)``, on which the error of each model, and of an edited one, is shown too.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> explorer = rw.explore(rw.AdditiveRegressor(max_size=2).fit(*rw.datasets.load_diabetes()))
    >>> explorer.model = explorer.model.edit("bmi", trend="flat", between=(35, None))
    >>> explorer.undo().model.edits
    ()
    >>> explorer.close()
    """

    def __init__(self, search: Any, test: tuple[Any, Any] | None = None) -> None:
        models = search if isinstance(search, ModelSet) else search.models_
        super().__init__(search, test, EditedSelection(models))

    def undo(self) -> "AdditiveExplorer":
        """Take back the last change in the editor, as its Undo button does.

        Returns
        -------
        AdditiveExplorer
            This explorer.
        """
        with self.acting():
            self.find(ShapeEditorPanel).undo()
        return self

    def summary(self) -> tuple[str, str]:
        headline, detail = super().summary()
        return headline, f"{detail} The search is not exhaustive."

    def warnings(self) -> list[str]:
        return [text for text in super().warnings() if text not in (NOT_EXHAUSTIVE, FULL)]

    def notes(self) -> list[str]:
        return [*super().notes(), *[FULL] * (FULL in self.link.models.origin.notes)]


def models_page(explorer: Explorer) -> Panels:
    """The standard views. The two errors in the table are of different kinds, and say so."""
    link = explorer.link
    tested = "Test error" if link.models.schema.classes is None else "Test Brier score"
    table = TablePanel(link, titles={"error": "Penalized error", "test_error": tested})
    return [ErrorPanel(link), NetworkPanel(link), table, DetailPanel(link)]


def shapes_page(explorer: Explorer) -> Panels:
    """A small chart of each shape, and the editor of the one that is open."""
    shapes = ShapesPanel(explorer)
    return [shapes, ShapeEditorPanel(explorer, shapes)]
