"""The default folder of label files, in which a table and a task find their own again."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rashowidgets.active.store.keys import KeyedTable
from rashowidgets.active.store.labelfile import LabelFile, LabelFileError, NotSavedError, Records
from rashowidgets.active.store.matching import Matcher, links_in
from rashowidgets.active.store.records import GIVEN, FileHeader, Label, digest
from rashowidgets.active.store.task import LabelingTask, questions_differ, read_task
from rashowidgets.runtime.notices import name_some, plural

FOLDER = "rashowidgets-labels"
_LINKS = "other-folders.txt"
_SHARED_ROWS = 0.25  # Two tables are one if this share of either's rows is in the other.
_CHANGED_LABELS = 0.25  # `y` is another task's if it contradicts this share of the last `y`.
_ANY_QUESTION = {"yes", "no", "y", "n", "true", "false", "0", "1", "positive", "negative"}


class OtherFile(NamedTuple):
    """A label file on this table, or on one like it, that is not the one in use.

    ``difference`` says why not, and is empty if it might as well have been.
    """

    path: Path
    question: str | None
    classes: list[Label]
    n_answered: int
    difference: str


@dataclass
class FileChoice:
    """The file to use, the others that the user should hear of, and what to tell them."""

    path: Path
    others: list[OtherFile] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class _Candidate(NamedTuple):
    file: OtherFile
    is_this_table: bool
    rank: tuple[bool, bool, bool, int]  # Larger is better.
    is_own: bool  # It has a default name, so is no task that `path` set apart.
    modified: float


def choose_file(
    table: KeyedTable,
    wanted: FileHeader,
    given: dict[int, Label],
    ignored: Collection[str],
    beside: Path | None,
    resume: bool,
) -> FileChoice:
    """The file of this table and task, here or ``beside`` the table's own file.

    If there is no such file, it gets a name that every kernel agrees on.
    """
    stem = f"{_words(wanted)}-{digest([sorted(wanted.columns), *wanted[1:]])[:8]}"
    candidates, notices = [], []
    for path in _label_files([Path.cwd(), *([beside] if beside else [])]):
        try:
            if candidate := _examine(path, table, wanted, given, ignored):
                candidates.append(candidate)
        except LabelFileError as error:
            if path.stem.startswith(stem):
                raise
            notices.append(f"If this table was labeled before, note: {error}")
    candidates.sort(key=lambda candidate: candidate[1:], reverse=True)
    worked_on = [c for c in candidates if c.file.n_answered]
    fits = [c for c in candidates if not c.file.difference]
    if resume and worked_on and not (fits and fits[0].file.n_answered):
        fits = worked_on[:1]
    best = fits[0] if fits else None
    others = [c.file for c in worked_on if c is not best]
    if best is None or not best.file.n_answered:
        notices += map(starting_anew, others)
        return FileChoice(best.file.path if best else _new_path(stem, given), others, notices)

    rivals = [c.file for c in fits[1:] if c.rank == best.rank]
    if rivals and not (wanted.classes or wanted.question):
        names = ", ".join(shown(file.path) for file in [best.file, *rivals])
        raise ValueError(
            f"This table has several label files: {names}. Give `question`, `classes` or `path`."
        )
    if same := [f for f in others if not f.difference and f.question == best.file.question]:
        names = ", ".join(shown(file.path) for file in same)
        notices.append(f"{names} may also hold labels of this task. To add them, use `merge`.")
    is_vague = best.file.question or (not wanted.target and fit_any_question(wanted.classes))
    if is_vague and not wanted.question:
        notices.append(
            f"Resuming {describe(best.file)}. Is this another question? Then name it, with"
            " question= or --question."
        )
    others = [c.file for c in worked_on if c is not best and c.is_this_table]
    return FileChoice(best.file.path, others, notices)


def describe(file: OtherFile) -> str:
    to = f" to “{file.question}”" if file.question else ""
    return f"the answers{to} on {plural(file.n_answered, 'row')} in {shown(file.path)}"


def starting_anew(file: OtherFile) -> str:
    return (
        f"Starting anew, without {describe(file)}: {file.difference}. To go on with those, give"
        " that file as `path`, with resume=True."
    )


def shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def make_folder(parent: Path) -> Path:
    """The label folder in ``parent``. It holds users' rows, so it is private and kept from Git."""
    folder = parent / FOLDER
    try:
        folder.mkdir(0o700, exist_ok=True)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
    except OSError as error:
        raise NotSavedError(
            f"Not saved: {folder} cannot be made ({error}). Give another `path`."
        ) from error
    return folder


