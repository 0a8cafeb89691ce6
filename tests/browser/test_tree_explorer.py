"""The tree explorer, driven with the mouse and the keyboard in JupyterLab."""

import pytest
from playwright.sync_api import expect

SETUP = """
import rashowidgets as rw
trees = rw.RashomonTreeClassifier(epsilon=0.03, max_depth=3).fit(*rw.datasets.load_boston())
explorer = rw.explore(trees).wait()
explorer
"""


@pytest.fixture
def explorer(lab):
    lab.run(SETUP)
    lab.settle()
    yield lab.app
    lab.ask("explorer.close()")


def test_the_slider_is_live(lab, explorer):
    slider = explorer.get_by_role("slider", name="Tolerance")
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    middle = box["y"] + box["height"] / 2
    lab.page.mouse.move(box["x"] + box["width"] - 6, middle)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + box["width"] / 2, middle, steps=12)
    epsilon = float(slider.get_attribute("aria-valuetext").partition(":")[0])
    lab.until(f"explorer.epsilon == {epsilon} < 0.02")
    lab.page.mouse.up()
    count = lab.ask(f"trees.models_.within({epsilon}).count")
    expect(explorer.locator(".rw-headline")).to_contain_text(f"{count:,} trees")


def test_views_are_dim_only_while_they_are_counted(lab, explorer):
    lab.run("import threading; go = threading.Event(); explorer.run(go.wait); explorer.epsilon = 0")
    expect(explorer.locator(".rw-stale")).to_have_count(3)
    lab.ask("go.set()")
    expect(explorer.locator(".rw-stale")).to_have_count(0)


def test_drill_pin_and_compare(lab, explorer):
    explorer.get_by_role("tab", name="Subgroups").click()
    explorer.get_by_role("group", name="Subgroups").locator("tbody tr").nth(5).click()
    lab.until("explorer.model == trees.models_.best_with_subgroup(5)[0]")
    explorer.get_by_role("tab", name="First splits").click()
    icicle = explorer.get_by_role("img", name="first splits")
    icicle.click(position={"x": 40, "y": 30})
    lab.until("explorer.selection.count == trees.models_.next_splits()['count'].max()")
    explorer.get_by_role("button", name="All trees").wait_for()
    for key in ("ArrowRight", "ArrowDown", "Enter"):
        icicle.press(key)
    lab.until("len(explorer.filters['prefix']) == 3")
    explorer.get_by_role("button", name="All trees").click()
    lab.until("explorer.filters == {}")

    explorer.get_by_role("button", name="strongest rival").click()
    explorer.get_by_role("group", name="Rows on which").locator("tbody tr").first.click()
    explorer.locator(".rw-faded").first.wait_for(state="attached")
    assert (
        f"They disagree on {lab.ask('len(explorer.disagreements())')} of" in explorer.inner_text()
    )
    assert lab.accessibility_findings() == []
    explorer.get_by_role("button", name="Unpin Tree A").click()
    lab.until("list(explorer.pinned) == ['Tree B']")
