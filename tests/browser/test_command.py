"""The installed command, from the terminal to the page."""

import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

import rashowidgets as rw
from tests.browser.harness import PATIENCE, Tab


@contextmanager
def running(folder, *arguments):
    """Start the command, and give the address that it prints."""
    command = [Path(sys.executable).with_name("rashowidgets"), *arguments, "--no-browser"]
    homes = {name: str(folder / name) for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR")}
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | homes, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            addresses = (
                re.search(r"http://127\.0\.0\.1:\S+token=\w+", ln) for ln in process.stderr
            )
            yield next(filter(None, addresses))[0]
        finally:
            process.terminate()
            process.communicate()


@pytest.fixture
def folder(tmp_path):
    X, y = rw.datasets.load_credit()
    X.assign(Status=y)[:300].to_csv(tmp_path / "my loans.csv", sep=";", decimal=",", index=False)
    return tmp_path


def kernel_of(tab):
    config = json.loads(tab.page.locator("#jupyter-config-data").text_content())
    return f"{tab.page.url.split('?')[0]}api/kernels/{config['kernelId']}"


def test_explore_from_a_question_to_a_stopped_server(browser, folder):
    rows = (folder / "my loans.csv").read_text().splitlines()
    days = ["Signed", *(f"0{1 + at % 9}/0{1 + at % 7}/2024" for at in range(300))]
    (folder / "dated.csv").write_text(
        "\n".join([*map(";".join, zip(days, rows, strict=True)), "Total"])
    )
    with running(folder, "explore", "dated.csv") as address:
        page = (tab := Tab(browser, address)).page
        page.set_viewport_size({"width": 1366, "height": 768})
        page.emulate_media(color_scheme="dark")
        page.get_by_role("button", name="Day first").click(timeout=PATIENCE * 1000)
        expect(tab.app).to_have_css("background-color", "rgb(17, 17, 17)")
        page.get_by_text("from 'Total' on").wait_for()
        page.get_by_label("Type of Time").select_option(label="Left out")
        page.get_by_label("Predict").select_option(label="Status")
        page.get_by_label("Most variables").fill("2")
        page.get_by_role("button", name="Search", exact=True).click()
        page.get_by_text("Predicting Status · 300 rows").wait_for(timeout=PATIENCE * 1000)
        kernel = kernel_of(tab)
        page.reload()
        page.locator("[data-variable]").first.wait_for()
        assert kernel_of(tab) == kernel
        expect(page.locator(".rw-code")).to_contain_text("dayfirst=True, types={'Time': 'ignore'}")

        page.get_by_role("button", name="Change the search").click()
        page.get_by_label("Most variables").fill("12")
        page.get_by_label("Tries").fill("5000")
        page.get_by_role("combobox", name="Model", exact=True).select_option(label="RBF SVM")
        page.get_by_role("button", name="Search", exact=True).click()
        page.get_by_text("The new search is running").wait_for()
        page.get_by_role("button", name="Cancel").first.click()
        expect(page.get_by_text("The new search is running")).to_be_hidden(timeout=PATIENCE * 1000)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(address.split("?")[0]) as without_token:
            assert "/login" in without_token.url
    page.get_by_text("The rashowidgets command has stopped").wait_for()
    assert tab.errors == []
    tab.close()


def test_label_saves_beside_the_user(browser, folder):
    with running(folder, "label", "my loans.csv", "--classes", "lend, refuse") as address:
        tab = Tab(browser, address)
        tab.page.get_by_role("button", name="refuse").first.click(timeout=PATIENCE * 1000)
        tab.page.get_by_role("tab", name="History").click()
        tab.page.get_by_role("cell", name="refuse").first.wait_for()
        tab.close()
    (path,) = folder.glob("rashowidgets-labels/*.sqlite")
    learner = rw.ActiveLearner(rw.read_table(folder / "my loans.csv"), path=path)
    assert learner.labels.dropna().tolist() == ["refuse"]


def test_two_tabs_are_two_people_also_after_a_reload(browser, folder):
    def card(tab):
        return tab.page.locator(".rw-card[data-ticket]")

    def press(tab, name):
        ticket, row = (card(tab).get_attribute(f"data-{key}") for key in ("ticket", "row"))
        card(tab).get_by_role("button", name=name).click()
        expect(card(tab)).not_to_have_attribute("data-ticket", ticket, **patient)
        return row

    patient = {"timeout": PATIENCE * 1000}
    options = "--classes", "lend,refuse", "--question", "Would you lend?"
    with running(folder, "label", "my loans.csv", *options) as address:
        one, two = Tab(browser, address), Tab(browser, address)
        for tab, name in ((one, "first"), (two, "second")):
            expect(card(tab)).to_contain_text("Would you lend?", **patient)
            tab.page.get_by_label("Your name").first.fill(name)
            tab.page.keyboard.press("Enter")
            expect(tab.page.get_by_text("Who is labeling?")).to_be_hidden(**patient)
        rows = press(one, "lend"), press(two, "refuse")
        assert rows[0] != rows[1]
        left = kernel_of(one)
        one.page.reload()
        expect(one.app).to_contain_text("first (you): 1 · second: 1", **patient)
        press(one, "Undo")
        assert card(one).get_attribute("data-row") == rows[0]
        expect(two.app).to_contain_text("second (you): 1 · first: 0", **patient)
        deadline = time.monotonic() + PATIENCE
        while one.page.evaluate("async (url) => (await fetch(url)).status", left) != 404:
            assert time.monotonic() < deadline, "The reload left its kernel running."
            one.page.wait_for_timeout(200)
        assert one.errors + two.errors == []
        one.close()
        two.close()


def test_demo_opens_its_notebook(browser, folder):
    with running(folder, "demo") as address:
        tab = Tab(browser, address)
        tab.page.get_by_role("heading", name="The Rashomon effect").first.wait_for()
        tab.close()