def home_of(table_file: Path) -> Path:
    """Where the command keeps the labels of a file: beside it, or else in the user's home.

    The folder there gets a link to one in the working folder, so both are found from anywhere.
    """
    home = table_file.resolve().parent
    if not os.access(home / FOLDER if (home / FOLDER).exists() else home, os.W_OK | os.R_OK):
        home = Path.home()
    known = _folders([home])
    if any((Path.cwd() / FOLDER).glob("*.sqlite")) and (Path.cwd() / FOLDER).resolve() not in known:
        with (make_folder(home) / _LINKS).open("a", encoding="utf-8") as links:
            print(Path.cwd() / FOLDER, file=links)
    return home


def _folders(parents: Sequence[Path]) -> list[Path]:
    folders = [parent / FOLDER for parent in parents]
    for folder in folders.copy():
        with suppress(OSError):
            folders += map(Path, (folder / _LINKS).read_text("utf-8").splitlines())
    return list(dict.fromkeys(folder.resolve() for folder in folders))


def _label_files(parents: Sequence[Path]) -> list[Path]:
    readable = (folder for folder in _folders(parents) if os.access(folder, os.R_OK))
    return [path for folder in readable for path in sorted(folder.glob("*.sqlite"))]


def _new_path(stem: str, given: dict[int, Label]) -> Path:
    path = make_folder(Path.cwd()) / f"{stem}.sqlite"
    while path.exists() and LabelFile(path).header():  # Another `y` or question has the name.
        path = path.with_name(f"{stem}-{digest([path.name, sorted(given.items())])[:8]}.sqlite")
    return path


def _words(header: FileHeader) -> str:
    words = header.question or "-".join(map(str, header.classes[:3]))
    return re.sub(r"[^a-z0-9]+", "-", words.lower())[:40].strip("-") or "labels"


def fit_any_question(classes: list[Label]) -> bool:
    spellings = {str(label).strip().lower() for label in classes}
    return len(classes) <= 3 and len(spellings & _ANY_QUESTION) >= 2


def _examine(
    path: Path,
    table: KeyedTable,
    wanted: FileHeader,
    given: dict[int, Label],
    ignored: Collection[str],
) -> _Candidate | None:
    """None if the file has nothing to do with this table."""
    if (header := (file := LabelFile(path)).header()) is None:
        return None
    lacking = table.lacks(header.columns)
    if lacking and table.former:
        lacking = min(lacking, table.former.lacks(header.columns), key=len)
    has_its_columns = 2 * len(lacking) < len(header.columns)
    if not has_its_columns and all(table.lacks([c or ""]) for c in (header.id, wanted.id)):
        return None
    records = file.read_new()
    task, matcher = read_task(header, records.events), Matcher(table, header, wanted.id, ignored)
    found = matcher.locate(records.rows, links_in(records.events))
    enough = 1 if header.id else max(1, _SHARED_ROWS * len(records.rows))
    is_this_table = len(found.places) >= enough or (
        matcher.shared >= _SHARED_ROWS and not found.is_other_table
    )
    difference = _other_task(header, task, wanted, records) or _other_y(
        records, found.places, given
    )
    if not is_this_table:
        if difference or not has_its_columns:
            return None
        difference = f"{len(found.places) or 'none'} of its rows are in this table"
        if lacking:
            difference = f"it knows rows by the columns {lacking}, which this table lacks"
    asked = task.current(wanted.classes)
    n_answered = len({event.row for event in records.events if event.reason != GIVEN} - {None})
    is_asked = bool(task.question) == bool(wanted.question)
    rank = n_answered > 0, is_asked, set(task.classes) == asked, len(asked & set(task.classes))
    is_own = bool(re.fullmatch(_words(header) + "(-[0-9a-f]{8})+", path.stem))
    other = OtherFile(path, task.question, task.classes, n_answered, difference)
    return _Candidate(other, is_this_table, rank, is_own, path.stat().st_mtime)


def _other_task(
    header: FileHeader, task: LabelingTask, wanted: FileHeader, records: Records
) -> str:
    """How the file's task differs, if it does. Classes may have been added or left out."""
    if questions_differ(task.question, wanted.question):
        return "that is another question"
    if wanted.question and not task.question:
        return "their question has no name"
    if wanted.target and header.target and wanted.target != header.target:
        return f"they started from the labels in {header.target!r}"
    asked, has = task.current(wanted.classes), set(task.classes)
    first = task.current(header.classes) or has
    if first <= asked or asked <= has or (wanted.question and asked & has):
        return ""
    return f"its classes are {name_some(task.classes)}"


def _other_y(records: Records, places: dict[str, int], given: dict[int, Label]) -> str:
    earlier = {
        places[event.row]: event.label
        for event in records.events
        if event.reason == GIVEN and event.row in places
    }
    changed = [given[row] != label for row, label in earlier.items() if row in given]
    if sum(changed) <= max(1, _CHANGED_LABELS * len(changed)):
        return ""
    return f"`y` contradicts {sum(changed):,} of the labels that they started from"
