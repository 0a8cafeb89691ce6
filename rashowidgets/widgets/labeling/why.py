"""Why a row was asked, and what its answer changed."""

import math
from collections.abc import Hashable
from typing import Any

from rashowidgets.active import ActiveLearner, Explanation, Refit
from rashowidgets.models import Model
from rashowidgets.plots.labeling import vote_chart
from rashowidgets.runtime.notices import name_some, percent
from rashowidgets.runtime.words import capitalized
from rashowidgets.trees import Tree
from rashowidgets.widgets.chart import ChartView
from rashowidgets.widgets.labeling.card import CardView
from rashowidgets.widgets.labeling.marks import vote_spans
from rashowidgets.widgets.layout import Panel, Text, set_visible
from rashowidgets.widgets.views.tree import TreeView

MOST_LEAVES = 20
_HIDDEN = "The vote stays hidden until you answer, so that it cannot sway you. Press V to see it."
_SPOT_CHECK = "A spot check never shows the vote: it would sway what measures the committee."
_TREE_WIDTH = 340


class WhyPanels:
    """The vote and the rival trees: on the last row answered, or on this one if the user asks."""

    def __init__(self, card: CardView) -> None:
        self._card, self._learner = card, card.learner
        self.votes, self.change = ChartView(name="votes", height=96), Text()
        self.words = Text().add_class("rw-lines")
        self.trees, self.others = TreeView(), Text().add_class("rw-lines")
        self.vote_panel = Panel("Why this row", self.votes, self.words, self.change, width=None)
        self.rival_panel = Panel("Rival rules", self.others, self.trees).add_class("rw-rules")

    def update(self, now: Refit) -> None:
        card, last = self._card, self._card.last
        showing = card.showing if card.reveal else None
        if showing is not None and showing.sheet:
            showing = None
        title = "Why this row" if showing is None else f"{card.name_of(showing.row)}, on the card"
        said = None
        # A row that is back on the card, because it was skipped, keeps its vote hidden.
        is_back = last and card.showing and card.showing.row == last.showing.row
        if showing is None and last is not None and not is_back:
            showing, said = last.showing, last.said
            title = f"{card.name_of(showing.row)}, {last.words}"
        change = now.note or (_change(self._learner, last.before, now) if last else "")
        if showing is None:
            is_grid = card.showing and card.showing.sheet
            hint = "The grid holds rows that the committee is surest of." if is_grid else _HIDDEN
            is_search = card.showing and card.showing.sheet and card.showing.sheet.words
            return self._show(title, hint if now.models and not is_search else "", change)
        committee = showing.committee if showing.committee.models or not card.reveal else now
        why = self._learner.explain(showing.row, by=committee)
        if why.held_out:  # Not after the answer either, which Undo could then bring into line.
            return self._show(title, _SPOT_CHECK, change)
        if showing is not (last and last.showing):
            row, classes = self._learner.frame.iloc[why.row], self._learner.classes
            spans = vote_spans(card.previews.of(why.row), why.marks, row, classes)
            card.marks = {"row": why.row, "spans": spans}
        self._show(title, "", change, why, said)

    def fail(self, problem: str) -> None:
        self.change.say("The views could not be updated. Labels are still saved.", problem)

    def _show(
        self, title: str, hint: str, change: str, why: Explanation | None = None, said: Any = None
    ) -> None:
        classes = self._learner.classes
        chart = vote_chart(why.votes, classes) if why and why.votes else None
        found = list(why.rivals.items()) if why else []
        rivals = {c: model for at, (c, model) in enumerate(found) if at < 2 or c == said}
        row = self._learner.features.frame.iloc[[why.row]] if why else None
        drawn = {c: m for c, m in rivals.items() if isinstance(m, Tree) and m.size <= MOST_LEAVES}
        others = [_in_words(c, model, row) for c, model in rivals.items()]
        if len(rivals) == 1:
            others.append("No rule that is simple enough to show takes another side.")
        self.vote_panel.heading.say(title, hint)
        self.change.say(hint=change)
        self.words.say(hint=_telling_words(why) if why else "")
        set_visible(self.words, bool(self.words.hint))
        self.votes.height = 50 + 17 * len(chart.marks if chart else ())
        self.votes.show(chart)
        set_visible(self.votes, chart is not None)
        titles = [f"Says “{label}”" for label in drawn]
        self.trees.show(
            list(drawn.values()), titles=titles, row=row, classes=classes, widest=_TREE_WIDTH
        )
        self.others.say(hint="\n".join(others))
        set_visible(self.others, bool(others))
        lack = "No simple rule to show." if why else hint or "They show with the vote."
        self.rival_panel.explain(f"{title}: the best for each side." if rivals else lack)


def _telling_words(why: Explanation) -> str:
    sides: dict[Any, dict[str, None]] = {}
    for mark in sorted(why.marks, key=lambda mark: -mark.strength):
        sides.setdefault(mark.label, {})[mark.word] = None
    return "\n".join(f"For “{c}”: {', '.join(list(words)[:4])}." for c, words in sides.items())


def _in_words(label: Any, model: Model, row: Any) -> str:
    if isinstance(model, Tree):
        rule = model.rules()[model.leaf_of(row)[0]]
        return f"• {capitalized(rule)}."
    return f"• A model on {name_some(model.variables) or 'no variable'} says “{label}”."


def _change(learner: ActiveLearner, before: Refit, now: Refit) -> str:
    """What the committee learned, in a sentence or two."""
    if not before.models:
        return f"The first committee has formed, of {now.size:,} models."
    if before.taught == now.taught:
        return "That answer is not trained on, so the committee is unchanged."
    facts, is_drawn = [], learner.committee.is_drawn
    if not math.isnan(changed := now.changed_since(before)):
        by_chance = f" (chance alone changes {percent(learner.chance(now))})" if is_drawn else ""
        facts.append(f"{percent(changed)} of the predictions changed{by_chance}")
    facts.append(f"disagreement {_went(before.disagreement.mean(), now.disagreement.mean())}")
    if abs(now.size - before.size) > 0.02 * before.size:
        facts.append(f"the committee went from {before.size:,} to {now.size:,} models")
    # Between two draws on the same labels, a variable can go from none of the rules to most.
    old, new = ({}, {}) if is_drawn else (_shares(before), _shares(now))
    name = max(old | new, key=lambda v: abs(new.get(v, 0) - old.get(v, 0)), default=None)
    if abs(new.get(name, 0) - old.get(name, 0)) >= 0.05:
        facts.append(f"{name} {_went(old.get(name, 0), new.get(name, 0))} of the rules")
    return f"Since that answer, {'; '.join(facts)}."


def _went(old: float, new: float) -> str:
    start, end = percent(old, 0), percent(new, 0)
    return f"stayed at {end}" if start == end else f"went from {start} to {end}"


def _shares(refit: Refit) -> dict[Hashable, float]:
    models = refit.readable
    return (
        {name: n / models.count for name, n in models.variable_counts().items()} if models else {}
    )
