"""The SWAG explorer, driven with the mouse and the keyboard in JupyterLab."""

import numpy as np
import pytest

SETUP = """
import rashowidgets as rw
X, y = rw.datasets.load_parkinsons()
if "voices" not in globals():
    voices = rw.SwagClassifier(max_size=4, n_candidates=600, cv=5).fit(X, y)
swag = voices
sets = lambda frame: sorted(map(sorted, frame["variables"]))
explorer = rw.explore(swag).wait()
explorer
"""


@pytest.fixture
def explorer(lab):
    lab.run(SETUP)
    lab.settle()
    lab.app.scroll_into_view_if_needed()
    yield lab.app
    lab.ask("explorer.close()")


def center(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def scales(explorer):
    """Pixels for a size and for an error, read off the axes as a person would."""
    axes = explorer.locator(".rw-chart .rw-axes").first
    sizes = {t.text_content(): center(t)[0] for t in axes.locator("[text-anchor=middle]").all()}
    errors = [float(text) for text in axes.locator("[text-anchor=end]").all_text_contents()]
    heights = [center(line)[1] for line in axes.locator("line:not(.rw-baseline)").all()]
    return sizes, np.polynomial.Polynomial.fit(errors, heights, 1)


def test_brush_drag_and_ban_give_the_right_selection(lab, explorer):
    sizes, height = scales(explorer)
    low, high = lab.ask("swag.evaluated_.query('size == 3').error.quantile([0.01, 0.3]).tolist()")
    drag(lab.page, (sizes["3"] - 20, height(high)), (sizes["4"] + 20, height(low)))
    lab.until("'min_size' in explorer.filters")
    filters = lab.ask("explorer.filters")
    assert (filters["min_size"], filters["max_size"]) == (3, 4)
    assert (filters["min_error"], filters["max_error"]) == pytest.approx((low, high), abs=0.002)
    lab.run(
        "brushed = swag.evaluated_.query("
        f"'size >= 3 and {filters['min_error']} <= error <= {filters['max_error']}')"
    )
    assert lab.ask("sets(explorer.selection.to_frame()) == sets(brushed)")
    explorer.get_by_text(f"{lab.ask('len(brushed)'):,} models of 3 to 4").wait_for()

    name = lab.ask("brushed.variables.explode().value_counts().index[0]")
    node = explorer.locator(f'[data-variable="{name}"]')
    network, dropped = explorer.locator(".rw-network > svg"), np.array([-150, 100])
    drag(lab.page, center(node), center(network) + dropped)
    lab.until(f"explorer.network.dragged == [{name!r}]")
    assert lab.ask("explorer.filters") == filters, "a drag is not a click"

    node.click(modifiers=["Shift"])
    lab.until("'avoids' in explorer.filters")
    lab.run(f"left = brushed[[{name!r} not in names for names in brushed.variables]]")
    assert 0 < lab.ask("len(left)") < lab.ask("len(brushed)")
    assert lab.ask("sets(explorer.selection.to_frame()) == sets(left)")
    explorer.get_by_text(f"{lab.ask('len(left)'):,} models of").wait_for()
    assert center(node) - center(network) == pytest.approx(dropped, abs=1.5)

    explorer.get_by_role("group", name="Matching models").locator("tbody tr").nth(2).click()
    lab.until("explorer.model is explorer.selection[2]")
    assert lab.ask("len(explorer.model.predict(X))") == 252
    explorer.get_by_role("button", name="Reset").click()
    lab.until("sets(explorer.selection.to_frame()) == sets(swag.models_.to_frame())")


def test_the_threshold_drags_and_python_moves_it(lab, explorer):
    _, height = scales(explorer)
    grip = explorer.get_by_role("slider", name="Error limit")
    start = lab.ask("float(swag.threshold_)")
    drag(lab.page, center(grip), center(grip) + np.array([0, height(start + 0.02) - height(start)]))
    lab.until("explorer.selection.count > swag.models_.count")
    assert lab.ask("explorer.filters['max_error']") == pytest.approx(start + 0.02, abs=0.002)
    lab.ask("bool(explorer.filter(max_error=0.2))")
    explorer.get_by_text("Error limit 0.2", exact=True).wait_for()


def test_the_keyboard_reaches_the_network_and_no_key_leaks(lab, explorer):
    cells = lab.page.locator(".jp-Cell").count()
    second = lab.ask("explorer.network.graph.nodes[1]['name']")
    explorer.locator('[data-variable][tabindex="0"]').focus()
    for key in ("x", "a", "ArrowRight", "Enter"):
        lab.page.keyboard.press(key)
    lab.until(f"explorer.filters.get('uses') == ({second!r},)")
    explorer.get_by_role("button", name=f"Remove: with {second}").wait_for()
    assert lab.page.evaluate("document.activeElement.dataset.variable") == second
    assert lab.page.locator(".jp-Cell").count() == cells


def test_a_hidden_variable_can_be_found(lab, explorer):
    lab.ask("bool(explorer.filter(max_error=1))")
    explorer.get_by_text("of 751 variables").wait_for()
    assert explorer.locator('[data-variable="meanPeriodPulses"]').count() == 0
    explorer.get_by_label("Find a variable").fill("meanperiod")
    explorer.locator('[data-variable="meanPeriodPulses"]').wait_for()


def test_the_saved_notebook_has_a_picture_that_the_live_page_hides(lab, explorer):
    lab.page.wait_for_function(
        "jupyterapp.shell.currentWidget.content.activeCell.model.outputs.toJSON()"
        ".filter((output) => output.data?.['image/png']?.length > 20000).length === 1"
    )
    assert lab.page.locator(".jp-OutputArea img:visible").count() == 0


def test_validate_puts_a_plain_figure_and_its_doubts_in_the_header(lab):
    lab.run("""
import numpy as np, rashowidgets as rw
rows = np.arange(240) // 3
copied = np.random.default_rng(0).normal(size=(80, 30))[rows]
noise = rw.SwagClassifier(max_size=2, n_candidates=50, cv=5).fit(copied, rows % 2)
noise.fit_seconds_ = 60  # too slow to be validated unasked
explorer = rw.explore(noise).wait()
explorer
""")
    lab.settle()
    lab.app.get_by_role("button", name="Validate").click()
    lab.app.get_by_text("wrong, against 50% with no variable").wait_for()
    lab.app.get_by_text("do not clearly beat using no variable").wait_for()
    lab.ask("explorer.close()")
