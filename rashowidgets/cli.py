"""The ``rashowidgets`` command."""

import argparse
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import chdir
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import rashowidgets as rw
from rashowidgets.runtime.notices import muted, name_some
from rashowidgets.widgets.wording import Control, Wording

_PACKAGE = Path(__file__).parent
_FIRST_NOTEBOOK = "01-rashomon-effect.ipynb"
_READ_OPTIONS = ("header", "separator", "types", "decimal", "dayfirst", "sheet", "encoding")
_SERVERS = {"voila": "rashowidgets.widgets.command.server"}
_ALIASES = {"y": "start_from", "path": "labels", "sample_weight": "weights"}


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(_join_values(sys.argv[1:] if arguments is None else arguments))
    try:
        return options.run(options)
    except (ValueError, OSError) as error:
        _tell(options, str(error), "rashowidgets: ")
        return 2


def _tell(options: argparse.Namespace, message: str, prefix: str = "") -> None:
    print(prefix + Wording(_flags(vars(options)))(message), file=sys.stderr)


def _flags(names: Iterable[str]) -> dict[str, Control]:
    """The flags of these options, by the arguments that they stand for in Python."""
    flags: dict[str, Control] = {name: partial(_flag, name) for name in names if name != "run"}
    flags |= {argument: flags[name] for argument, name in _ALIASES.items() if name in flags}
    return flags | {".astype": "--types NAME=category"}


def _flag(name: str, value: Any) -> str:
    flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
    if value is ... or isinstance(value, bool):
        return flag
    if isinstance(value, dict):
        value = ",".join(f"{key}={item}" for key, item in value.items())
    return f"{flag} {'none' if value is None else shlex.quote(str(value))}"


