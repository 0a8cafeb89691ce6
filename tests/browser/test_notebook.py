"""An app in a notebook on a laptop: in sight, saved, reloaded, and reopened without its kernel."""

import shutil

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.harness import FIREFOX, PATIENCE, Notebook

SETUP = """
import rashowidgets as rw
rooms, value = rw.datasets.load_boston()
rooms = rooms.rename(columns=lambda name: f"the_census_of_1970_{name}_as_a_mean_of_the_tract")
kept = rw.explore(rw.SwagClassifier(max_size=4, cv=5).fit(rooms[::2], value[::2])).wait()
kept.picture_delay = 0.3
kept
"""
PICTURE = """() => jupyterapp.shell.currentWidget.content.widgets
  .flatMap((cell) => cell.model.outputs.toJSON())
  .find((output) => output.data?.["image/png"])?.data["image/png"]"""


@pytest.fixture
def laptop(lab):
    with lab.on_a_laptop():
        yield lab


def new_picture(lab, before=None):
    changed = f"(before) => {{ const now = ({PICTURE})(); return now != before && now; }}"
    return lab.page.wait_for_function(changed, arg=before, polling=200).json_value()


def test_an_app_fits_a_laptop_and_its_picture_outlives_the_page_and_the_kernel(
    laptop, browser, server
):
    lab, page = laptop, laptop.page
    lab.run(SETUP)
    lab.settle()
    assert lab.overflow() == 0
    names = lab.app.locator(".rw-labels .rw-chosen:visible").all_text_contents()
    own = [name.split("_")[4] for name in lab.ask("kept.model.variables")]
    assert sorted(word for word in own for name in names if f"_{word}_" in name) == sorted(own)
    first = new_picture(lab)
    expect(page.locator(".jp-OutputArea img:visible, .rw-picture-note:visible")).to_have_count(0)

    # The second click of a double click would free the variable again. In Firefox, Playwright's
    # double click arrives as two single ones.
    lab.app.locator("[data-variable*='_rm_']").click(click_count=1 if FIREFOX else 2)
    second = new_picture(lab, first)
    assert len(lab.ask("kept.filters['uses']")) == 1
    with page.expect_response(
        lambda reply: reply.request.method == "PUT" and lab.name in reply.url
    ):
        page.keyboard.press("Control+s")

    lab.reload()
    lab.app.get_by_role("button", name="Reset").click(timeout=PATIENCE * 1000)
    third = new_picture(lab, second)
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")
    cells = nbformat.read(server.folder / lab.name, 4).cells
    assert third in [out.get("data", {}).get("image/png") for out in cells[-1].outputs]

    shutil.copy(server.folder / lab.name, server.folder / "reopened.ipynb")
    reopened = Notebook(browser, server, name="reopened.ipynb")
    try:
        error = reopened.page.get_by_text("model not found")
        error.wait_for(state="attached")
        expect(error).to_be_hidden()
        expect(reopened.page.locator(".jp-OutputArea img")).to_be_visible()
        expect(reopened.page.get_by_text("Run the cell to use it")).to_be_visible()
    finally:
        reopened.close()
        lab.ask("kept.close()")


def test_a_finished_progress_bar_leaves_no_red_strip(lab):
    output = lab.run("""
import time
from rashowidgets.runtime.job import Job
with Job() as job:
    time.sleep(1.05)  # until a bar is worth showing
    job.stage("Counting", total=2)
""")
    expect(output.locator("[data-mime-type$=stdout]")).to_have_count(1)
    expect(output.locator("[data-mime-type$=stderr]")).to_have_count(0)
