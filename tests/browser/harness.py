"""A real Jupyter server on loopback, and a real Chromium to drive it.

Tests get it through the fixtures of conftest.py. A script can too::

    with open_lab() as lab:
        lab.run("import rashowidgets as rw; rw.explore()")
        lab.screenshots("start")
"""

import ast
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = os.environ.get("RASHOWIDGETS_FIREFOX")  # the path of a Firefox to use instead
AXE = Path(__file__).parents[2] / "js/node_modules/axe-core/axe.min.js"
PATIENCE = 120  # seconds; generous, because a first run compiles

_SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
}

_RUN = """async (code) => {
  const app = window.jupyterapp, notebook = app.shell.currentWidget.content;
  const index = notebook.widgets.length;
  notebook.model.sharedModel.insertCell(index, { cell_type: "code", source: code });
  notebook.activeCellIndex = index;
  await app.commands.execute("notebook:run-cell");
  const outputs = notebook.widgets[index].model.outputs.toJSON();
  return [index, outputs.find((output) => output.output_type === "error")?.traceback];
}"""

_ASK = """async (expression) => {
  const { kernel } = window.jupyterapp.shell.currentWidget.sessionContext.session;
  const request = { code: "", silent: true, user_expressions: { expression } };
  return (await kernel.requestExecute(request).done).content.user_expressions.expression;
}"""


class Server:
    """One Jupyter server, which serves JupyterLab, Notebook 7 and Voila from a scratch folder."""

    def __init__(self, folder):
        self.folder = folder / "work"
        self.folder.mkdir()
        for plugin, values in _SETTINGS.items():
            path = folder / "settings" / f"{plugin.replace(':', '/')}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self.token = f"http://127.0.0.1:{port}", secrets.token_hex(16)
        self.log = folder / "server.log"
        places = ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")
        environment = os.environ | {name: str(folder / name) for name in places}
        environment["JUPYTERLAB_SETTINGS_DIR"] = str(folder / "settings")
        environment["JUPYTERLAB_WORKSPACES_DIR"] = str(folder / "workspaces")
        environment["JUPYTER_TOKEN"] = self.token
        options = [
            *("--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"),
            "--ServerApp.port_retries=0",
            "--LabApp.expose_app_in_browser=True",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            "--LabApp.extension_manager=readonly",
            "--JupyterNotebookApp.expose_app_in_browser=True",
        ]
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *options],
                cwd=self.folder,
                env=environment,
                stdout=log,
                stderr=log,
            )

    def request(self, path, method="GET"):
        headers = {"Authorization": f"token {self.token}"}
        request = urllib.request.Request(f"{self.url}/api/{path}", method=method, headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.loads(reply.read() or "null")

    def wait_until_up(self):
        deadline = time.monotonic() + PATIENCE
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return self.request("status")
            except OSError:
                time.sleep(0.2)
        raise RuntimeError(f"Jupyter did not start:\n{self.log.read_text()}")

    def notebook(self, *cells):
        """Write a notebook of code cells, and return its name."""
        name = f"test-{secrets.token_hex(3)}.ipynb"
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / name)
        return name

    def close(self):
        self._process.terminate()
        self._process.wait()


class Tab:
    """A browser tab. ``page`` is Playwright's, and ``errors`` lists what its scripts threw."""

    def __init__(self, browser, url):
        self.page = browser.new_page(viewport={"width": 1400, "height": 1100})
        self.page.set_default_timeout(PATIENCE * 1000 / 4)
        self.errors = []
        self.page.on("pageerror", self._note_error)
        self.page.goto(url, timeout=PATIENCE * 1000)

    def _note_error(self, error):
        if "blob:" in (error.stack or ""):  # our bundles, not Jupyter's own
            self.errors.append(error.stack)

    @property
    def apps(self):
        return self.page.locator(".rw-app:not(.rw-app .rw-app)")

    @property
    def app(self):
        """The locator of the last app on the page."""
        return self.apps.last

    def settle(self):
        """Wait until every visible view of the last app has drawn itself."""
        self.app.locator(".rw-headline:visible").first.wait_for(timeout=PATIENCE * 1000)
        self.page.wait_for_timeout(400)

    def accessibility_findings(self, app=None):
        """What axe finds serious or critical in an app, by default the last."""
        if not AXE.exists():
            pytest.skip("The accessibility check needs axe: run `npm ci` in js/.")
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        options = "{ resultTypes: ['violations'] }"
        found = (app or self.app).evaluate(f"async (e) => (await axe.run(e, {options})).violations")
        return [
            f"{rule['id']}: {node['html'][:200]} {node['failureSummary']}"
            for rule in found
            if rule["impact"] in ("serious", "critical")
            for node in rule["nodes"][:3]
        ]

    def screenshot(self, path, width=1400):
        """Picture the last app, whole, in a window of this width."""
        self.page.set_viewport_size({"width": width, "height": 1100})
        self.settle()
        height = round(self.app.bounding_box()["height"]) + 400
        self.page.set_viewport_size({"width": width, "height": max(height, 1100)})
        self.settle()
        self.app.screenshot(path=path)

    def close(self):
        self.page.close()


