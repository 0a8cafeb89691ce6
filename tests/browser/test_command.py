"""The installed command, from the terminal to the page."""

import os
import re
import subprocess
import sys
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


def test_explore_opens_the_file_behind_a_token(browser, folder):
    with running(folder, "explore", "my loans.csv", "--target", "Status") as address:
        tab = Tab(browser, address)
        tab.page.locator("[data-variable]").first.wait_for(timeout=PATIENCE * 1000)
        tab.close()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(address.split("?")[0]) as without_token:
            assert "/login" in without_token.url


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
        one.page.reload()
        expect(one.app).to_contain_text("first (you): 1 · second: 1", **patient)
        press(one, "Undo")
        assert card(one).get_attribute("data-row") == rows[0]
        expect(two.app).to_contain_text("second (you): 1 · first: 0", **patient)
        assert one.errors + two.errors == []
        one.close()
        two.close()


def test_demo_opens_its_notebook(browser, folder):
    with running(folder, "demo") as address:
        tab = Tab(browser, address)
        tab.page.locator(".jp-Notebook").get_by_text("The Rashomon effect").first.wait_for()
        tab.close()
