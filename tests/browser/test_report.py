"""The HTML report, opened as a file with no server behind it."""

import numpy as np
import pandas as pd
import pytest

import rashowidgets as rw
from tests.browser.harness import Tab
from tests.browser.test_explorer import center, drag

MARKUP = "</script><img src=x onerror=alert(1)>"


def test_a_report_runs_offline_and_keeps_text_as_text(browser, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 5)), columns=[MARKUP, "<b>b</b>", "$c$", "é", 7])
    y = X[MARKUP] + X["é"] > 0
    explorer = rw.explore(rw.SwagClassifier(max_size=3).fit(X, y).library_, test=(X, y))
    explorer.filter(uses=[MARKUP]).network.positions = dict.fromkeys(map(str, X), (0.5, 0.5)) | {
        "é": (0.1, 0.2)
    }
    path = explorer.wait().save_html(tmp_path / "report.html")
    explorer.close()

    tab = Tab(browser, "about:blank")
    requests = []
    tab.page.on("request", lambda request: requests.append(request.url))
    tab.page.goto(path.as_uri())
    tab.settle()
    assert all(url.startswith(("file:", "blob:")) for url in requests)
    tab.app.locator("tbody").get_by_text(MARKUP).first.wait_for()
    assert tab.page.locator("img, td b").count() == 0

    node, box = (
        tab.app.locator('[data-variable="é"]'),
        tab.app.locator(".rw-network > svg").bounding_box(),
    )
    kept = box["x"] + 0.1 * box["width"], box["y"] + 0.2 * box["height"]
    assert center(node) == pytest.approx(kept, abs=1.5)
    drag(tab.page, kept, (kept[0] + 60, kept[1] + 40))
    assert center(node) == pytest.approx((kept[0] + 60, kept[1] + 40), abs=1.5)

    tab.app.get_by_role("tab", name="Models").press("ArrowRight")
    tab.app.get_by_role("img", name="Training Brier score").wait_for()
    assert not node.is_visible()
    assert tab.errors == []
    tab.close()
