"""What the models of a set make of each variable."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rashowidgets.models import Model
from rashowidgets.multiplicity import AuditReport
from rashowidgets.multiplicity.variables.bootstrap import ImportanceDistribution
from rashowidgets.multiplicity.variables.dependence import Dependence
from rashowidgets.multiplicity.variables.importance import importances
from rashowidgets.plots.audit.clouds import dots, in_focus, scoped
from rashowidgets.plots.chart import Axis, Chart
from rashowidgets.plots.marks import Band, Bars, Line, Mark, Points, Ranges, Rule
from rashowidgets.plots.style import Color
from rashowidgets.runtime.notices import percent
from rashowidgets.runtime.words import amount, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_CURVES = 100


def used_variables(report: AuditReport) -> list[Hashable]:
    """Those that some model uses, the most important first."""
    return list(report.reliance.index[report.reliance["share"] > 0])


def _importance_axis(report: AuditReport, title: str) -> Axis:
    return Axis(title, percent=report.evidence.loss_name == "error rate")


def reliance_chart(report: AuditReport, most: int = 12) -> Chart:
    frame = report.reliance.loc[used_variables(report)[:most]]
    across = _importance_axis(report, f"Rise in {report.evidence.loss_name} when shuffled")
    frame = frame.assign(line=range(len(frame)))
    marks: list[Mark] = [Rule(0, horizontal=False, dashed=False)]
    every = "All rely on it" if report.listing.is_whole else "All measured rely on it"
    unclear = "On training rows" if report.evidence.is_training else "Within noise"
    kinds: list[tuple[str, str, Color]] = [
        ("all", every, "accent"),
        ("some", "Some do", 2),
        ("unclear", unclear, "muted"),
    ]
    for verdict, label, color in kinds:
        if len(own := frame[frame["relied_on"] == verdict]):
            tips = [_reliance_tip(name, row, across.percent) for name, row in own.iterrows()]
            look: dict[str, Any] = {"label": label, "color": color, "tips": tips, "ids": own.index}
            ends = own["low"], own["high"]
            marks.append(Ranges(own["reference"], own["line"], *ends, 6, horizontal=True, **look))
    return Chart(across, Axis(categories=list(frame.index)), marks, "Range of importance")


def usage_chart(report: AuditReport, most: int = 12) -> Chart:
    """What training rows can tell of the variables: how many models have each, with which sign."""
    frame = report.reliance.loc[used_variables(report)]
    frame = frame.sort_values("share", ascending=False, kind="stable")[:most]
    tips = ["\n".join([str(name), *_usage_lines(name, row)]) for name, row in frame.iterrows()]
    bars = Bars(frame["share"], np.arange(len(frame)), 0.6, True, tips=tips, ids=frame.index)
    across = Axis("Models that use the variable", (0, 1), percent=True)
    return Chart(across, Axis(categories=list(frame.index)), [bars], across.title)


def _reliance_tip(name: Hashable, row: pd.Series, is_share: bool) -> str:
    figures = row[["low", "high", "reference", "standard_error"]]
    low, high, own, noise = map(percent if is_share else amount, figures)
    extent = f"From {low} to {high}; the main model {own}", f"Standard error up to {noise}"
    return "\n".join([str(name), *extent, *_usage_lines(name, row)])


def _usage_lines(name: Hashable, row: pd.Series) -> list[str]:
    lines = [f"In {percent(row['share'])} of the models"]
    if not pd.isna(row["sign_holds"]):
        term = "" if row["term"] == name else f" of {row['term']}"
        extent = f"{number(row['coefficient_low'])} to {number(row['coefficient_high'])}"
        lines.append(
            f"Coefficient{term} {extent}: its sign {'holds' if row['sign_holds'] else 'flips'}"
        )
    return lines


def reliance(report: AuditReport, most: int = 12, ax: Axes | None = None) -> Axes:
    """Each variable's lowest and highest importance over the set, with the reference's as a dot.

    Parameters
    ----------
    report : AuditReport
        The result of ``rw.audit``.
    most : int
        How many variables to show.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return scoped(reliance_chart(report, most), report, ax)


def substitutes(report: AuditReport) -> list[Hashable]:
    """The two important variables whose importances trade off the most."""
    names = used_variables(report)[:12]
    if len(names) < 2 or len(report.listing) < 2:
        return [*names, *names, *report.models.schema.names[:1] * 2][:2]
    covariance = np.cov(_importances(report, report.listing.members, names), rowvar=False)
    first, second = np.triu_indices(len(names), k=1)
    pair = covariance[first, second].argmin()
    return [names[first[pair]], names[second[pair]]]


def _importances(report: AuditReport, models: list[Model], names: list[Hashable]) -> np.ndarray:
    return importances(report.evidence, models).dense(report.models.schema.columns(names))


def cloud_chart(
    report: AuditReport, a: Hashable, b: Hashable, chosen: Model | None = None
) -> Chart:
    members = report.listing.members
    across, up = (_importance_axis(report, f"Importance of {name}") for name in (a, b))
    xs, ys = _importances(report, members, [a, b]).T
    marks = [dots(members, xs, ys, (across, up))]
    for model, label, color in in_focus(report, chosen):
        x, y = _importances(report, [model], [a, b])[0]
        marks.append(Points.ring(x, y, label, color))
    return Chart(across, up, marks)


