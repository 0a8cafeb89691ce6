"""A pool of risk scores, which can be narrowed by rule as well as by variable."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import chain
from typing import cast

import numpy as np
import pandas as pd

from rashowidgets.models import ListedModelSet
from rashowidgets.models.score import RiskScore
from rashowidgets.runtime.notices import name_some
from rashowidgets.table.schema import as_names


class ScoreSet(ListedModelSet):
    """Risk scores that fit about equally well, best first.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> scores = rw.RiskScoreClassifier(max_size=3).fit(*rw.datasets.load_boston()).models_
    >>> commonest, *_ = scores.rule_counts()
    >>> commonest in scores.filter(avoids_rules=[commonest]).points()
    False
    """

    def take(self, ranks: Iterable[int]) -> "ScoreSet":
        subset = super().take(ranks)
        return ScoreSet(self.origin, subset._frame, self._build, self._built)

    def rule_counts(self) -> dict[str, int]:
        """How many scores use each rule.

        Returns
        -------
        dict
            By the rule's text, commonest first.
        """
        return dict(Counter(chain.from_iterable(self._frame.get("rules", ()))).most_common())

    def points(self) -> pd.DataFrame:
        """The points of every score.

        Returns
        -------
        DataFrame
            Scores x rules, with the commonest rule first, and 0 where a score lacks a rule.
        """
        places = {rule: at for at, rule in enumerate(self.rule_counts())}
        points = np.zeros((self.count, len(places)), np.int64)
        for rank, score in enumerate(cast(Iterable[RiskScore], self)):
            points[rank, [places[rule.rule] for rule in score.rules]] = score.rule_points
        return pd.DataFrame(points, columns=list(places))

    def filter(
        self,
        uses: Iterable[Hashable] = (),
        avoids: Iterable[Hashable] = (),
        max_size: int | None = None,
        max_error: float | None = None,
        min_size: int | None = None,
        min_error: float | None = None,
        *,
        uses_rules: Iterable[str] = (),
        avoids_rules: Iterable[str] = (),
    ) -> "ScoreSet":
        """Keep the scores that meet every condition.

        Parameters
        ----------
        uses, avoids : list of names
            A score must have a rule on each variable of ``uses``, and none on those of ``avoids``.
        max_size, max_error, min_size, min_error : number, optional
            Inclusive bounds on the number of rules, and on the log loss.
        uses_rules, avoids_rules : list of str
            The same for single rules, written as in `rule_counts`.

        Returns
        -------
        ScoreSet
        """
        found = cast(
            ScoreSet, super().filter(uses, avoids, max_size, max_error, min_size, min_error)
        )
        required, banned = set(as_names(uses_rules)), set(as_names(avoids_rules))
        if not (required or banned):
            return found
        pool = cast(Iterable[RiskScore], self._built.values())
        known = {rule.rule for score in pool for rule in score.rules}
        if unknown := (required | banned) - known:
            raise ValueError(
                f"No score has the rule {name_some(unknown)}. Write it as in rule_counts(): "
                f"{name_some(sorted(known), 3)}."
            )
        sets = enumerate(found._frame["rules"])
        return found.take(at for at, own in sets if banned.isdisjoint(own) and required <= set(own))
