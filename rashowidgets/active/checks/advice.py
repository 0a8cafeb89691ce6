"""Whether it is time to stop labeling, and if not, what to do next."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rashowidgets.active.checks.accuracy import Accuracy, describe_interval
from rashowidgets.active.checks.recall import Recall
from rashowidgets.runtime.notices import percent, plural

WIDEST = 0.2
FEWEST_CHECKS_OF_A_CLASS = 5
LOWEST_RECALL = 0.5


@dataclass(frozen=True)
class Advice:
    """Whether to stop labeling.

    Attributes
    ----------
    stop : bool or None
        None while the advice waits for spot checks.
    text : str
        The advice, and what to do next.
    checks_needed : int
        About how many more spot checks it waits for. `request_checks` can supply that many.
    """

    stop: bool | None
    text: str
    checks_needed: int = 0

    def __str__(self) -> str:
        return self.text


def advise(
    accuracy: Accuracy,
    by_class: pd.DataFrame,
    n_open: int,
    n_left: int,
    recent_change: Callable[[], tuple[float, int]],
) -> Advice:
    """Stop once accuracy is known, every class is found, and the latest labels change little.

    ``n_left`` rows lack a label, of which ``n_open`` were not skipped. ``recent_change`` gives
    the share of predictions that they changed, and how many they are.
    """
    if accuracy.width > WIDEST:
        what = f"accuracy is known to within {100 * WIDEST:.0f} points"
        return _wait(what, _checks_to_narrow(accuracy), n_open, n_left)
    if missed := _missed_class(by_class):
        return Advice(False, f"Keep going: {missed}")
    rarest = by_class.iloc[int(by_class["n_checks"].argmin())]
    if (lacking := FEWEST_CHECKS_OF_A_CLASS - rarest["n_checks"]) > 0:
        share = (rarest["n_checks"] + rarest["predicted"] * 50) / (accuracy.n_checks + 50)
        what = f"{FEWEST_CHECKS_OF_A_CLASS} spot checks have shown the class “{rarest.name}”"
        return _wait(what, math.ceil(lacking / share), n_open, n_left)
    changed, n_recent = recent_change()
    if np.isnan(changed):
        return Advice(False, "Keep going: there are too few labels to tell if predictions settled.")
    facts = f"the last {n_recent} labels changed {percent(changed)} of the predictions"
    if changed > accuracy.width / 4:
        return Advice(False, f"Keep going: {facts}. Accuracy is {accuracy}.")
    worst = by_class.iloc[int(by_class["recall"].argmin())]
    recall = f"{percent(worst['recall'], 0)} ({describe_interval(worst['low'], worst['high'])})"
    return Advice(
        True,
        f"You can stop if this accuracy will do: {accuracy}. The lowest recall is {recall}, for"
        f" “{worst.name}”, and {facts}.",
    )


def advise_search(recall: Recall, target: float) -> Advice:
    if recall.n_found and recall.low >= target:
        return Advice(True, f"You can stop: the recall of {percent(target)} is reached. {recall}.")
    if not recall.n_found:
        return Advice(False, "Keep going: nothing is found yet. A search may give a first example.")
    return Advice(False, f"Keep going until the recall is at least {percent(target)}. {recall}.")


def _missed_class(by_class: pd.DataFrame) -> str:
    for label, of in by_class.sort_values(["n_labels", "predicted"]).iterrows():
        look = "If you know such rows, search for them and label them."
        if not of["n_labels"]:
            return f"no row is “{label}” yet. {look} If there are none, remove the class."
        if not of["predicted"]:
            return f"“{label}” is never predicted. {look} Or merge it with another class."
        if of["n_checks"] >= FEWEST_CHECKS_OF_A_CLASS and of["recall"] < LOWEST_RECALL:
            return (
                f"the committee finds only {of['n_right']:.0f} of the {of['n_checks']:.0f} spot"
                f" checks that are “{label}”. If more labels do not help, label the rest yourself."
            )
    return ""


def _checks_to_narrow(accuracy: Accuracy) -> int:
    share = (accuracy.n_right + 1) / (accuracy.n_checks + 2)

    def is_narrow(total: int) -> bool:
        return Accuracy.of(round(share * total), total).width <= WIDEST

    total = bisect_left(range(1000), True, key=is_narrow)
    return max(total - accuracy.n_checks, accuracy.n_unanswered, 1)


def _wait(what: str, needed: int, n_open: int, n_left: int) -> Advice:
    if needed < n_open:
        remedy = f"Ask for spot checks: it takes about {needed:,} more."
        return Advice(None, f"No advice until {what}. {remedy}", needed)
    return Advice(
        False,
        f"Label the {plural(n_left, 'row')} left: that is no more work than going on until {what}.",
    )
