"""The label file: an append-only log in SQLite, as specified in docs/label-file.md."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

from rashowidgets.active.store.records import ColumnLayout, Event, FileHeader, StoredRow, digest

FORMAT = 2
APPLICATION_ID = 0x52574C42  # "RWLB"
MEMORY = ":memory:"
_LOCK_WAIT_SECONDS = 30
_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))

_TABLES = {
    "header": "content TEXT NOT NULL",
    "layouts": "content TEXT NOT NULL",
    "rows": "layout TEXT NOT NULL, cells TEXT NOT NULL, occurrence INTEGER NOT NULL",
    "events": (
        "time TEXT NOT NULL, who TEXT NOT NULL, session TEXT NOT NULL, action TEXT NOT NULL,"
        " row TEXT, label TEXT NOT NULL, reason TEXT, held_out INTEGER NOT NULL,"
        " targets TEXT NOT NULL, details TEXT NOT NULL"
    ),
}


class LabelFileError(ValueError):
    """A label file cannot be used. It was left as it is."""


class NotSavedError(OSError):
    """An action did not reach the disk, so it did not happen."""


@dataclass
class Records:
    """Rows by their uids, and events. ``is_whole`` if they are all that the file holds."""

    rows: dict[str, StoredRow] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    is_whole: bool = False


class LabelFile:
    """Reads and appends records. One thread at a time; any number of processes.

    Each call opens and closes its own connection and uses SQLite's rollback journal: a write-ahead
    log needs shared memory, which network folders lack, and they promise fresh data only on open.
    """

    def __init__(self, path: Path | None, image: bytes | None = None) -> None:
        self.path = path
        self.name = str(path) if path else "The file"
        # With its uid, a record's number shows whether the file was swapped for another copy.
        self._read_up_to: dict[str, tuple[int, str]] = {}
        self._layouts: dict[str, ColumnLayout] = {}
        if path is None:
            self._memory = sqlite3.connect(MEMORY, isolation_level=None, check_same_thread=False)
            if image:
                self._memory.deserialize(image)

    def __del__(self) -> None:
        if self.path is None:
            self._memory.close()

    def header(self) -> FileHeader | None:
        """What the file was made for; None if there is no file, or nothing in it yet."""
        if self.path and not self.path.exists():
            return None
        with self._reading() as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                # SQLite takes a file of one byte for an empty database.
                size = self.path.stat().st_size if self.path else 0
                self._require(size != 1, "is not a label file")
                return None
            application = db.execute("PRAGMA application_id").fetchone()[0]
            self._require(application == APPLICATION_ID, "is not a label file")
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT:
                raise LabelFileError(
                    f"{self.name} has the newer format {version}, and this release reads format"
                    f" {FORMAT}. Upgrade rashowidgets to open it."
                )
            headers = self._select(db, "header", after=0)
            self._require(len(headers) == 1, "is damaged (it has no header)")
            return FileHeader(**json.loads(headers[0][2]))

    def create(self, header: FileHeader, mode: int = 0o666) -> FileHeader:
        """Make the file, unless another process just did; return the header that it has."""
        with self._writing(mode) as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT}")
                for table, columns in _TABLES.items():
                    db.execute(
                        f"CREATE TABLE {table}"
                        f" (seq INTEGER PRIMARY KEY, uid TEXT NOT NULL UNIQUE, {columns})"
                    )
                    for change in ("UPDATE", "DELETE"):
                        db.execute(
                            f"CREATE TRIGGER {table}_no_{change.lower()} BEFORE {change} ON {table}"
                            " BEGIN SELECT RAISE(ABORT, 'a label file is append-only'); END"
                        )
                db.execute("CREATE INDEX events_by_time ON events (time)")
                _insert(db, "header", [(_to_json(header._asdict()),)])
        return self.header() or header

    def check(self) -> None:
        """Refuse a file whose pages or indexes are broken."""
        with self._reading() as db:
            verdict = db.execute("PRAGMA integrity_check(1)").fetchone()[0]
            self._require(verdict == "ok", f"is damaged ({verdict})")

    def read_new(self) -> Records:
        """The records that anyone has added since the last call; all, if it is another copy."""
        with self._reading() as db:
            marks = self._read_up_to
            if not all(_holds(db, table, *mark) for table, mark in marks.items()):
                marks = {}
            found = {
                table: self._select(db, table, marks.get(table, (0, ""))[0]) for table in _TABLES
            }
            for _, uid, content in found["layouts"]:
                parts = json.loads(content)
                self._layouts[uid] = ColumnLayout(
                    tuple(parts["columns"]), tuple(parts["key"]), parts["by_id"],
                    tuple(parts["single"]), tuple(parts["unique"]) if "unique" in parts else None,
                )  # fmt: skip
            rows = {
                uid: StoredRow(self._layouts[layout], tuple(json.loads(cells)), occurrence)
                for _, uid, layout, cells, occurrence in found["rows"]
            }
            events = [_event_from(*record[1:]) for record in found["events"]]
        self._read_up_to = marks | {table: new[-1][:2] for table, new in found.items() if new}
        return Records(rows, events, is_whole=not marks)

    def rewind(self) -> None:
        """Make the next `read_new` give everything."""
        self._read_up_to = {}

    def append(self, rows: Sequence[StoredRow], events: Sequence[Event]) -> None:
        """Write all or nothing, and return when it is on disk. Known records are not repeated."""
        with self._writing() as db:
            if db.execute("PRAGMA user_version").fetchone()[0] < FORMAT:
                # The whole migration: every record of format 1 means the same in format 2.
                db.execute(f"PRAGMA user_version = {FORMAT}")
            layouts = {row.layout for row in rows}
            _insert(db, "layouts", [_layout_fields(layout)[1:] for layout in layouts])
            _insert(db, "rows", [_row_fields(row) for row in rows])
            latest = db.execute("SELECT max(time) FROM events").fetchone()[0]
            _insert(db, "events", [_event_fields(event) for event in _timed(events, latest)])

    def to_bytes(self) -> bytes:
        """A consistent copy of the whole file, even while others write."""
        with self._reading() as db:
            db.execute("SELECT 1 FROM events").fetchone()  # Takes the lock that holds writers off.
            return db.serialize()

    def _select(self, db: sqlite3.Connection, table: str, after: int) -> list[tuple]:
        query = f"SELECT * FROM {table} WHERE seq > ? ORDER BY seq"
        records = db.execute(query, [after]).fetchall()
        for seq, uid, *fields in records:
            self._require(digest(fields) == uid, f"is damaged (record {seq} of its {table})")
        return records

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        if self.path is None:
            with self._memory:
                self._memory.execute(begin)
                yield self._memory
            return
        connection = sqlite3.connect(
            address(self.path), timeout=_LOCK_WAIT_SECONDS, isolation_level=None, uri=True
        )
        with closing(connection) as db, db:
            db.execute("PRAGMA synchronous = EXTRA")
            db.execute("PRAGMA fullfsync = ON")
            db.execute(begin)
            yield db

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._transaction("BEGIN") as db:
                yield db
        except (sqlite3.Error, KeyError, TypeError, UnicodeError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(
                ("SQLITE_BUSY", "SQLITE_CANTOPEN")
            ):
                raise LabelFileError(
                    f"{self.name} cannot be read ({error}). Check that it is a file, that you may"
                    " read it, and that no other program holds it."
                ) from error
            raise self._refusal(f"is damaged, or is not a label file ({error})") from error

    @contextmanager
    def _writing(self, mode: int | None = None) -> Iterator[sqlite3.Connection]:
        """With a ``mode``, a missing file is made."""
        try:
            if mode is not None and self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                # SQLite would never let the group write, whatever the umask allows.
                with suppress(FileExistsError):
                    self.path.touch(mode, exist_ok=False)
            with self._transaction("BEGIN IMMEDIATE") as db:
                yield db
        except (sqlite3.Error, OSError) as error:
            raise NotSavedError(
                f"Not saved: {self.name} cannot be written ({error}). Check that it is still"
                " there, that the disk has room and that you may write to the folder, or give"
                " another `path`."
            ) from error

    def _require(self, condition: bool, fault: str) -> None:
        if not condition:
            raise self._refusal(fault)

    def _refusal(self, fault: str) -> LabelFileError:
        return LabelFileError(
            f"{self.name} {fault}. It was left as it is. Restore a copy, or give another `path`."
        )


def address(path: PurePath) -> str:
    """The URI of a file that exists. SQLite refuses a host in it, so a server goes in the path."""
    name = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{'' if name.startswith('/') else '/'}{name}?mode=rw"


def _holds(db: sqlite3.Connection, table: str, seq: int, uid: str) -> bool:
    return db.execute(f"SELECT uid FROM {table} WHERE seq = ?", [seq]).fetchone() == (uid,)


def row_uid(row: StoredRow) -> str:
    return digest(_row_fields(row))


def _to_json(value: Any) -> str:
    return (
        _JSON.encode(value).encode("utf-8", "backslashreplace").decode()
    )  # Escapes lone surrogates.


def _insert(db: sqlite3.Connection, table: str, records: Sequence[tuple]) -> None:
    if records:
        marks = ", ".join("?" * (len(records[0]) + 1))
        db.executemany(
            f"INSERT INTO {table} VALUES (NULL, {marks}) ON CONFLICT (uid) DO NOTHING",
            [(digest(fields), *fields) for fields in records],
        )


def _timed(events: Sequence[Event], latest: str | None) -> Iterator[Event]:
    """Stamp new events, always after the latest in the file, even if this clock is behind."""
    tick = timedelta(microseconds=1)
    now = datetime.now(UTC)
    if latest:
        now = max(now, datetime.fromisoformat(latest) + tick)
    for number, event in enumerate(events):
        stamp = (now + number * tick).isoformat(timespec="microseconds")
        yield event if event.time else replace(event, time=stamp)


@lru_cache(maxsize=16)
def _layout_fields(layout: ColumnLayout) -> tuple[str, str]:
    content = _to_json({name: part for name, part in layout._asdict().items() if part is not None})
    return digest([content]), content


def _row_fields(row: StoredRow) -> tuple[str, str, int]:
    return _layout_fields(row.layout)[0], _to_json(row.cells), row.occurrence


def _event_fields(event: Event) -> tuple:
    return (
        event.time, event.who, event.session, event.action, event.row, _to_json(event.label),
        event.reason, int(event.held_out), _to_json(event.targets), _to_json(event.details),
    )  # fmt: skip


def _event_from(uid: str, *fields: Any) -> Event:
    time, who, session, action, row, label, reason, held_out, targets, details = fields
    return Event(
        action, who, session, row, json.loads(label), reason, bool(held_out),
        tuple(json.loads(targets)), json.loads(details), time, uid,
    )  # fmt: skip
