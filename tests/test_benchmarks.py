"""Every benchmark runs once at a tiny size, and prints all its tables."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.browser.harness import CHROMIUM

ROOT = Path(__file__).parents[1]
PEER_SCRIPTS = {"projection_kulprit.py"}  # run by another benchmark, in the peer's environment
PROGRAMS = [
    path
    for path in sorted(ROOT.glob("benchmarks/**/*.py"))
    if path.name not in PEER_SCRIPTS and "__main__" in path.name + path.read_text("utf-8")
]
TABLE = re.compile(r"^\| (.*) \|\n\| ---.*\n((?:\|.*\n)*)", re.MULTILINE)


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__main__")


@pytest.mark.skipif(sys.platform != "linux", reason="The benchmarks read memory from /proc.")
@pytest.mark.timeout(900)  # The first to run may compile every kernel.
@pytest.mark.parametrize("path", PROGRAMS, ids=module_of)
def test_a_tiny_run_prints_every_table(path, tmp_path):
    source = path.read_text("utf-8")
    if "open_lab" in source and CHROMIUM is None:
        pytest.skip("This benchmark needs chromium on PATH.")
    tiny = {"RASHOWIDGETS_BENCHMARK_TINY": "1", "RASHOWIDGETS_BENCHMARK_DATA": str(tmp_path)}
    command = [sys.executable, "-m", module_of(path)]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | tiny, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    tables = TABLE.findall(done.stdout)
    assert len(tables) >= max(source.count("print_table("), 1), done.stdout
    for header, body in tables:
        rows = [line[2:-2].split(" | ") for line in body.splitlines()]
        assert {len(row) for row in rows} == {len(header.split(" | "))}, body
        assert not re.search(r"\bnan\b", body), body
