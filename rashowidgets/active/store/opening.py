"""Opening the label file of a table and a task, and bringing in labels from elsewhere."""

import getpass
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rashowidgets.active.store.folder import OtherFile, choose_file
from rashowidgets.active.store.keys import KeyedTable, RowKeys
from rashowidgets.active.store.labelfile import MEMORY, LabelFile, LabelFileError
from rashowidgets.active.store.labels import LabelStore
from rashowidgets.active.store.matching import Matcher, links_in
from rashowidgets.active.store.records import GIVEN, Event, FileHeader, Label
from rashowidgets.active.store.task import LabelingTask, questions_differ, read_task, require_room
from rashowidgets.runtime.notices import name_some, plural


@dataclass
class Request:
    """What the user asked for. ``ignored`` columns hold labels, so they do not identify a row."""

    who: str | None = None
    id: str | None = None
    question: str | None = None
    classes: list[Label] = field(default_factory=list)
    given: dict[int, Label] = field(default_factory=dict)
    target: str | None = None
    ignored: Sequence[str] = ()
    resume: bool = False
    beside: Path | None = None


def open_store(
    table: KeyedTable, path: str | os.PathLike | None, request: Request
) -> tuple[LabelStore, list[OtherFile], list[str]]:
    """The labels, the other files on this table, and notices."""
    if request.id is not None:
        table.id_keys(request.id)
    columns = [name for name in table.columns if name not in request.ignored] or table.columns
    wanted = FileHeader(
        columns, request.id, request.classes, request.target, table.keys(columns).sketch,
        request.question,
    )  # fmt: skip
    is_chosen, others, notices = path is not None, [], []
    if path is None:
        choice = choose_file(
            table, wanted, request.given, request.ignored, request.beside, request.resume
        )
        path, others, notices = choice.path, choice.others, choice.notices
    file = LabelFile(None if path == MEMORY else Path(path).expanduser().resolve())
    header = file.header() or file.create(wanted, 0o666 if is_chosen else 0o600)
    file.check()
    matcher = Matcher(table, header, request.id, request.ignored)
    keys = _keys(table, header, request.id, columns)
    keys.layout = keys.layout._replace(unique=tuple(table.identifiers(columns)))
    store = LabelStore(file, matcher, keys, request.classes, request.who or _login_name())
    own = read_task(header, list(store.log.values()))
    if is_chosen and not request.resume:
        _require_a_match(file, header, table, len(store.rows), len(store.places))
        listed = request.classes if len(request.classes) > 1 and store.rows else []
        _require_one_task(file, own, request.question, listed)
    require_room(len(store.classes))
    if request.classes and (
        unlisted := set(header.classes) & set(store.classes) - {*request.classes}
    ):
        notices.append(
            f"The label file also has the classes {name_some(sorted(unlisted, key=str))}. They are"
            " kept, with their labels, until you remove them."
        )
    events = [store.event("class", label=c) for c in request.classes if c not in own.names]
    if request.question and (not own.question or questions_differ(own.question, request.question)):
        events.append(store.event("question", label=request.question))
    return store, others, notices + _write_given(store, request.given, events)


def merge(store: LabelStore, other: LabelFile) -> int:
    """Add what another label file holds and this one does not; return how many events."""
    if (header := other.header()) is None:
        raise LabelFileError(f"{other.name} is missing or empty.")
    other.check()
    records = other.read_new()
    matcher = Matcher(store.table, header, store.matcher.id, store.matcher.evidence.ignored)
    matcher.own_key = store.header.columns
    places = matcher.locate(records.rows, links_in(records.events)).places
    _require_a_match(other, header, store.table, len(records.rows), len(places))
    theirs = read_task(header, records.events)
    _require_one_task(other, theirs, store.task.question, list(store.task.names))
    require_room(len({*store.task.current(theirs.classes), *store.classes}))
    new = [event for event in records.events if event.uid not in store.log]
    missing = [c for c in header.classes if c not in store.task.names and c in theirs.classes]
    concurrent = store.concurrent.copy()
    store.write([*new, *(store.event("class", label=c) for c in missing)], [*records.rows.values()])
    store.concurrent = concurrent  # One's own answers from another machine are still one's own.
    return len(new)


def _login_name() -> str:
    try:
        return os.environ.get("JUPYTERHUB_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container may run under a user id that has no name.
        return "unknown"


def _keys(table: KeyedTable, header: FileHeader, id: str | None, columns: list[str]) -> RowKeys:
    """What new answers know their rows by."""
    if id is not None:
        return table.id_keys(id)
    if header.id is not None and table.identifies(header.id):
        return table.id_keys(header.id)
    return table.keys(columns if table.lacks(header.columns) else header.columns)


def _require_a_match(
    file: LabelFile, header: FileHeader, table: KeyedTable, n_rows: int, n_found: int
) -> None:
    if n_rows and not n_found:
        why = f"none of its {n_rows:,} rows is here, or their values have changed"
        if lacking := table.lacks(header.columns):
            why = f"it knows rows by the columns {lacking}, which this table lacks"
        raise LabelFileError(
            f"{file.name} matches no row of this table: {why}. It was left as it is. Use another"
            " file for another table. If these are its rows, open it with resume=True or --resume,"
            " and match them."
        )


def _require_one_task(
    file: LabelFile, theirs: LabelingTask, question: str | None, classes: Sequence[Label]
) -> None:
    if questions_differ(theirs.question, question):
        raise LabelFileError(
            f"{file.name} is for another task: its question is “{theirs.question}”. It was left as"
            " it is. Use another file, or reword the question with resume=True or --resume."
        )
    if theirs.classes and classes and theirs.names.keys().isdisjoint(classes):
        raise LabelFileError(
            f"{file.name} is for another task: its classes are {name_some(theirs.classes)}, and"
            f" these are {name_some(classes)}. It was left as it is. Use its classes, or another"
            " file."
        )


def _write_given(store: LabelStore, given: dict[int, Label], events: list[Event]) -> list[str]:
    """Record ``events``, and the labels of ``y`` that are news. Returns notices."""
    history = store.history
    earlier = {
        history.row_of[e.uid]: store.log[e.uid].label for e in history.events if e.reason == GIVEN
    }
    new = [row for row, label in given.items() if earlier.get(row) != label]
    stored, corrected, outdated = store.stored_rows(new), [], []
    for uid, row in zip(stored, new, strict=True):
        label, verdict = store.task.names.get(given[row], given[row]), store.verdicts.get(row)
        replaced: tuple[str, ...] = ()
        if verdict and verdict.action != "skip" and verdict.label != label:
            # A `y` that was taken from these very answers is out of date, not a correction.
            if row not in earlier and any(e.label == label for e in history.by_row[row]):
                outdated.append(row)
            else:
                corrected.append(row)
                replaced = tuple(event.uid for event in history.opinions(row))
        held_out = store.held_out.get(row, False)
        fields = {"label": given[row], "reason": GIVEN, "held_out": held_out, "targets": replaced}
        events.append(store.event("label", row=uid, **fields))
    if events:
        store.write(events, list(stored.values()))
    told = [
        (corrected, "`y` has a new label for {}, which replaces the one in the label file: {}."),
        (outdated, "`y` is older than the answers on {}, so those stand: {}."),
    ]
    index = store.table.frame.index
    return [
        text.format(plural(len(rows), "row"), name_some(index[rows])) for rows, text in told if rows
    ]