class Notebook(Tab):
    """A new notebook with a kernel of its own, in JupyterLab or, with ``host="notebooks"``, 7."""

    def __init__(self, browser, server, host="lab", name=None):
        self.server, self.name = server, name or server.notebook("")
        route = "doc/tree" if host == "lab" else host
        super().__init__(browser, f"{server.url}/{route}/{self.name}?token={server.token}")
        self._wait_for_kernel()
        if host == "lab":
            self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def reload(self):
        """Load the page again. The kernel stays."""
        self.page.reload(timeout=PATIENCE * 1000)
        self._wait_for_kernel()

    @contextmanager
    def on_a_laptop(self):
        """A window of 1366 x 768 with the file browser open."""
        before = self.page.viewport_size
        self.page.set_viewport_size({"width": 1366, "height": 768})
        self.page.evaluate("jupyterapp.shell.expandLeft()")
        try:
            yield
        finally:
            self.page.evaluate("jupyterapp.shell.collapseLeft()")
            self.page.set_viewport_size(before)

    def overflow(self):
        """By how many pixels the last app is higher than what shows of the notebook."""
        room = self.page.locator(".jp-WindowedPanel-outer").last.bounding_box()["height"]
        return max(0, round(self.app.bounding_box()["height"] - room))

    def _wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status"
            " === 'idle'",
            timeout=PATIENCE * 1000,
        )
        self.page.evaluate("async () => { await jupyterapp.restored; }")

    def run(self, code):
        """Run code in a new cell, raise if it fails, and return the locator of its output."""
        index, traceback = self.page.evaluate(_RUN, code)
        if traceback:
            raise AssertionError(re.sub(r"\x1b\[[\d;]*m", "", "\n".join(traceback)))
        return self.page.locator(".jp-Notebook .jp-Cell").nth(index).locator(".jp-OutputArea")

    def ask(self, expression):
        """The value in the kernel of an expression made of plain lists, numbers and text."""
        reply = self.page.evaluate(_ASK, f"repr({expression})")
        if reply["status"] != "ok":
            raise AssertionError(f"{expression}: {reply['ename']}: {reply['evalue']}")
        return ast.literal_eval(ast.literal_eval(reply["data"]["text/plain"]))

    def until(self, expression, seconds=PATIENCE / 4):
        """Wait until an expression is true in the kernel: actions reach it on another thread."""
        deadline = time.monotonic() + seconds
        while not self.ask(f"bool({expression})"):
            assert time.monotonic() < deadline, f"Never became true: {expression}"
            self.page.wait_for_timeout(50)

    def clear(self):
        """Remove every output from the page; the kernel keeps its variables."""
        self.page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")

    def theme(self, name):
        """Switch to the "light" or the "dark" theme."""
        theme = f"JupyterLab {name.title()}"
        command = "(theme) => jupyterapp.commands.execute('apputils:change-theme', { theme })"
        self.page.evaluate(command, theme)
        self.page.wait_for_selector(f"body[data-jp-theme-name='{theme}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def screenshots(self, prefix):
        """Write PREFIX-dark-900.png and PREFIX-light-1400.png."""
        for theme, width in (("dark", 900), ("light", 1400)):
            self.theme(theme)
            self.screenshot(f"{prefix}-{theme}-{width}.png", width)

    def close(self):
        super().close()
        for session in self.server.request("sessions"):
            if session["path"] == self.name:
                self.server.request(f"sessions/{session['id']}", "DELETE")


def open_voila(browser, server, *cells):
    """A tab in which Voila has run these cells."""
    return Tab(browser, f"{server.url}/voila/render/{server.notebook(*cells)}?token={server.token}")


@contextmanager
def open_server():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        try:
            server.wait_until_up()
            yield server
        finally:
            server.close()


@contextmanager
def open_browser():
    with sync_playwright() as playwright:
        # No name resolves, so a page that needs the network fails here as it would offline.
        options = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        if FIREFOX:  # a stock build, which Playwright drives through WebDriver BiDi
            offline = {"network.dns.disabled": True, "network.proxy.type": 0}
            browser = playwright.firefox.launch(
                channel="moz-firefox", executable_path=FIREFOX, firefox_user_prefs=offline
            )
        else:
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=options)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def open_lab(host="lab"):
    """A server, a browser and a notebook, for a script."""
    with open_server() as server, open_browser() as browser:
        yield Notebook(browser, server, host)
