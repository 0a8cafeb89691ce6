"""What the explorer of a set of trees offers in Python."""

from collections.abc import Iterable
from typing import Any, Self

import pandas as pd

from rashowidgets.models import ModelSet
from rashowidgets.models.summaries import labeled_rows
from rashowidgets.trees import BaseTree, TreeSet
from rashowidgets.trees.estimator import TreeSearch
from rashowidgets.widgets.explorer import SearchExplorer
from rashowidgets.widgets.trees.epsilon import EpsilonPanel
from rashowidgets.widgets.trees.pins import ChosenPanel, PinsPanel
from rashowidgets.widgets.trees.selection import TreeSelection

_SETTINGS = {
    "loss='brier'": "the Brier score",
    "regularization=": "a cost per leaf (regularization) of ",
    "shrinkage=": "a shrinkage of ",
    "min_leaf=": "a smallest leaf of ",
    "epsilon=": "a tolerance (epsilon) of ",
}


def _in_page_words(choices: str) -> str:
    for setting, words in _SETTINGS.items():
        choices = choices.replace(setting, words)
    return choices


class TreeExplorer(SearchExplorer):
    """Linked views of a Rashomon set of trees. :func:`rashowidgets.explore` makes one.

    Parameters
    ----------
    search : RashomonTreeClassifier, RashomonTreeRegressor or TreeSet
        A fitted search, or a set of trees.
    test : tuple, optional
        Held-out ``(X, y)``, on which errors and disagreements are shown too.

    Attributes
    ----------
    trees : TreeSet
        The whole set, before epsilon or any filter.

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

    def __init__(self, search: TreeSearch | TreeSet, test: tuple[Any, Any] | None = None) -> None:
        self.trees = search if isinstance(search, TreeSet) else search.models_
        self._choices = "" if isinstance(search, TreeSet) else search.choices_
        if not self.trees:
            raise ValueError("The set is empty. Loosen the filter that made it.")
        super().__init__(search, test, TreeSelection(self.trees))
        self.tabs.strip.observe(lambda _: self.find(ChosenPanel).follow(None), "current")

    def summary(self) -> tuple[str, str]:
        headline, detail = super().summary()
        return headline.replace(" model", " tree", 1), detail

    def notes(self) -> list[str]:
        found = [note.replace("Two models", "Two trees") for note in super().notes()]
        return [_in_page_words(self._choices), *found] if self._choices else found

    def warnings(self) -> list[str]:
        found = super().warnings()
        if self.trees[0].size == 1 < self.trees.count:
            return [*found, "The best tree is a single leaf, so the others may show only noise."]
        return found

    def test_errors(self, models: ModelSet) -> pd.Series:
        tested = labeled_rows(models.schema, *self.test or ())
        errors = [tree.error_on(*tested) for tree in models]  # type: ignore[attr-defined]
        return pd.Series(errors, name=f"held-out {self.trees.objective.error_name}", dtype=float)

    @property
    def epsilon(self) -> float:
        """Where the slider is. Assign a value up to that of the search to move it."""
        return self.find(EpsilonPanel).epsilon

    @epsilon.setter
    def epsilon(self, epsilon: float) -> None:
        with self.acting():
            self.find(EpsilonPanel).lower(epsilon)

    @property
    def pinned(self) -> dict[str, BaseTree]:
        """The pinned trees, by the names on the page. Assign a list of trees to replace them."""
        return dict(self.find(PinsPanel).pins)

    @pinned.setter
    def pinned(self, trees: Iterable[BaseTree]) -> None:
        trees = list(trees.values() if isinstance(trees, dict) else trees)
        for tree in trees:
            self.link.check(tree, BaseTree, "pinned", "explorer.selection[3]")
        with self.acting():
            self.find(PinsPanel).pin(trees)
            if trees:
                self.tabs.current = "Pinned"

    def pin(self, *trees: BaseTree) -> Self:
        """Pin these trees too.

        Parameters
        ----------
        *trees : Tree or RegressionTree
            Trees of this set.

        Returns
        -------
        TreeExplorer
            This explorer.
        """
        self.pinned = [*self.pinned.values(), *trees]
        return self

    def disagreements(self) -> pd.DataFrame:
        """The rows on which the pinned trees differ, on your index.

        The columns are the label, each tree's prediction, and the variables that they use.
        Regression trees differ where they are over a quarter of a standard deviation apart.

        Returns
        -------
        DataFrame
            A row for each disagreement.
        """
        with self.acting():
            return self.find(PinsPanel).disagreements()
