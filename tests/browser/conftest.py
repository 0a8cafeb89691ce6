import pytest

from tests.browser import harness


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep the browser tests in one process, where they share one server."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture(scope="session")
def browser():
    if not (harness.CHROMIUM or harness.FIREFOX):
        pytest.skip("The browser tests need chromium on PATH.")
    with harness.open_browser() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(browser):
    with harness.open_server() as server:
        yield server


@pytest.fixture(scope="session")
def shared_lab(browser, server):
    notebook = harness.Notebook(browser, server)
    yield notebook
    notebook.close()


@pytest.fixture
def lab(shared_lab):
    """JupyterLab with no output on the page. All tests share its kernel."""
    yield shared_lab
    errors, shared_lab.errors[:] = shared_lab.errors[:], []
    failures = shared_lab.page.get_by_text("This view could not be drawn").all_inner_texts()
    shared_lab.clear()
    assert not errors + failures
