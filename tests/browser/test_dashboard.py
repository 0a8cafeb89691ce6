"""The dashboard notebook, with a real mouse."""

from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

NOTEBOOK = Path(__file__).parents[2] / "notebooks/09-dashboard.ipynb"
COLOR = "(element) => getComputedStyle(element).fill"


def place(lab, figure, x, y):
    """Where a size and an error are on the page."""
    box = figure.locator(".plotarea_events").bounding_box()
    (left, right), (low, high) = lab.ask("[(s.min, s.max) for s in errors.scales.values()]")
    return (
        box["x"] + box["width"] * (x - left) / (right - left),
        box["y"] + box["height"] * (high - y) / (high - low),
    )


def drag(lab, start, end):
    lab.page.mouse.move(*start)
    lab.page.mouse.down()
    lab.page.mouse.move(*end, steps=5)
    lab.page.mouse.up()


@pytest.fixture
def figure(lab):
    cells = [cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"]
    figure = lab.run("\n".join(cells[:-1])).locator(".bqplot").first
    figure.locator(".selector .overlay").wait_for(timeout=120_000)
    yield figure
    lab.run("explorer.close()")
    lab.theme("light")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_brushing_and_clicking_select(lab, figure, theme):
    lab.theme(theme)
    figure.scroll_into_view_if_needed()
    lab.page.wait_for_timeout(1000)  # bqplot lays itself out after a pause
    for text in (".mainheading", ".axislabel", ".legendtext"):
        fill = figure.locator(text).first.evaluate(COLOR)
        assert fill.partition("(")[2].startswith("0, 0, 0" if theme == "light" else "255, 255, 255")

    models = lab.ask("[(model.size, float(model.error)) for model in explorer.selection]")
    low, high = lab.ask("(errors.scales['y'].min, errors.scales['y'].max)")
    margin = (high - low) / 100
    drag(lab, place(lab, figure, 1.55, high - margin), place(lab, figure, 2.45, low + margin))
    pairs = [error for size, error in models if size == 2]
    lab.until(f"explorer.selection.count == {len(pairs)} < {len(models)}")
    expect(lab.page.get_by_text(f"{len(pairs)} matching.")).to_be_visible()
    other = lab.page.locator(".bqplot").last
    expect(other.locator(".object_grp .dot")).to_have_count(len(pairs) + 1)  # and the ring

    lab.run("dots = next(mark for mark in errors.marks if mark.labels == ['Matching'])")
    figure.scroll_into_view_if_needed()
    worst = place(lab, figure, *lab.ask("(float(dots.x[-1]), float(dots.y[-1]))"))
    lab.page.mouse.move(*worst)
    expect(lab.page.locator(".rw-bqplot-tip:visible")).to_contain_text("size 2")
    lab.page.mouse.click(*worst)
    lab.until(f"explorer.model.error == {max(pairs)}")
    assert lab.ask("explorer.selection.count") == len(pairs)

    lab.page.mouse.click(*place(lab, figure, 3.5, (low + high) / 2))
    lab.until(f"explorer.selection.count == {len(models)}")
    lab.page.wait_for_timeout(300)
    drag(lab, worst, place(lab, figure, 3.45, low + margin))  # from a dot
    lab.until("{model.size for model in explorer.selection} == {2, 3}")


def test_a_dashboard_that_outlives_its_app_does_not_break_a_reload(lab, figure):
    lab.run(
        "lone = explorer.to_bqplot('errors')\n"
        "lone.marks = [*lone.marks, bqplot.Lines(x=[0, 1], y=[0, 1], scales=lone.scales)]\n"
        "explorer.close()\n"
        "ipywidgets.Button(description='Still here')"
    )
    lab.page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    lab.page.reload()
    expect(lab.page.get_by_role("button", name="Still here")).to_be_visible(timeout=60_000)


def test_names_stay_text(lab):
    output = lab.run(
        "import rashowidgets as rw\n"
        "X, y = rw.datasets.load_boston()\n"
        "X = X.rename(columns={'rm': '<b>$rm$</b>'})\n"
        "trees = rw.RashomonTreeClassifier(max_depth=1).fit(X, y)\n"
        "app = rw.explore({'<i>trees</i>': trees})\n"
        "app.to_bqplot('variables')"
    )
    expect(output.locator(".tick", has_text="<b>$rm$</b>")).to_have_count(1)
    expect(output.locator(".legendtext")).to_have_text(["<i>trees</i>"])
    assert output.locator(".bqplot :is(b, i:not(.fa), mjx-container)").count() == 0
    lab.run("app.close()")


def test_a_view_that_is_hidden_for_an_instant_takes_its_new_width(lab):
    """A change of theme resizes the page, and then hides it for a part of one frame."""
    output = lab.run(
        "from rashowidgets.plots.chart import Axis, Chart\n"
        "from rashowidgets.widgets.chart import ChartView\n"
        "ChartView(Chart(Axis(), Axis(), []))"
    )
    drawing = output.locator(".rw-chart > svg[width]")
    drawing.wait_for()
    output.locator(".rw-view").evaluate(
        """(view) => {
          new ResizeObserver((_, observer) => {
            observer.disconnect();
            requestAnimationFrame(() => view.style.display = "");
          }).observe(view);
          requestAnimationFrame(() => {
            view.style.width = "400px";
            requestAnimationFrame(() => view.style.display = "none");
          });
        }"""
    )
    expect(drawing).to_have_attribute("width", "400")
