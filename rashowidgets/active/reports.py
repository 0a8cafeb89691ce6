"""What the learner can tell: why a row is asked, and frames of what has happened."""

import operator
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rashowidgets.active.checks.accuracy import Accuracy, Checked
from rashowidgets.active.checks.calibration import Calibration
from rashowidgets.active.committees.word_rules import Mark, TextCommitteeSet
from rashowidgets.active.querying.pool import Pool, Refit
from rashowidgets.active.store.labels import DISCARDED, LabelStore
from rashowidgets.active.store.records import SETTLED, Event, Label
from rashowidgets.models import Model
from rashowidgets.table.target import sorted_classes

STATUSES = ("open", "labeled", "skipped", "discarded")
PROGRESS = ("n_labels", "size", "disagreement", "changed", "accuracy", "low", "high", "n_checks")
ADDED_COLUMNS = (
    "label", "label_source", "label_disputed", "prediction", "prediction_votes",
    "prediction_probability", "prediction_accuracy",
)  # fmt: skip
_RIVALS_AMONG = 300
REASONS = {
    "disagreement": "The committee disagrees on this row.",
    "likely": "This row is among the likeliest to be what you are looking for.",
    "batch": "This row was answered together with rows like it.",
    "varied": "This row is unlike those seen so far.",
    "random": "This row was drawn at random.",
    "spot check": "A spot check: drawn at random, and never trained on.",
    "skipped before": "This row was skipped, and no others are left.",
    "second opinion": "A second opinion: someone else's label stays hidden.",
    "picked": "This row was picked.",
    "settled": "This row's label was settled.",
    "given": "This row came with a label.",
}


@dataclass(frozen=True)
class Explanation:
    """Why a row is asked.

    Attributes
    ----------
    reason : str
        "disagreement", "likely", "varied", "random", "spot check", "skipped before",
        "second opinion", "picked", "batch", "settled" or "given".
    text : str
        The same in a sentence or two, which gives no vote away.
    votes : dict
        The share of the committee for every class; empty without a committee, and for a spot
        check that has no answer yet.
    rivals : dict
        For each class that a readable member predicts, most votes first, the best such member.
    marks : list of Mark
        The words of the row that most divide the two leading classes, in reading order.
    """

    row: int
    reason: str
    text: str
    held_out: bool
    votes: dict[Label, float]
    rivals: dict[Label, Model]
    marks: list[Mark] = field(default_factory=list)


def explain(
    row: int,
    reason: str,
    held_out: bool,
    is_open: bool,
    classes: list[Label],
    pool: Pool,
    refit: Refit,
) -> Explanation:
    text = REASONS.get(reason, reason)
    if held_out and reason != "spot check":
        text += " It is reserved for spot checks, so it is never trained on."
    if not refit.models or (held_out and is_open):  # A suggestion would sway the very measurement.
        return Explanation(row, reason, f"{text} {refit.note}".strip(), held_out, {}, {})
    models, rows = refit.models, pool.rows(np.array([row]))
    in_order = models.votes(rows).iloc[0]
    ranks = np.argsort(-in_order.to_numpy(), kind="stable").tolist()
    shares, marks, rivals = in_order.iloc[ranks], [], {}
    if isinstance(models, TextCommitteeSet):
        readable, marks = models.rivals(rows), models.marks(rows, (ranks[0], ranks[1]))
    else:
        readable = refit.readable
    if readable:
        best = readable[:_RIVALS_AMONG]
        predicted = best.predictions(rows)[:, 0].tolist()
        rivals = {c: best[predicted.index(c)] for c in shares.index.tolist() if c in predicted}
    votes = dict.fromkeys(classes, 0.0) | shares.to_dict()
    return Explanation(row, reason, text, held_out, votes, rivals, marks)


def labels(known: dict[int, Label], index: pd.Index) -> pd.Series:
    """Objects, so that each label keeps its type and comparing with a gap gives False."""
    values = np.full(len(index), None, dtype=object)
    values[list(known)] = np.array(list(known.values()), dtype=object)
    return pd.Series(values, index=index, dtype=object, name="label")


def winners(votes: pd.DataFrame) -> np.ndarray:
    """A tie goes to the first class in sorted order, as in a `ModelSet`."""
    classes = sorted_classes(votes.columns.tolist())
    return classes[votes.reindex(columns=classes).to_numpy().argmax(axis=1)]


