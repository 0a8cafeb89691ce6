import pytest

import rashowidgets as rw
from rashowidgets.widgets.scores.card import ScoreCardView
from rashowidgets.widgets.scores.matrix import MOST_SHOWN, ScoreMatrixPanel


@pytest.fixture
def explorer():
    X, y = rw.datasets.load_boston()
    search = rw.RiskScoreClassifier(3, max_models=40).fit(X[::2], y[::2])
    app = rw.explore(search, test=(X[1::2], y[1::2])).wait()
    yield app
    app.close()


def column(view, at):
    rules = (rule for variable in view.page["variables"] for rule in variable["rules"])
    return {rule["text"]: rule["points"][at] for rule in rules if rule["points"][at]}


def points(score):
    return score.points.set_index("rule")["points"].to_dict()


def test_the_matrix_and_the_card_follow_the_selection(explorer):
    panel, card = explorer.find(ScoreMatrixPanel), explorer.find(ScoreCardView)
    view, pool = panel.view, explorer.selection
    assert [column(view, at) for at in range(3)] == [points(score) for score in pool[:3]]

    explorer.model = pool[-1]
    assert view.chosen == view.page["scores"][MOST_SHOWN]["rank"] == pool.count - 1
    assert {rule["text"]: rule["points"] for rule in card.card["rules"]} == points(pool[-1])
    assert sum(int(risk["rows"]) for risk in card.card["risks"]) == len(explorer.test[1])

    rule = view.page["variables"][0]["rules"][0]["text"]
    view.act("narrow", role="avoids", variable=0, rule=0)
    assert list(explorer.selection) == [score for score in pool if rule not in points(score)]
    panel.toggle_rule(rule, "uses")
    assert list(explorer.selection) == [score for score in pool if rule in points(score)]
    assert explorer.figure().axes

    explorer.filter(max_size=0)
    assert (card.card, view.page["variables"]) == (None, [])