def importance_cloud(
    report: AuditReport, a: Hashable = None, b: Hashable = None, ax: Axes | None = None
) -> Axes:
    """Each model's importance of two variables; by default the two that trade off the most.

    Parameters
    ----------
    report : AuditReport
        The result of ``rw.audit``.
    a : column name, optional
        The variable across.
    b : column name, optional
        The variable up.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    others = [name for name in substitutes(report) if name not in (a, b)] * 2
    a, b = (others.pop(0) if name is None else name for name in (a, b))
    return scoped(cloud_chart(report, a, b), report, ax)


def dependence_chart(
    report: AuditReport, variable: Hashable, label: Any = None, chosen: Model | None = None
) -> Chart:
    found, classes = report.trace(variable, label), report.evidence.classes
    up = Axis("Mean prediction")
    if classes is not None:
        watched = classes[report.watched_class(label)]
        title = f"Rows predicted {watched}" if found.of_decisions else f"Mean P({watched})"
        up = Axis(title, percent=True)
    has_curve = ~np.isnan(found.curves[:, 0])
    found = found._replace(curves=found.curves[has_curve], uses=found.uses[has_curve])
    focus = [
        (report.trace(variable, label, of=model).curves[0], name, tint)
        for model, name, tint in in_focus(report, chosen)
    ]
    focus = [entry for entry in focus if not np.isnan(entry[0][0])]
    if found.variable.is_categorical:
        return _category_chart(found, up, focus)
    grid, across = found.grid, Axis(str(variable))
    if found.variable.kind != "numeric":
        across.categories = [found.variable.format(value) for value in grid]
        grid = np.arange(len(grid), dtype=float)
    curves = found.curves
    marks: list[Mark] = []
    if len(curves) > MAX_CURVES:
        marks.append(Band(grid, curves.min(axis=0), curves.max(axis=0), opacity=0.1))
    drawn = np.zeros(len(curves), bool)
    drawn[np.linspace(0, len(curves) - 1, MAX_CURVES).astype(np.int64)] = True
    for some, color in [(drawn & ~found.uses, "muted"), (drawn & found.uses, "accent")]:
        opacity = 0.7 if len(curves) <= 20 else 0.3
        marks.append(Line.several(grid, curves[some], color=color, opacity=opacity))
    marks += [Line(grid, own, label=name, color=tint) for own, name, tint in focus]
    return Chart(across, up, marks)


def _category_chart(
    found: Dependence, across: Axis, focus: list[tuple[np.ndarray, str, Color]]
) -> Chart:
    """Categories have no order for a line to follow, so each gets a row, the highest first."""
    order = np.argsort(-found.curves.mean(axis=0), kind="stable")
    names, lines = [found.variable.format(at) for at in found.grid[order]], range(len(order))
    low, middle, high = np.quantile(found.curves[:, order], [0, 0.5, 1], axis=0)
    text = percent if across.percent else amount
    tips = [
        f"{name}\nFrom {text(a)} to {text(b)}" for name, a, b in zip(names, low, high, strict=True)
    ]
    marks: list[Mark] = [
        Ranges(middle, lines, low, high, 6, horizontal=True, label="Median", tips=tips)
    ]
    marks += [Points.ring(own[order], lines, name, tint) for own, name, tint in focus]
    description = f"{across.title} by {found.variable.name}"
    return Chart(across, Axis(categories=names), marks, description)


def partial_dependence(
    report: AuditReport, variable: Hashable, label: Any = None, ax: Axes | None = None
) -> Axes:
    """The partial dependence of up to 100 models, over a band that holds every listed model's.

    A categorical variable gets a row for each category, with the range over the models.

    Parameters
    ----------
    report : AuditReport
        The result of ``rw.audit``.
    variable : column name
        The variable to vary.
    label : class, optional
        The class whose probability is drawn.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    return scoped(dependence_chart(report, variable, label), report, ax)


def importance_distribution(
    distribution: ImportanceDistribution, most: int = 12, ax: Axes | None = None
) -> Axes:
    """Each variable's median importance over resamples and models, with 50% and 90% intervals.

    Parameters
    ----------
    distribution : ImportanceDistribution
        The result of ``report.importance_distribution``.
    most : int
        How many variables to show.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    frame = distribution.summary[:most]
    middle, lines = frame["median"], range(len(frame))
    marks = [
        Rule(0, horizontal=False, dashed=False),
        Ranges(middle, lines, frame["q05"], frame["q95"], 2, horizontal=True),
        Ranges(middle, lines, frame["q25"], frame["q75"], 7, horizontal=True),
    ]
    loss = distribution.loss_name
    across = Axis(f"Rise in {loss} when shuffled (50% and 90%)", percent=loss == "error rate")
    return Chart(across, Axis(categories=list(frame.index)), marks).draw(ax)
