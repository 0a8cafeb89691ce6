"""What the explorer of a SWAG search offers in Python."""

from typing import Any, Self

import numpy as np
import pandas as pd

from rashowidgets.models import ListedModelSet, ModelSet
from rashowidgets.plots.marks import Rule
from rashowidgets.runtime.notices import muted
from rashowidgets.runtime.words import number
from rashowidgets.swag import PermutationTest
from rashowidgets.swag.base import BaseSwag
from rashowidgets.widgets.explorer import SearchExplorer
from rashowidgets.widgets.panels import HeldOutPanel
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.swag.panels import ChancePanel

# Validation takes two to five times as long as the search. It runs unasked if that is hardly felt,
# and for a little longer on a short table, where the best of many models is luckiest.
CHEAP_SECONDS, WORTH_SECONDS, SHORT_ROWS = 0.4, 3.0, 2000


class _FromFinalSet(Selection):
    """Opens on a final set that no threshold gives. A higher one, or a brush, leaves it."""

    def __init__(self, search: BaseSwag) -> None:
        self._everything, self._threshold = search.candidates_, search.threshold_
        super().__init__(search.models_, max_error=search.threshold_)

    def narrow(self, models: ModelSet | None = None, **filters: Any) -> None:
        is_final = models is None and self.subset is None and self.models is self._start[0]
        is_higher = (filters.get("max_error") or -np.inf) > self._threshold
        if is_final and (is_higher or filters.get("min_error") is not None):
            models = self._everything
        super().narrow(models, **filters)


class SwagExplorer(SearchExplorer):
    """Every model that a SWAG search evaluated, opening on its final set.

    Parameters
    ----------
    search : SwagClassifier or SwagRegressor
        Fitted.
    test : tuple, optional
        Held-out ``(X, y)``, on which each selected model's error is shown, beside the full model's.

    Attributes
    ----------
    significance : PermutationTest or None
        The result of ``search.test``, once :meth:`test_significance` has finished.
    """

    search: BaseSwag

    def __init__(self, search: BaseSwag, test: tuple[Any, Any] | None = None) -> None:
        self.significance: PermutationTest | None = None
        link = Selection(search.candidates_, max_error=search.threshold_)
        if link.current.count != search.models_.count:
            link = _FromFinalSet(search)
        super().__init__(search, test, link)
        if test is not None:
            self.run(self._test_full_model, self._show_full_model, label="Testing the full model")
        is_short = len(link.models.origin.table) < SHORT_ROWS
        if search.fit_seconds_ <= (WORTH_SECONDS if is_short else CHEAP_SECONDS):
            self.validate()

    def test_errors(self, models: ModelSet) -> pd.Series:
        X, y = self.test or (None, None)
        frame = self.search.test_errors(X, y, full_model=False, models=models)
        return frame["test_error"].rename(frame.attrs["error_name"])

    def test_significance(self, n_permutations: int | None = None) -> Self:
        """Run ``search.test`` in the background, and show its null distributions.

        Parameters
        ----------
        n_permutations : int, optional
            How many times to search a shuffled target. By default, until the answer is clear.

        Returns
        -------
        SwagExplorer
            This explorer. ``wait().significance`` is the result.
        """

        def work() -> PermutationTest:
            with muted():  # The button has said what it costs.
                return self.search.test(n_permutations=n_permutations)

        self.run(
            work,
            self._show_significance,
            label="Shuffling the target",
            key="significance",
            apart=True,
        )
        return self

    def _show_significance(self, result: PermutationTest) -> None:
        self.significance = result
        self.find(ChancePanel).show(result)
        self.toolbar.configure("significance", hidden=True)
        self.tabs.current = "Against chance"
        self.remark("significance", f"Against chance: p = {number(result.p_value, '.2g')}.")

    def _test_full_model(self) -> float:
        full = ListedModelSet.from_models(self.link.models.origin, [self.search.full_model()])
        return float(self.test_errors(full).iloc[0])

    def _show_full_model(self, error: float) -> None:
        self.find(HeldOutPanel).overlay([Rule(error, label="All variables", color=6)])
