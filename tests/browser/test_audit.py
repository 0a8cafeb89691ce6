"""The audit's apps, driven in JupyterLab."""

import pytest
from playwright.sync_api import expect

from tests.browser.harness import PATIENCE, Tab

expect.set_options(timeout=PATIENCE * 1000 / 4)

SETUP = """
import rashowidgets as rw
loans, status = rw.datasets.load_credit()
loans = loans.rename(columns={"Seniority": "<img src=x> $S$"})
past, new = (loans[:600], status[:600]), (loans[600:1000], status[600:1000])
scorers = rw.SwagClassifier(max_size=3, alpha=0.5, cv=3).fit(*past).library_
"""


@pytest.fixture(scope="module", autouse=True)
def _models(shared_lab):
    shared_lab.run(SETUP)


def panel(lab, title):
    return lab.app.locator(".rw-titled", has=lab.page.locator(".rw-title", has_text=title)).last


def turn(app, name):
    app.get_by_role("tab", name=name).last.click()


def test_a_report_answers_the_keyboard_and_the_mouse(lab, browser, tmp_path):
    lab.run("app = rw.explore(rw.audit(scorers, *new, sensitive='Records')); app")
    lab.settle()
    headline = lab.app.locator(".rw-headline")
    expect(headline).to_contain_text(f"the {lab.ask('scorers.count')} good models")

    lab.app.get_by_role("slider", name="Tolerance").press("PageDown")
    lab.until("app.selection.count < scorers.count")
    expect(headline).to_contain_text(f"the {lab.ask('app.selection.count')} good models")

    second = panel(lab, "Rows in dispute").locator("tbody tr").nth(1)
    label = second.locator("td").first.inner_text()
    second.click()
    dispute = panel(lab, f"Row {label}")
    expect(dispute.locator("tbody tr")).to_have_count(2)
    assert set(dispute.locator("tbody td:nth-child(2)").all_inner_texts()) == {"good", "bad"}
    dispute.get_by_label("What if").select_option(label="<img src=x> $S$")
    lab.until("'number' in app.dispute.editor.fields")
    dispute.get_by_role("spinbutton").fill("45")
    dispute.get_by_role("spinbutton").press("Enter")
    expect(dispute).to_contain_text("edited")
    assert lab.ask("app.changes") == {"<img src=x> $S$": 45}
    assert lab.app.locator("img, mjx-container").count() == 0

    turn(lab.app, "Variables")
    panel(lab, "Importance").get_by_role("img").first.focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        lab.page.keyboard.press(key)
    lab.until("app.variable != app.report.reliance.index[0]")
    traced = panel(lab, "Partial dependence").get_by_role("img", name=lab.ask("app.variable"))
    expect(traced).to_be_visible()

    turn(lab.app, "Performance")
    lab.app.get_by_role("slider", name="Cutoff").press("ArrowRight")
    expect(lab.app).to_contain_text("from a probability of 50%")
    lab.app.get_by_label("Split by").select_option(label="Records")
    expect(panel(lab, "On the audited rows").locator("tbody tr")).to_have_count(2)
    turn(lab.app, "Fairer model")
    expect(lab.app.get_by_text("Searched: ")).to_be_visible()

    turn(lab.app, "Groups")
    before, chart = lab.ask("app.selection.count"), panel(lab, "disparity").get_by_role("img").first
    chart.scroll_into_view_if_needed()
    box, mouse = chart.bounding_box(), lab.page.mouse
    mouse.move(box["x"] + box["width"] / 2, box["y"] + 9)
    mouse.down()
    mouse.move(box["x"] + box["width"] - 13, box["y"] + box["height"] - 39, steps=4)
    mouse.up()
    expect(lab.app.get_by_role("button", name="brushed")).to_be_visible()
    assert 0 < lab.ask("app.selection.count") < before
    assert lab.accessibility_findings() == []

    lab.ask(f"str(app.wait().save_html({str(tmp_path / 'audit.html')!r}))")
    page = Tab(browser, (tmp_path / "audit.html").as_uri())
    expect(page.app.locator(".rw-headline")).to_have_text(headline.inner_text())
    for name, charts in {"Rows": 1, "Variables": 3, "Performance": 4, "Groups": 1}.items():
        turn(page.app, name)
        expect(page.app.locator(".rw-chart > svg:visible")).to_have_count(charts)
    turn(page.app, "Fairer model")
    expect(page.app.get_by_text("Rejected: ")).to_be_visible()
    assert page.errors == []
    page.close()
    lab.ask("app.close()")


def test_the_panel_follows_its_explorer(lab):
    lab.run("app = rw.explore(scorers, test=new); app")
    lab.settle()
    lab.app.get_by_role("button", name="Audit").click()
    headline = lab.app.locator(".rw-app .rw-headline")
    expect(headline).to_contain_text(f"the {lab.ask('scorers.count')} good models")
    turn(lab.app, "Models")
    lab.app.locator("[data-variable='Records']").click()
    turn(lab.app, "Audit")
    count = lab.ask("scorers.filter(uses='Records').count")
    expect(headline).to_contain_text(f"the {count} good models")
    turn(lab.app, "Groups")
    panel(lab, "disparity").get_by_label("Groups").select_option(label="Age")
    expect(panel(lab, "disparity").get_by_role("img").first).to_contain_text("Gap in positive rate")
    lab.ask("app.close()")


def test_sets_side_by_side(lab):
    lab.run("app = rw.explore({'<i>few</i>': scorers[:4], 'rest': scorers[4:]}, test=new); app")
    lab.settle()
    expect(lab.app.locator("tbody tr").first).to_contain_text("<i>few</i>")
    lab.app.locator("tbody tr").nth(1).click()
    expect(lab.app).to_contain_text("Chosen model of rest")
    assert lab.ask("app.model is scorers[4]")
    assert lab.accessibility_findings() == []
    lab.ask("app.close()")
