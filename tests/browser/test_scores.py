"""A pool of risk scores, from avoiding a rule to printing the card."""

from playwright.sync_api import expect

OPEN = """
import rashowidgets as rw
X, y = rw.datasets.load_boston()
app = rw.explore(rw.RiskScoreClassifier(3, max_models=40).fit(X, y))
app
"""


def test_avoid_a_rule_then_tick_and_print_the_card(lab):
    lab.run(OPEN)
    matrix, card = lab.app.locator(".rw-scores"), lab.app.locator(".rw-scorecard:visible")
    rule = lab.ask("app.model.rules[0].rule")
    matrix.get_by_role("button", name=f"Only scores without {rule}", exact=True).click()
    lab.until(f"app.filters == {{'avoids_rules': ({rule!r},)}}")
    expect(card.get_by_label(rule, exact=True)).to_have_count(0)

    matrix.get_by_role("columnheader", name="2", exact=True).click()
    lab.page.keyboard.press("ArrowRight")
    lab.until("app.model is app.selection[2]")
    rules = lab.ask("app.model.points['rule'].tolist()")
    expect(card.locator("label")).to_have_text(rules)
    holding = lab.ask("[bool(r.answers(X[r.variable][0])) for r in app.model.rules]")
    for box, holds in zip(card.get_by_role("checkbox").all(), holding, strict=True):
        box.check()
        box.set_checked(holds)
    total = lab.ask("int(app.model.totals(X)[0])")
    expect(card.locator("output")).to_have_text(str(total).replace("-", "\N{MINUS SIGN}"))
    chance = lab.ask("round(100 * float(app.model.predict_proba(X)[0, 1]))")
    expect(card.locator(".rw-result")).to_contain_text(f"{min(max(chance, 1), 99)}%")
    assert lab.accessibility_findings() == []

    card.get_by_role("button", name="Print").click()
    sheet = lab.page.frame_locator("iframe.rw-printing")
    expect(sheet.locator("label")).to_have_text(rules)
    expect(sheet.locator("input:checked")).to_have_count(0)
    lab.run("app.close()")
