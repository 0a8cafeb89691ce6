"""From no data to an explorer, without writing code."""

from rashowidgets.datasets import load_boston


def test_upload_choose_a_target_and_change_a_setting(lab):
    X, y = load_boston()
    content = X.assign(value=y, copy=y).to_csv(index=False, sep=";", decimal=",").encode()
    lab.run("import rashowidgets as rw; start = rw.explore(); start")
    lab.settle()
    file = {"name": "homes.csv", "mimeType": "text/csv", "buffer": content}
    lab.app.locator("input[type=file]").set_input_files(file)
    lab.app.get_by_text("506 rows and 7 columns").wait_for()
    lab.app.get_by_label("Type of crim").select_option(label="Left out")
    lab.app.get_by_role("button", name="Not for models (1)").click()
    lab.app.get_by_label("Type of rm").wait_for(state="detached")
    assert lab.accessibility_findings() == []
    lab.app.get_by_label("Predict").select_option(label="value")
    lab.app.get_by_label("Most variables").fill("2")
    lab.app.get_by_label("without").select_option(label="nox")
    lab.app.get_by_role("button", name="Remove: nox").wait_for()
    lab.app.get_by_role("button", name="Search without copy").click()
    lab.app.locator('[data-variable="rm"]').wait_for(timeout=120_000)
    assert lab.ask("start.selection.schema.names") == tuple(X.columns.drop(["nox", "crim"]))
    assert lab.ask("int(start.search.evaluated_['size'].max())") == 2
    assert lab.ask("sorted(set(start.model.predict(rw.datasets.load_boston()[0])))") == [
        "high",
        "low",
    ]
    assert not lab.app.get_by_label("Predict").is_visible()
    with lab.on_a_laptop():
        lab.settle()
        # Only the line of Python, which no click in the results changes, may lie below the edge.
        assert lab.overflow() <= lab.app.locator(".rw-code").bounding_box()["height"] + 16
    lab.app.get_by_role("button", name="Change the search").click()
    lab.app.get_by_label("Predict").select_option(label="rm")
    lab.app.get_by_text("These results are out of date").wait_for()
    lab.app.get_by_role("button", name="Search", exact=True).click()
    lab.app.get_by_text("Predicting rm").wait_for(timeout=120_000)
    assert lab.ask("start.search.max_size") == 2
    lab.app.get_by_role("tab", name="Compare").click()
    lab.app.get_by_role("cell", name="value", exact=True).first.click()
    lab.app.get_by_text("Predicting value").wait_for()
    lab.ask("start.close()")


def test_the_audit_has_errors_until_the_final_refit(lab):
    lab.run(
        "import rashowidgets as rw\n"
        "X, y = rw.datasets.load_credit()\n"
        "loans = rw.explore(X[:1000], y[:1000], max_size=2, delta=0.2, cv=3); loans"
    )
    lab.app.get_by_role("button", name="Audit", exact=True).click(timeout=120_000)
    lab.app.get_by_role("tab", name="Groups").wait_for()
    assert "of 200)" in lab.app.inner_text()
    lab.app.get_by_role("button", name="Refit on all rows").click()
    lab.app.get_by_text("Refitted on all 1,000 rows").wait_for()
    lab.until("loans.wait().explorer.test is None")
    lab.app.get_by_role("button", name="Audit", exact=True).click()
    lab.app.get_by_text("These are the training rows").wait_for()
    lab.app.get_by_role("tab", name="Curves").wait_for()
    assert not lab.app.get_by_role("tab", name="Groups").count()
    lab.ask("loans.close()")


def test_cancel_stops_a_long_search(lab):
    lab.run(
        "import rashowidgets as rw\n"
        "from sklearn.ensemble import GradientBoostingClassifier\n"
        "X, y = rw.datasets.load_parkinsons()\n"
        "slow = rw.explore(X, y, estimator=GradientBoostingClassifier(), n_jobs=1); slow"
    )
    lab.app.get_by_role("button", name="Cancel").click()
    lab.app.get_by_text("The search did not finish").wait_for()
    assert lab.ask("slow.wait(30).header.busy") is None
    lab.ask("slow.close()")
