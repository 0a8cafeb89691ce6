"""The notebooks on one core and 2 GB, as on Binder: the slowest cell and the first app."""

import os
import sys
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from nbclient import NotebookClient

from benchmarks.harness import capped_children, print_table, sized

WIDGET = "application/vnd.jupyter.widget-view+json"
GIGABYTES = 2


def seconds(cell: Any) -> float:
    stamps = cell.metadata.execution
    start, end = (datetime.fromisoformat(stamps[f"iopub.status.{s}"]) for s in ("busy", "idle"))
    return (end - start).total_seconds()


def run(path: Path) -> list[Any]:
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as folder, capped_children(GIGABYTES) as peak:
        client = NotebookClient(notebook, resources={"metadata": {"path": folder}})
        # As from a browser: an app then leaves its picture for a pause.
        client.on_notebook_start = lambda **_: setattr(client.kc, "allow_stdin", True)
        client.execute()
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    apps = [c for c in cells if any(WIDGET in output.get("data", ()) for output in c.outputs)]
    compiled = any("Compiling" in output.get("text", "") for c in cells for output in c.outputs)
    megabytes = peak[0] * 1e3
    first_app = seconds(apps[0]) if apps else ""
    return [path.stem, first_app, max(map(seconds, cells)), megabytes, "yes" if compiled else "no"]


if __name__ == "__main__":
    os.sched_setaffinity(0, [int(sys.argv[1]) if sys.argv[1:] else min(os.sched_getaffinity(0))])
    header = ["Notebook", "First app's cell, s", "Slowest cell, s", "Peak MB", "Compiled"]
    paths = sorted(Path(__file__).parents[1].glob("notebooks/*.ipynb"))
    print_table(header, map(run, sized(paths, paths[:1])))