def added_columns(
    store: LabelStore,
    columns: pd.Index,
    votes: pd.DataFrame | None,
    accuracy: Accuracy,
    calibration: Calibration | None,
) -> pd.DataFrame:
    """What an export adds to a table with these ``columns``, by position."""
    known = labels(store.labels(), positions := pd.RangeIndex(len(store.status)))
    rest = "unlabeled" if votes is None else "predicted"
    source = np.select([known.notna(), store.status == DISCARDED], ["labeled", "discarded"], rest)
    added = {"label": known, "label_source": source}
    if (rows := disputed(store)) or len(set(store.people.values())) > 1:
        added["label_disputed"] = positions.isin(rows)
    if votes is not None and calibration is not None:
        is_predicted, gap = source == "predicted", np.array(None)
        predicted = np.where(is_predicted, winners(votes).astype(object), gap)
        added["prediction"] = pd.Series(predicted, dtype=object)
        added["prediction_votes"] = np.where(is_predicted, votes.max(axis=1).round(4), np.nan)
        chances = calibration.probability(votes.to_numpy())
        added["prediction_probability"] = np.where(is_predicted, chances.round(3), np.nan)
        told = f"no better than guessing; {accuracy}" if calibration.is_guessing else str(accuracy)
        added["prediction_accuracy"] = np.where(is_predicted, np.array(told, object), gap)
    prefix = ""
    while any(prefix + name in columns for name in added):
        prefix += "new_"
    return pd.DataFrame(added).add_prefix(prefix)


def by_class(store: LabelStore, refit: Refit, checked: Checked) -> pd.DataFrame:
    frame, n_labels = checked.by_class(store.classes), Counter(store.labels().values())
    frame.insert(0, "n_labels", [n_labels[label] for label in store.classes])
    shares = {}
    if refit.models:
        wins = np.bincount(refit.votes.argmax(axis=1), minlength=len(refit.classes))
        shares = dict(zip(refit.classes, wins / len(refit.votes), strict=True))
    return frame.assign(predicted=[shares.get(label, 0.0) for label in store.classes])


def second_look(store: LabelStore, refit: Refit, calibration: Calibration | None) -> pd.DataFrame:
    """Spot checks are never listed: correcting only those that it misses would flatter it."""
    records = []
    for row, votes in calibration.contradicted() if calibration else []:
        event = store.verdicts.get(row)
        if event and event.label == refit.taught.get(row) and event.reason != SETTLED:
            records.append((row, event.label, refit.classes[votes.argmax()], votes.max()))
    frame = pd.DataFrame(records, columns=["row", "label", "suggested", "votes"], dtype=object)
    return frame.astype({"row": int, "votes": float})


def history(store: LabelStore) -> pd.DataFrame:
    answers = [event for event in store.history.events if event.row is not None]
    frame = _events_frame(store, answers)
    frame.insert(6, "held_out", np.array([event.held_out for event in answers], dtype=bool))
    frame.insert(7, "undone", np.array(list(map(store.history.is_undone, answers)), dtype=bool))
    return frame


def disagreements(store: LabelStore) -> pd.DataFrame:
    return _events_frame(store, [e for row in disputed(store) for e in store.history.opinions(row)])


def disputed(store: LabelStore) -> list[int]:
    return sorted(filter(store.history.is_disputed, store.verdicts))


def progress(store: LabelStore, latest: dict[str, Any]) -> pd.DataFrame:
    """Each answer records the state of the committee that it was given to."""
    states = [event.details["state"] for event in store.history.events if "state" in event.details]
    frame = pd.DataFrame([*states, latest], columns=list(PROGRESS), dtype=float)
    frame = frame.dropna(subset="n_labels").drop_duplicates("n_labels", keep="last")
    frame = frame[~(frame["n_labels"] > latest.get("n_labels", np.inf))]
    return frame.sort_values("n_labels", ignore_index=True).astype(
        {"n_labels": int, "n_checks": int}
    )


def _events_frame(store: LabelStore, events: list[Event]) -> pd.DataFrame:
    rows = [store.history.row_of[event.uid] for event in events]
    verdicts = map(store.history.verdict, rows)
    return pd.DataFrame(
        {
            "row": pd.array([row if isinstance(row, int) else None for row in rows], dtype="Int64"),
            "action": [event.action for event in events],
            "label": pd.Series([event.label for event in events], dtype=object),
            "who": [store.person(event) for event in events],
            "time": pd.to_datetime([event.time for event in events], utc=True, format="ISO8601"),
            "reason": [event.reason for event in events],
            "current": np.array(list(map(operator.is_, verdicts, events)), dtype=bool),
        }
    )
