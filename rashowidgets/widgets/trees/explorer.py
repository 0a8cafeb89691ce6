"""The explorer's arrangement, and what it offers in Python."""

from collections.abc import Iterable
from typing import Any, Self

import pandas as pd

from rashowidgets.models import ModelSet
from rashowidgets.plots.errors import capitalized
from rashowidgets.trees import RashomonTreeClassifier, Tree, TreeSet
from rashowidgets.widgets.explorer import Explorer, Panels
from rashowidgets.widgets.layout import Panel
from rashowidgets.widgets.panels import ErrorPanel, HeldOutPanel, NetworkPanel, TablePanel
from rashowidgets.widgets.trees.epsilon import EpsilonPanel
from rashowidgets.widgets.trees.filters import FiltersPanel
from rashowidgets.widgets.trees.groups import GroupsPanel
from rashowidgets.widgets.trees.overview import OverviewPanel
from rashowidgets.widgets.trees.pins import ChosenPanel, PinsPanel


class TreeExplorer(Explorer):
    """Linked views of a Rashomon set of trees. :func:`rashowidgets.explore` makes one.

    Parameters
    ----------
    search : RashomonTreeClassifier or TreeSet
    test : tuple, optional
        Held-out ``(X, y)``, on which errors and disagreements are shown too.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> trees = rw.RashomonTreeClassifier().fit(*rw.datasets.load_boston())
    >>> explorer = rw.explore(trees)
    >>> explorer.epsilon = 0.01
    >>> explorer.selection.count == trees.models_.within(0.01).count
    True
    >>> list(explorer.pin(*explorer.selection[:2]).pinned)
    ['Tree A', 'Tree B']
    >>> explorer.close()
    """

    def __init__(
        self, search: RashomonTreeClassifier | TreeSet, test: tuple[Any, Any] | None = None
    ) -> None:
        self._top, self._unit, self._choices = None, 1.0, ""
        if isinstance(search, TreeSet):
            self._whole = search
        else:
            self._whole, self._top = search.models_, search.epsilon_
            self._unit = (search.best_objective_ or 1.0) if search.relative else 1.0
            self._choices = search.choices_
        if not self._whole:
            raise ValueError("The set is empty. Loosen the filter that made it.")
        super().__init__(self._whole, test)
        self.panels = [FiltersPanel(self.link, self._whole, self._slider.slider), self.tabs]
        if test is not None:
            tested = self.find(HeldOutPanel)
            tested.view.height = 345
            self.tabs.pages["Test rows"].children = tested, self._chosen

    def arrange(self) -> dict[str, Panels]:
        link = self.link
        self._slider = EpsilonPanel(link, self._top, self._unit)
        self._pins = PinsPanel(link, self.test)
        self._chosen = chosen = ChosenPanel(link, self._pins, self.run, self.pin)
        errors, network = ErrorPanel(link, width=0), NetworkPanel(link, width=460)
        name, titles = self._whole.objective.error_name, {}
        if name != "error rate":  # which then has a column of its own
            name = name.removesuffix(" rate")
            titles = {"error": capitalized(name), "test_error": f"Test {name}"}
        hidden = ("depth", "objective") if titles else ()  # to leave room for the variables
        table = TablePanel(link, most=200, width=460, titles=titles, hidden=hidden)
        errors.view.height, network.view.height, table.view.height = 215, 300, 340
        return {
            "Network": [network, chosen],
            "First splits": [OverviewPanel(link, self._whole, self.run), chosen],
            "Size and error": [Panel("", self._slider, errors, width=460), chosen],
            "Patterns": [GroupsPanel(link, self.run), chosen],
            "List": [table, chosen],
            "Pinned": [self._pins],
        }

    def summary(self) -> tuple[str, str]:
        headline, detail = super().summary()
        detail = f"{detail.replace('two models', 'two trees')} {self._choices}".strip()
        return headline.replace(" model", " tree", 1), detail

    def warnings(self) -> list[str]:
        found = super().warnings()
        if self._whole[0].size == 1 < self._whole.count:
            return [*found, "The best tree is a single leaf, so the others may show only noise."]
        return found

    def test_errors(self, models: ModelSet) -> pd.Series:
        """The measure that the trees were chosen on, on the held-out rows."""
        assert self._pins.tested is not None
        errors = [tree.error_on(*self._pins.tested) for tree in models]  # type: ignore[attr-defined]
        return pd.Series(errors, name=f"held-out {self._whole.objective.error_name}", dtype=float)

    @property
    def epsilon(self) -> float:
        """Where the slider is. Assign a value up to that of the search to move it."""
        return self._slider.epsilon

    @epsilon.setter
    def epsilon(self, epsilon: float) -> None:
        with self.acting():
            self._slider.lower(epsilon)

    @property
    def pinned(self) -> dict[str, Tree]:
        """The pinned trees, by the names on the page. Assign a list of trees to replace them."""
        return dict(self._pins.pins)

    @pinned.setter
    def pinned(self, trees: Iterable[Tree]) -> None:
        trees = list(trees.values() if isinstance(trees, dict) else trees)
        for tree in trees:
            self._check_own(tree, Tree, "pinned", "explorer.selection[3]")
        with self.acting():
            self._pins.pin(trees)
            if trees:
                self.tabs.current = "Pinned"

    def pin(self, *trees: Tree) -> Self:
        """Pin these trees too."""
        self.pinned = [*self.pinned.values(), *trees]
        return self

    def disagreements(self) -> pd.DataFrame:
        """The rows on which the pinned trees differ, on your index.

        The columns are the label, each tree's prediction, and the variables that they use.
        """
        with self.acting():
            return self._pins.disagreements()
