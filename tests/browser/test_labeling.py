"""The labeling card in JupyterLab, under the hands of someone hasty."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser import harness

expect.set_options(timeout=harness.PATIENCE * 250)  # a first run compiles

SETUP = """
import rashowidgets as rw
X, y = rw.datasets.load_credit()
app = rw.label(X[:{rows}], classes=["good", "bad"], path={path!r})
app
"""

# Notes what was on screen as each key went down, apart from the card's own bookkeeping.
WITNESS = """(card) => {
  window.witnessed = [];
  window.addEventListener("keydown", (event) => {
    witnessed.push([Number(card.querySelector("b").textContent.slice(4)), event.key]);
  }, true);
}"""

# Both events are stamped now, so the test does not depend on how soon the kernel answers.
SLOW_DOUBLE_CLICK = """async (button) => {
  const clicks = [1, 2].map((detail) => new MouseEvent("click", { detail }));
  const card = button.closest(".rw-card");
  button.dispatchEvent(clicks[0]);
  while (card.matches(".rw-waiting")) await new Promise(requestAnimationFrame);
  button.dispatchEvent(clicks[1]);
}"""

HASTY_ENTER = """async (card) => {
  const press = () => document.activeElement.dispatchEvent(
    new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
  press();
  while (card.matches(".rw-waiting")) await new Promise(requestAnimationFrame);
  press();
}"""


class Desk:
    def __init__(self, lab, folder=None, rows=300):
        self.lab = lab
        if folder:
            lab.run(SETUP.format(rows=rows, path=str(folder / "labels.sqlite")))
        self.card = lab.app.locator(".rw-card[data-ticket]")
        self.focus()

    def focus(self):
        self.card.locator(".rw-stage").click()

    @property
    def row(self):
        return int(self.card.get_attribute("data-row"))

    @property
    def labels(self):
        return self.lab.ask("app.wait().learner.labels.dropna().to_dict()")

    def turn(self, action):
        """Do something that brings a new card, and return the row that was there before."""
        ticket, row = (self.card.get_attribute(f"data-{name}") for name in ("ticket", "row"))
        action()
        expect(self.card).not_to_have_attribute("data-ticket", ticket)
        return row and int(row)

    def press(self, key):
        return self.turn(lambda: self.lab.page.keyboard.press(key))

    def button(self, name):
        return self.lab.app.get_by_role("button", name=name, exact=True)

    def place_of(self, name):
        """Where a button is in the app, however the page is scrolled."""
        box, app = self.button(name).bounding_box(), self.lab.app.bounding_box()
        return box | {side: round(box[side] - app[side]) for side in "xy"}


@pytest.fixture
def desk(lab, tmp_path):
    yield Desk(lab, tmp_path)
    lab.ask("app.close()")


def cells(lab):
    return lab.page.evaluate(
        "jupyterapp.shell.currentWidget.content.widgets"
        ".map(({ model }) => [model.type, model.sharedModel.source])"
    )


def test_keys_answer_and_none_reaches_jupyterlab(lab, desk):
    before, place = cells(lab), desk.place_of("bad")
    first, second = desk.press("1"), desk.press("2")
    skipped, discarded = desk.press("s"), desk.press("d")
    assert lab.ask(f"list(app.learner.status['status'][[{skipped}, {discarded}]])") == [
        "skipped",
        "discarded",
    ]
    for key in ("u", "Control+z", "u"):
        desk.press(key)
    assert (desk.row, desk.labels) == (second, {first: "good"})
    desk.press("r")
    assert desk.labels == {first: "good", second: "bad"}
    assert desk.place_of("bad") == place

    lab.app.locator(".rw-headline").click()
    for key in "xmab6":
        lab.page.keyboard.press(key)
    desk.press("1")
    assert cells(lab) == before
    assert lab.accessibility_findings() == []


def test_a_double_click_and_a_held_key_each_give_one_label(lab, desk):
    keyboard = lab.page.keyboard
    first = desk.turn(desk.button("good").dblclick)
    # A slow double click, whose second half comes once the next row is there.
    second = desk.row
    desk.button("good").evaluate(SLOW_DOUBLE_CLICK)
    expect(desk.card).to_contain_text("A double click counts once")
    assert desk.labels == {first: "good", second: "good"}

    third = desk.turn(lambda: keyboard.down("2"))
    for _ in range(8):
        keyboard.down("2")
        lab.page.wait_for_timeout(30)
    keyboard.up("2")
    assert desk.labels == {first: "good", second: "good", third: "bad"}


def test_however_fast_the_keys_each_row_gets_one_key_that_was_pressed_on_it(lab, desk):
    desk.card.evaluate(WITNESS)
    for at in range(90):
        lab.page.keyboard.press("12"[at % 3 == 0])
        lab.page.wait_for_timeout(at % 5 * 8)
    expect(lab.app.locator(".rw-waiting")).to_have_count(0)
    pressed = {}
    for row, key in lab.page.evaluate("witnessed"):
        pressed.setdefault(row, []).append({"1": "good", "2": "bad"}[key])
    labels = desk.labels
    assert len(labels) >= 2
    # A key that went down just before a row was painted is witnessed on it, and rightly dropped.
    assert all(label in pressed[row][:2] for row, label in labels.items())
    assert set(pressed) - set(labels) <= {desk.row}
    assert lab.ask("len(app.learner.history)") == len(labels)


def test_a_late_message_labels_the_row_that_was_shown(lab, desk, tmp_path):
    release = tmp_path / "release"  # a file, because the stalled kernel reads no message
    row = desk.row
    other = (row + 1) % 300
    lab.run(
        "import os, threading, time\n"
        "def stall():\n"
        "    with app.acting():\n"
        f"        while not os.path.exists({str(release)!r}): time.sleep(0.05)\n"
        f"        app.row = {other}\n"
        "threading.Thread(target=stall).start()"
    )
    desk.focus()
    lab.page.keyboard.press("2")
    lab.page.keyboard.press("1")
    expect(desk.card).to_contain_text("Not saved yet")
    assert desk.row == row
    release.touch()
    expect(desk.card).to_contain_text(f"Saved: Row {row} labeled")
    assert (desk.labels, desk.row) == ({row: "bad"}, other)


def test_a_save_that_fails_stays_on_the_row(lab, desk):
    lab.ask("str(app.learner.path.rename(app.learner.path.with_name('gone')))")
    row = desk.press("1")
    expect(desk.card.get_by_role("alert")).to_contain_text("Not saved")
    assert desk.row == row
    lab.ask("str(app.learner.path.with_name('gone').rename(app.learner.path))")
    assert desk.labels == {}
    desk.press("2")
    assert desk.labels == {row: "bad"}
    expect(desk.card.get_by_role("alert")).to_be_hidden()


def test_a_new_class_gets_a_button_a_key_and_votes(lab, desk):
    desk.press("1")
    place = desk.place_of("bad")
    lab.page.keyboard.press("n")
    lab.page.keyboard.type("<b>unsure 2</b>")
    desk.press("Enter")
    row = desk.press("3")
    assert desk.labels[row] == "<b>unsure 2</b>"
    assert len(desk.labels) == 2
    expect(desk.button("<b>unsure 2</b>")).to_be_visible()
    assert desk.place_of("bad") == place
    lab.page.keyboard.press("v")
    expect(lab.app.get_by_role("img", name="The vote")).to_contain_text("<b>unsure 2</b>")


def test_a_class_is_renamed_and_a_label_cleared(lab, desk):
    row = desk.press("1")
    lab.app.get_by_role("tab", name="Classes").click()
    lab.app.get_by_role("cell", name="good").click()
    lab.app.get_by_label("New name").fill("sound")
    desk.turn(desk.button("Rename or merge").click)
    expect(desk.button("sound")).to_be_visible()
    assert desk.labels == {row: "sound"}
    lab.app.get_by_role("tab", name="Pool").click()
    lab.app.get_by_label("Go to row").fill(str(row))
    desk.press("Enter")
    desk.press("Backspace")
    assert (desk.row, desk.labels) == (row, {})


def test_the_map_the_history_and_the_files(lab, desk, tmp_path):
    first = desk.press("1")
    lab.app.get_by_role("tab", name="History").click()
    desk.turn(lab.app.get_by_role("group", name="History").locator("tbody tr").first.click)
    assert desk.press("2") == first
    lab.app.get_by_role("tab", name="Pool").click()
    pool = lab.app.get_by_role("img", name="Map of the rows")
    x, y = lab.ask("[float(app.pool.view.dots[side][17]) for side in 'xy']")
    box = pool.bounding_box()
    spot = {"x": 9 + x * (box["width"] - 18), "y": 9 + (1 - y) * (box["height"] - 18)}
    desk.turn(lambda: pool.click(position=spot))
    picked = desk.press("1")
    assert desk.labels == {first: "bad", picked: "good"}
    assert lab.ask(f"float(app.pool.view.dots['x'][{picked}])") == pytest.approx(x, abs=0.01)

    for name, file in (("Download labels", "copy.sqlite"), ("Export CSV", "table.csv")):
        with lab.page.expect_download() as download:
            desk.button(name).click()
        download.value.save_as(tmp_path / file)
    assert pd.read_csv(tmp_path / "table.csv")["label"].dropna().to_dict() == desk.labels
    lab.ask("app.close()")
    fresh = Desk(lab, tmp_path / "new machine")
    lab.app.locator("input[type=file]").set_input_files(tmp_path / "copy.sqlite")
    expect(lab.app.locator(".rw-headline")).to_contain_text("2 of 300 rows")
    assert fresh.labels == {first: "bad", picked: "good"}


def test_the_card_keeps_its_height_through_a_change_of_theme(lab):
    lab.run(
        "import numpy as np, rashowidgets as rw\n"
        "X = np.random.default_rng(0).normal(size=(50, 90))\n"
        "app = rw.label(X, ['a', 'b'], path=':memory:')\n"
        "app"
    )
    lab.settle()
    stage = lab.app.locator(".rw-stage")
    height = stage.evaluate("(stage) => stage.style.height")
    assert height != "240px"
    for theme in ("dark", "light"):
        lab.theme(theme)
        lab.settle()
        expect(stage).to_have_css("height", height)
    lab.ask("app.close()")


def test_a_wide_row_its_buttons_and_the_progress_share_a_laptop_screen(lab):
    size = lab.page.viewport_size
    lab.page.set_viewport_size({"width": 1366, "height": 650})
    lab.run(
        "import numpy as np, rashowidgets as rw\n"
        "X = np.random.default_rng(0).normal(size=(50, 250))\n"
        "app = rw.label(X, [f'class {n}' for n in range(12)], path=':memory:')\n"
        "app"
    )
    card = lab.app.locator(".rw-card[data-ticket='0']")
    expect(card).to_be_visible()
    lab.app.evaluate("(app) => app.scrollIntoView()")
    for part in (card, lab.app.locator(".rw-headline"), lab.app.get_by_text("no advice until")):
        expect(part).to_be_in_viewport(ratio=0.98)
    stage = lab.app.locator(".rw-stage")
    stage.evaluate("(stage) => { stage.scrollTop = 100; stage.focus(); }")
    lab.page.keyboard.press("1")
    expect(card).to_have_count(0)
    assert stage.evaluate("(stage) => stage.scrollTop") == 100
    lab.ask("app.close()")
    lab.page.set_viewport_size(size)


def test_texts_are_marked_searched_and_confirmed_in_a_grid_on_a_laptop(lab):
    keyboard = lab.page.keyboard
    with lab.on_a_laptop():
        lab.run(
            "import pandas as pd, rashowidgets as rw\n"
            "words = ['invoice', 'crash'] * 60\n"
            "X = pd.DataFrame({'text': [f'😀 <b>hi</b> my {w} is no. {n} ' + 'and so on ' * 40"
            " for n, w in enumerate(words)]})\n"
            "y = pd.Series(['bill', 'bug'] * 60).where(X.index < 20)\n"
            "app = rw.label(X, ['bill', 'bug'], y=y, path=':memory:', check_share=0)\n"
            "app"
        )
        desk = Desk(lab)
        stage, tiles = desk.card.locator(".rw-stage"), desk.card.locator(".rw-tile")
        expect(stage.locator("mark")).to_have_count(0)
        keyboard.press("v")
        expect(stage.locator("mark", has_text=re.compile("^(invoice|crash)$"))).to_have_count(1)
        expect(stage).to_contain_text("<b>hi</b>")
        assert (lab.overflow(), stage.bounding_box()["height"] > 330) == (0, True)

        before = desk.labels
        desk.press("g")
        rows = [int(tile.get_attribute("data-row")) for tile in tiles.all()]
        said, other = ("bug", "bill") if rows[0] % 2 else ("bill", "bug")
        tiles.first.click()
        keyboard.press("ArrowRight")
        desk.button(other).click()
        lab.page.wait_for_timeout(750)
        assert (lab.overflow(), lab.accessibility_findings()) == (0, [])
        # The second Enter comes just after the next grid, which nobody has read.
        desk.card.evaluate(HASTY_ENTER)
        expect(desk.card).to_contain_text("not counted")
        assert desk.labels == before | {rows[1]: other} | dict.fromkeys(rows[2:], said)
        desk.press("u")
        assert desk.labels == before
        expect(tiles.first).to_contain_text("Left out")

        keyboard.press("/")
        keyboard.type("crash")
        desk.press("Enter")
        expect(tiles.first.locator("mark")).to_have_text("crash")
        expect(tiles.first).to_contain_text("No label")
        desk.press("Escape")
        expect(tiles).to_have_count(0)
    lab.ask("app.close()")


def test_finished(lab, tmp_path):
    desk = Desk(lab, tmp_path, rows=3)
    last = [desk.press(key) for key in "121"][-1]
    expect(desk.card).to_contain_text("Finished")
    lab.page.keyboard.press("1")
    desk.press("u")
    assert (desk.row, len(desk.labels)) == (last, 2)
    lab.ask("app.close()")


def test_a_reloaded_page_goes_on_where_it_was(lab, desk):
    first, shown = desk.press("1"), desk.row
    lab.page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    lab.page.reload()
    expect(desk.card).to_have_attribute("data-row", str(shown))
    desk.focus()
    desk.press("2")
    assert desk.labels == {first: "good", shown: "bad"}
    assert lab.ask("len(app.learner.history)") == 2


def test_a_restarted_kernel_saves_nothing_says_so_and_resumes(lab, tmp_path):
    desk = Desk(lab, tmp_path)
    first, shown = desk.press("1"), desk.row
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    desk.focus()
    lab.page.keyboard.press("2")
    expect(desk.card).to_contain_text("Not saved")
    assert desk.row == shown
    assert Desk(lab, tmp_path).labels == {first: "good"}
    lab.ask("app.close()")
