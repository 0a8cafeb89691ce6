"""Who is at a label file right now, and which rows each of them was dealt.

This lives in a small file of its own beside the label file. It changes at every question and is
worth nothing a minute later, so it is neither synced to disk nor part of the format.
"""

import json
import os
import socket
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rashowidgets.active.store.labelfile import address

_PAGE_SECONDS = 10  # An open page reports far more often than this.
_PROGRAM_SECONDS = 1800
_LOCK_WAIT_SECONDS = 2


class Seat(NamedTuple):
    session: str
    who: str
    process: str
    is_page: bool
    dealt: float
    until: float
    rows: list[int]


class Seats:
    """One learner's seat among the others'. Rows are named by numbers that all tables agree on."""

    def __init__(self, label_file: Path | None, session: str) -> None:
        self._label_file, self._opened = label_file, time.time()
        self.own = Seat(session, "", f"{socket.gethostname()}:{os.getpid()}", False, 0, 0, [])
        self.others: list[Seat] = []
        #: Sessions that this one has taken over from. Their kernels may not have ended yet.
        self.former: set[str] = set()

    @contextmanager
    def visit(self, who: str) -> Iterator[None]:
        """Read `others`, and then publish `own`. Nobody else deals in between.

        Where the file cannot be used, as in a read-only folder, labeling goes on without it.
        """
        self.others, self.own = [], self.own._replace(who=who)
        db = self._begin()
        try:
            if db:
                with suppress(sqlite3.Error):
                    db.execute("DELETE FROM seats WHERE until < ?", [time.time()])
                    records = db.execute("SELECT * FROM seats").fetchall()
                    seats = [Seat._make([*r[:-1], json.loads(r[-1])]) for r in records]
                    self.others = [seat for seat in seats if self._is_other(seat, who)]
            yield
            stay = _PAGE_SECONDS if self.own.is_page else _PROGRAM_SECONDS
            self.own = own = self.own._replace(until=time.time() + stay)
            if db:
                with suppress(sqlite3.Error):
                    fields = [*own[:-1], json.dumps(own.rows)]
                    db.execute("REPLACE INTO seats VALUES (?, ?, ?, ?, ?, ?, ?)", fields)
                    db.commit()
        finally:
            if db:
                db.close()

    def hold(self, rows: list[int]) -> None:
        self.own = self.own._replace(rows=rows, dealt=time.time())

    def leave(self) -> None:
        if self.own.until and (db := self._begin()):
            with closing(db), suppress(sqlite3.Error), db:
                db.execute("DELETE FROM seats WHERE session = ?", [self.own.session])

    def is_page_elsewhere(self, seat: Seat) -> bool:
        return bool(seat.is_page) and seat.process != self.own.process

    def _is_other(self, seat: Seat, who: str) -> bool:
        """One's own earlier seat, as before a cell was run again, holds no rows."""
        is_rival = seat.who != who or seat.dealt > self._opened or self.is_page_elsewhere(seat)
        return is_rival and seat.session not in (self.own.session, *self.former)

    def _begin(self) -> sqlite3.Connection | None:
        if self._label_file is None:
            return None
        path, db = self._label_file.with_name(f".{self._label_file.name}-seats"), None
        try:
            if not path.exists():
                path.touch(self._label_file.stat().st_mode & 0o666, exist_ok=False)
            db = sqlite3.connect(address(path), _LOCK_WAIT_SECONDS, isolation_level=None, uri=True)
            db.execute("PRAGMA synchronous = OFF")
            db.execute("PRAGMA journal_mode = MEMORY")
            db.execute("BEGIN IMMEDIATE")
            columns = ", ".join(Seat._fields[1:])
            db.execute(f"CREATE TABLE IF NOT EXISTS seats (session PRIMARY KEY, {columns})")
        except (sqlite3.Error, OSError) as error:
            if db:
                db.close()
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                with suppress(OSError):
                    path.unlink()
            return None
        return db
