"""The shapes of an additive model, edited by pointer and by keyboard."""

from playwright.sync_api import expect

OPEN = """
import rashowidgets as rw
X, y = rw.datasets.load_diabetes()
app = rw.explore(rw.AdditiveRegressor(max_size=3).fit(X, y)).wait()
app
"""


def test_drag_mark_type_and_undo(lab):
    lab.run(OPEN)
    editor = lab.app.locator(".rw-editor")
    chart, gauge = editor.get_by_role("application"), editor.locator(".rw-gauge")
    lab.app.get_by_role("option", name="map", exact=True).click()
    expect(lab.app.get_by_text("Edit map")).to_be_visible()
    chart.scroll_into_view_if_needed()
    curve, mouse = chart.locator(".rw-curve").bounding_box(), lab.page.mouse

    def drag(start, end):
        for (across, down), press in ((start, mouse.down), (end, mouse.up)):
            x, y = curve["x"] + across * curve["width"], curve["y"] + down * curve["height"]
            mouse.move(x, y, steps=2)
            press()

    drag((0.01, 0.98), (0.01, 0))
    lab.until("len(app.model.edits) == 1")
    assert lab.ask("float(app.model.shape('map')['effect'][0])") > 0
    editor.get_by_role("button", name="Undo").click()
    lab.until("app.model is app.selection[0]")
    expect(gauge).to_contain_text("Good.")

    drag((0.1, 0), (0.9, 0))
    scope = editor.locator(".rw-scope").inner_text()
    editor.get_by_role("button", name="Fall").click()
    expect(gauge).to_contain_text("No longer good.")
    assert lab.ask("repr(app.model.edits[0])") == f"map falls {scope}"
    assert lab.accessibility_findings() == []
    editor.get_by_role("button", name="Remove the edit").click()
    expect(gauge).to_contain_text("Good.")

    chart.focus()
    for key in ("Home", "Shift+ArrowRight", "Shift+ArrowRight", "l"):
        lab.page.keyboard.press(key)
    expect(gauge).to_contain_text("Still good.")
    lab.page.keyboard.press("End")
    lab.page.keyboard.press("ArrowDown")
    lab.until("[edit.trend for edit in app.model.edits] == ['flat', None]")
    lab.page.keyboard.press("Control+z")
    lab.until("len(app.model.edits) == 1")
    lab.run("app.close()")