def _join_values(arguments: Sequence[str]) -> list[str]:
    """argparse would take the value in ``--classes -1,0,1`` for an option."""
    joined: list[str] = []
    for word in arguments:
        if joined[-1:] in (["--classes"], ["--question"]) and not re.match("--[a-z]", word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _header(word: str) -> int | str | None:
    if not (word.isdecimal() or word.lower() in ("auto", "none")):
        raise argparse.ArgumentTypeError(f"give a row number from 0, or 'none', not {word!r}")
    return int(word) if word.isdecimal() else {"auto": "auto", "none": None}[word.lower()]


def _separator(word: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(word, word)


def _types(words: str) -> dict[str, str]:
    """A name may hold commas, since each pair ends with its type."""
    pair = r"(.+?)=\s*(\w+)\s*(?:,|$)"
    if re.sub(pair, "", words):
        raise argparse.ArgumentTypeError(f"give pairs such as zip=category, not {words!r}")
    return {name.strip(): type for name, type in re.findall(pair, words)}


def _parser() -> argparse.ArgumentParser:
    server = argparse.ArgumentParser(add_help=False)
    server.add_argument("--port", type=int, default=8888, help="the first port to try")
    server.add_argument("--no-browser", action="store_true", help="only print the address")
    table = argparse.ArgumentParser(add_help=False, parents=[server])
    table.add_argument("file", type=Path, help="a table: CSV, xlsx, Parquet and others")
    table.add_argument(
        "--header",
        type=_header,
        default="auto",
        metavar="ROW",
        help="the row that names the columns, counted from 0, or 'none'",
    )
    table.add_argument("--separator", type=_separator, help="a character, 'tab' or 'space'")
    table.add_argument(
        "--types",
        type=_types,
        help="such as zip=category,price=number; also date, text, id and ignore",
    )
    table.add_argument("--decimal", choices=".,", help="the decimal mark, if it is ambiguous")
    table.add_argument(
        "--dayfirst", action=argparse.BooleanOptionalAction, help="01/02 is in February"
    )
    table.add_argument("--sheet", help="the sheet of a workbook")
    table.add_argument("--encoding", help="such as cp1251, if the guess is wrong")

    parser = argparse.ArgumentParser("rashowidgets", description=rw.__doc__)
    parser.add_argument("--version", action="version", version=rw.__version__)
    commands = parser.add_subparsers(required=True, metavar="command")
    demo = commands.add_parser("demo", parents=[server], help="open the course in JupyterLab")
    demo.add_argument(
        "--folder", type=Path, default=Path("rashowidgets-demo"), help="where its copy goes"
    )
    demo.set_defaults(run=_demo)
    explore = commands.add_parser("explore", parents=[table], help="explore a file's good models")
    explore.add_argument("--target", help="the column to predict; the app asks if it is left out")
    explore.add_argument("--method", help="the search: swag (the default), trees or another")
    explore.add_argument("--weights", metavar="COLUMN", help="how much each row counts")
    explore.add_argument(
        "--groups", metavar="COLUMN", help="such as a patient's ID, whose rows stay together"
    )
    explore.add_argument(
        "--without",
        metavar="COLUMN",
        action="append",
        default=[],
        help="a column that no model may use; repeat it for more",
    )
    explore.set_defaults(run=_explore)
    label = commands.add_parser(
        "label", parents=[table], help="label a file's rows, or a folder of images"
    )
    label.add_argument("--classes", help="separated by commas: spam,ham")
    label.add_argument("--question", help="what is asked of each row; each has its own labels")
    label.add_argument("--who", help="your name; the page asks if it is left out")
    label.add_argument("--start-from", metavar="COLUMN", help="a column that holds some labels")
    label.add_argument("--id", help="a column that identifies each row")
    label.add_argument(
        "--labels",
        type=Path,
        help="the label file; by default in rashowidgets-labels/ beside the table",
    )
    label.add_argument(
        "--resume", action="store_true", help="go on with the earlier labels, though they differ"
    )
    label.add_argument(
        "--embed",
        nargs="?",
        const=True,
        metavar="MODEL",
        help="learn from the texts' meaning too; optionally a sentence model's name or folder",
    )
    label.add_argument("--find", metavar="CLASS", help="ask first for the likeliest rows of it")
    label.add_argument(
        "--target-recall", type=float, metavar="SHARE", help="with --find, when to stop (0.95)"
    )
    label.set_defaults(run=_label)
    return parser


def _demo(options: argparse.Namespace) -> int:
    # A wheel holds the notebooks inside the package, a checkout beside it.
    source = next(p for p in (_PACKAGE / "notebooks", _PACKAGE.parent / "notebooks") if p.is_dir())
    folder = options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in source.glob("*.ipynb"):
        if not (folder / notebook.name).exists():  # the user may have worked in it
            shutil.copyfile(notebook, folder / notebook.name)
    settings = [
        "--ip=127.0.0.1",
        "--allow-root",
        f"--LabApp.default_url=/lab/tree/{_FIRST_NOTEBOOK}",
    ]
    return _serve("jupyterlab", settings, folder, options)


def _explore(options: argparse.Namespace) -> int:
    from rashowidgets.models.method import method_named

    if options.method is not None:
        method_named(options.method)
    _read_file(options, options.target, options.weights, options.groups, *options.without)
    settings = {name: getattr(options, name) for name in ("target", "method", "groups", "without")}
    settings["sample_weight"] = options.weights
    return _open_app("explore", settings, Path.cwd(), options)


def _label(options: argparse.Namespace) -> int:
    from rashowidgets.active.store.folder import home_of
    from rashowidgets.active.vectors.encoder import EmbeddingError

    names = (options.classes or "").split(",")
    classes = list(dict.fromkeys(filter(None, map(str.strip, names))))
    if len(classes) < 2 and (classes or options.start_from is None):
        raise ValueError("Give two or more classes, such as --classes spam,ham.")
    if options.target_recall is not None and options.find is None:
        raise ValueError("--target-recall needs --find, which names the class to look for.")
    options.file = options.file.expanduser()
    is_folder = options.file.is_dir()
    table = (
        options.file.absolute()
        if is_folder
        else _read_file(options, options.id, options.start_from)
    )
    settings: dict[str, Any] = {
        "classes": classes or None,
        "y": options.start_from,
        "path": options.labels and str(options.labels.expanduser().resolve()),
        **{name: getattr(options, name) for name in ("id", "question", "who", "resume")},
    }
    settings |= _text_settings(options, table)
    home = Path.cwd() if options.labels else home_of(options.file)
    options.file = options.file.absolute()
    # Whatever the page would refuse is refused here. What is said only once is said here too.
    if table is not None:
        on_words: dict[str, Any] = settings | {"embed": False}
        with chdir(home), muted() as notices:
            learner = rw.ActiveLearner(table, **on_words)
        if settings["embed"]:  # The page computes the vectors.
            try:
                learner.features.meaning(settings["embed"])
            except EmbeddingError as error:
                raise ValueError(str(error)) from error
        for notice in notices:
            _tell(options, notice)
        print(f"Labels are kept in {learner.path}", file=sys.stderr)
        del learner, table
    return _open_app("label", settings, home, options)


def _text_settings(options: argparse.Namespace, table: Any) -> dict[str, Any]:
    """A model's folder is found from here, and a class as its column has it, such as 1 for "1"."""
    embed, find = options.embed, options.find
    if isinstance(embed, str) and Path(embed).expanduser().is_dir():
        embed = str(Path(embed).expanduser().resolve())
    if (
        find is not None
        and not options.classes
        and options.start_from in getattr(table, "columns", ())
    ):
        from rashowidgets.active.intake import read_labels

        known = read_labels(None, table[options.start_from], table.index)[0]
        find = next((label for label in known if str(label) == find), find)
    recall = {} if options.target_recall is None else {"target_recall": options.target_recall}
    return {"embed": embed, "find": find, **recall}


def _read_options(options: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in _READ_OPTIONS}
    return {name: v for name, v in given.items() if v != ("auto" if name == "header" else None)}


def _read_file(options: argparse.Namespace, *columns: str | None) -> Any:
    """Fail in the terminal, where the user can correct the command. None if the page will ask."""
    from rashowidgets.files.read import read_file
    from rashowidgets.files.reading import UnreadableColumn
    from rashowidgets.table.text import Ambiguous

    try:
        reading = read_file(options.file, **_read_options(options))
    except (Ambiguous, UnreadableColumn) as doubt:
        return _tell(options, f"{doubt} The page lets you choose.")
    for notice in reading.notices:
        _tell(options, notice)
    for column in columns:
        if column is not None and column not in (table := reading.table):
            raise ValueError(f"There is no column {column!r}. The file has {name_some(table, 30)}.")
    return reading.table


def page(
    app: str, file: str, reading: dict[str, Any], settings: dict[str, Any], memory: str
) -> Any:
    """What the command's page shows: the app, or why not, as the file may have changed since."""
    from rashowidgets.widgets.app import App
    from rashowidgets.widgets.preview.source import Source

    source = Source(Path(file).expanduser().absolute(), file, reading)
    try:
        if app == "explore":
            return rw.explore(source, **settings)
        from rashowidgets.widgets.command.labeling import FolderPage, LabelingPage

        if Path(file).is_dir():
            return FolderPage(Path(file), settings)
        flags = _flags(_ALIASES.get(name, name) for name in settings)
        return LabelingPage(source, settings, flags, Path(memory))
    except (ValueError, OSError) as error:
        (refusal := App()).say(f"{source.title} cannot be opened")
        refusal.fail(Wording(_flags([*settings, "weights"]))(str(error)))
        return refusal


def app_notebook(
    app: str, settings: dict[str, Any], home: Path, options: argparse.Namespace, memory: Path
) -> dict[str, Any]:
    """A notebook that shows the app. The user's text enters it only as Python literals."""
    arguments = app, str(options.file), _read_options(options), settings, str(memory)
    code = [
        "import os",
        "from rashowidgets.cli import page",
        f"os.chdir({str(home)!r})",
        # A reload of the explorer runs this again in the same kernel.
        f"app = globals().get('app') or page{arguments!r}",
        "app",
    ]
    cell = {"cell_type": "code", "id": "app", "source": "\n".join(code), "metadata": {}}
    return {
        "cells": [{**cell, "outputs": [], "execution_count": None}],
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }


def _open_app(app: str, settings: dict[str, Any], home: Path, options: argparse.Namespace) -> int:
    with TemporaryDirectory() as folder:
        notebook = Path(folder) / "rashowidgets.ipynb"
        memory = notebook.with_name("choices")
        notebook.write_text(json.dumps(app_notebook(app, settings, home, options, memory)))
        arguments = [notebook.name, "--Voila.ip=127.0.0.1", "--token", "--show_tracebacks=True"]
        arguments += [
            f"--CommandServer.shared={app == 'explore'}"
        ]  # to label, each tab is a person
        return _serve("voila", arguments, notebook.parent, options)


def _serve(module: str, arguments: list[str], folder: Path, options: argparse.Namespace) -> int:
    if find_spec(module) is None:
        raise ValueError(f"This command needs {module}: {sys.executable} -m pip install {module}")
    command = [
        sys.executable,
        "-m",
        _SERVERS.get(module, module),
        *arguments,
        f"--port={options.port}",
    ]
    command += ["--no-browser"] * options.no_browser
    # Otherwise another environment's "python3" kernel, without this package, could be chosen.
    environment = os.environ | {"JUPYTER_PREFER_ENV_PATH": "1"}
    with subprocess.Popen(command, cwd=folder, env=environment) as server:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal tells the server itself
        signal.signal(signal.SIGTERM, lambda *_: server.terminate())
        return server.wait()
