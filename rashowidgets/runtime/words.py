"""The one word that pages use for each thing, what it means, and how they write values.

Views look their labels up here, so a word of the glossary is explained on hover wherever it stands.
"""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

GLOSSARY = {
    # Which models
    "tried": "Every model that the search fitted and scored.",
    "best of each size": "The models that the search kept at each size, and grew into larger ones.",
    "matching": "The models that pass the error limit and your filters. Every view is of these.",
    "chosen": "The one model that is shown in detail. Click a dot or a row to choose another.",
    "error limit": "Models with a larger error are filtered out.",
    "tolerance": "How much worse than the best a model may be, and still count as good.",
    "stand-in": "A variable that can take another's place and leave the model about as good.",
    # What they are compared with
    "main model": "The model that the others are compared with: the best, unless you gave one.",
    "full model": "The model on all the variables, whose predictions the small ones imitate.",
    "benchmark": "The model that you gave the search to measure the others against.",
    "rival": "The good model that contradicts this one the most.",
    "using no variable": "The error of predicting the same for every row.",
    # How good they are
    "cross-validated": "Measured on each part of the rows, after fitting on the rest. The search "
    "picked its models by it, so it flatters them.",
    "validated": "Measured on rows that the search had not seen, so it is what to expect.",
    "test rows": "Rows that were kept from the search, to measure its models on.",
    "brier score": "The mean squared gap between predicted chances and outcomes. 0 is perfect.",
    "log loss": "How surprised a model is by what happened, on average. Lower is better, and for a "
    "quantity it can be negative.",
    "aic": "Misfit plus a penalty for each variable. Lower is better, and it can be negative.",
    "bic": "Misfit plus a larger penalty than AIC's. Lower is better, and it can be negative.",
    "elpd": "The log of the chance that a model gives to unseen rows. Higher is better, and a gap "
    "below 4 is small.",
    "fit lost": "The share of what the full model explains that this model does not.",
    "objective": "A tree's error plus a penalty for each leaf. Trees are ranked by it.",
    "standard error": "How much a figure would typically change on other rows of the same kind.",
    # Where they differ
    "ambiguity": "The share of rows on which some good model contradicts the main model.",
    "discrepancy": "The largest share of rows on which one good model contradicts the main model.",
    "distinct answers": "Models that predict the same for every row are counted once.",
    "effect on the": "How far this row's value moves the prediction, against other rows' values.",
    "calibration": "Whether predicted risks come true: of rows given 20%, one in five should.",
    "roc curve": "The positive rows that are found against the others flagged, at every cutoff.",
    "auc": "The chance that a positive row ranks above a negative one. Guessing gets 0.5.",
    "recall": "The share of the positive rows, or of a class's rows, that are found.",
    "precision": "The share of the flagged rows that are positive.",
    "average precision": "Precision, averaged over all levels of recall. Higher is better.",
    "net benefit": "Positive rows found, less false alarms weighed by the cutoff's odds, per row. "
    "The dashed lines are flagging everyone and no one.",
    "impact ratio": "How often a group gets the wanted decision, as a share of how often the most "
    "favored group does. Under 0.8 is a common sign of adverse impact.",
    "importance": "How much a model's error grows when the variable is shuffled.",
    "partial dependence": "The mean prediction if every row had this value of the variable.",
    # Labeling
    "committee": "Many models that all fit your labels well. They vote on each row.",
    "spot check": "A row drawn at random and never learned from, which measures the committee.",
    "rival rule": "Simple rules that fit your labels, and yet give this row different classes.",
    "second look": "Earlier answers that nearly all models contradict, and so may be slips.",
    "the pool": "All rows of the table. Rows that are alike lie close together on the map.",
}

_TERM = re.compile(
    rf"\b({'|'.join(map(re.escape, sorted(GLOSSARY, key=len, reverse=True)))})s?\b", re.IGNORECASE
)
_PLAIN_RANGE = 1e-9, 1e15  # past these, the zeros would be harder to read than an exponent


def terms(text: str) -> dict[str, str]:
    """The words of the glossary in a text, as they are spelled there, with their meanings.

    Examples
    --------
    >>> list(terms("Ambiguity by tolerance"))
    ['Ambiguity', 'tolerance']
    """
    return {found[0]: GLOSSARY.get(found[1].lower(), "") for found in _TERM.finditer(text)}


def meaning(label: str) -> str:
    """What to show on hovering over a label: the meaning of its first word of the glossary."""
    return next(iter(terms(label).values()), "")


def number(value: Any, spec: str = ".3g") -> str:
    """Like ``format``, but a ``g`` spec gives no exponent.

    Examples
    --------
    >>> number(2612.4), number(0.0000261), number(-0.12345, "+.2g"), number(0.5, ".0%")
    ('2,612', '0.0000261', '-0.12', '50%')
    """
    text = format(value, spec)
    if not spec.endswith("g") or "e" not in text:
        return text
    if not _PLAIN_RANGE[0] <= abs(value) < _PLAIN_RANGE[1]:
        return text
    is_signed = spec.startswith("+")
    if abs(value) >= 1:
        return format(value, "+" * is_signed + ",.0f")
    return np.format_float_positional(float(text), sign=is_signed)


def amount(value: float) -> str:
    """Three digits, or all the whole ones.

    Examples
    --------
    >>> amount(0.12345), amount(12345.6), amount(0.0000261)
    ('0.123', '12,346', '0.0000261')
    """
    return number(value, ",.0f" if 999.5 <= abs(value) < _PLAIN_RANGE[1] else ".3g")


def capitalized(text: str) -> str:
    """Unlike ``str.capitalize``, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def list_some(texts: Sequence[object], most: int) -> str:
    """Like `name_some`, without the quotes.

    Examples
    --------
    >>> list_some(["a", "b", "c", "d"], 2)
    'a, b and 2 more'
    """
    shown = ", ".join(map(str, texts[:most]))
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown


def value_text(value: Any, missing: str = "missing") -> str:
    """Any one cell of a user's table.

    Examples
    --------
    >>> [value_text(cell) for cell in (pd.NaT, pd.Timestamp("2024-03-01"), True, 2612.4)]
    ['missing', '2024-03-01', 'yes', '2,612']
    """
    if pd.isna(value) is True:
        return missing
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, datetime.datetime | np.datetime64):
        moment = pd.Timestamp(value)
        clock = f" {moment:%H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")
        return f"{moment.date()}{clock}"
    if isinstance(value, float | np.floating):
        return amount(float(value))
    return str(value)
