"""Opening the labeling app in a folder of its own."""

import pytest

import rashowidgets as rw
from tests.widgets.labeling.helpers import CLASSES, X


@pytest.fixture
def open_app(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    apps = []

    def open_app(data=X, classes=CLASSES, **settings):
        apps.append(rw.label(data, classes, **settings))
        return apps[-1]

    yield open_app
    for app in apps:
        if app.comm is not None:
            assert app.wait().header.problem == app.why.change.title == ""
        app.close()
