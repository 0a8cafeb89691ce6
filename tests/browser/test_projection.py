import pytest
from playwright.sync_api import expect

SETUP = """
import numpy as np, pandas as pd, rashowidgets as rw
if "diabetes_projection" not in globals():
    diabetes_projection = rw.ProjectionRegressor().fit(*rw.datasets.load_diabetes())
explorer = rw.explore(diabetes_projection)
explorer
"""

WIDE = """
import numpy as np, pandas as pd, rashowidgets as rw
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(60, 500))).add_prefix("gene ")
X = X.rename(columns={"gene 0": "<b>x</b>"})
y = 3 * X.iloc[:, 0] + rng.normal(size=60)
explorer = rw.explore(rw.ProjectionRegressor(max_iterations=100, n_draws=200).fit(X, y))
explorer
"""


@pytest.fixture
def app(lab, request):
    lab.run(getattr(request, "param", SETUP))
    lab.settle()
    yield lab.app
    lab.run("explorer.close()")


def panel(app, title):
    return app.locator(".rw-panel").filter(has_text=title).last


def turn(app, name):
    app.get_by_role("tab", name=name).click()


def tag(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_editing_with_the_pointer(lab, app):
    panel(app, "Performance by size").locator("circle[r='3.5']").nth(3).click(force=True)
    lab.until("explorer.variables == ('bmi', 'ltg', 'map', 'hdl', 'sex')")
    app.get_by_label("A click").select_option(label="swaps")
    turn(app, "Lookalikes")
    tag(panel(app, "Variables that predict alike"), "hdl").click()
    expect(app.get_by_text("put it in place of hdl")).to_be_visible()
    tag(panel(app, "The same as a map"), "tch").click()
    turn(app, "Checks")
    expect(tag(panel(app, "Variables in pairs"), "tch")).to_be_visible()
    turn(app, "Your model")
    expect(app.get_by_text("Edits made by eye are not validated")).to_be_visible()
    expect(app.locator("[data-tag=tch][aria-pressed=true]")).to_have_count(6)
    expect(app.locator(".rw-before")).to_have_count(4)
    assert lab.ask("explorer.model.variables") == ("bmi", "ltg", "map", "tch", "sex")
    assert lab.accessibility_findings() == []

    app.get_by_role("button", name="Undo").click()
    expect(app.locator("[data-tag=hdl][aria-pressed=true]")).to_have_count(6)
    turn(app, "Search")
    stand_ins = panel(app, "Stand-ins")
    expect(stand_ins.get_by_role("cell", name="tch")).to_be_visible()
    stand_ins.get_by_role("cell", name="age").click()
    lab.until("'age' in explorer.variables and len(explorer.variables) == 5")


def test_editing_with_the_keyboard(lab, app):
    heatmap = panel(app, "What the folds chose")
    tag(heatmap, "bmi").focus()
    for key in ("ArrowDown", "Enter"):
        lab.page.keyboard.press(key)
    expect(tag(heatmap, "ltg")).to_have_attribute("aria-pressed", "false")
    expect(tag(heatmap, "ltg")).to_be_focused()
    for key in ("x", "End", "Space"):
        lab.page.keyboard.press(key)
    lab.until("explorer.variables == ('bmi', 'map', 'hdl', 'sex', 'tc', 'ldl')")


@pytest.mark.parametrize("app", [WIDE], indirect=True, ids=["wide"])
def test_finding_and_pinning_among_500_variables(lab, app):
    chips = app.locator(".rw-variables")
    expect(tag(chips, "<b>x</b>")).to_have_text("<b>x</b>")
    expect(chips).to_contain_text("484 of 500 variables are folded")
    app.get_by_label("A click").select_option(label="pins in view")
    chips.get_by_role("searchbox").fill("gene 499")
    tag(chips, "gene 499").click()
    chips.get_by_role("searchbox").fill("no such gene")
    expect(chips).to_contain_text("No name matches")
    turn(app, "Lookalikes")
    expect(tag(panel(app, "Variables that predict alike"), "gene 499")).to_be_visible()
    assert lab.ask("explorer.pinned") == ("gene 499",)
