"""SQLite, through the standard library."""

from __future__ import annotations

import contextlib
import itertools
import os
import pathlib
from collections.abc import Iterator
from typing import Any

from .. import dialects, main_thread, tokens
from ..address import Address
from ..catalogs import Table, sqlite
from ..libraries import require
from ..placeholders import Bound, Style
from ..result import Row
from ..statements import Statement
from . import base
from .base import Change, Engine, FileIdentity, State

# Python handles a signal only while it runs, so SQLite calls back after this many steps.
_STEPS = 100_000


class Sqlite(Engine):
    driver = ("sqlite3", "Connection")
    dialect = dialects.SQLITE
    syntax = tokens.SQLITE
    style = Style("?")

    def __init__(self, connection: Any, is_own: bool = False) -> None:
        super().__init__(connection)
        self._sqlite3 = require("sqlite3")
        self.errors = (self._sqlite3.Error, self._sqlite3.Warning)
        self._path: str = self.ask("PRAGMA database_list")[0][2]
        self._file = FileIdentity(self._path if is_own else None)
        self._was_query_only = 0
        if not is_own:
            main_thread.prepare()

    @classmethod
    def connect(cls, address: Address, read_only: bool) -> Engine:
        url = "file::memory:"
        if address.path:
            url = pathlib.Path(address.path).as_uri() + ("?mode=ro" if read_only else "")
        connect = require("sqlite3").connect
        connection = connect(url, uri=True, isolation_level=None, check_same_thread=False)
        return cls(connection, is_own=True)

    def state(self) -> State:
        try:
            is_inside = self.connection.in_transaction
            self.connection.total_changes  # noqa: B018 - it raises once the connection is closed
        except self.errors:
            return State.GONE
        if self._file.has_changed():
            return State.GONE
        return State.OPEN if is_inside else State.IDLE

    def ask(self, sql: str, *parameters: object) -> list[Row]:
        def run() -> list[Row]:
            with self._executing(Bound(sql, list(parameters))) as cursor:
                return list(cursor)

        return main_thread.call(run) if self._is_out_of_reach() else run()

    def _is_out_of_reach(self) -> bool:
        """A cell's own connection serves only the thread that made it, and so not the timer's."""
        try:
            self.connection.cursor()
        except self._sqlite3.ProgrammingError as error:
            return "thread" in str(error) and main_thread.takes_calls()
        return False

    @contextlib.contextmanager
    def _executing(self, bound: Bound) -> Iterator[Any]:
        self.connection.set_progress_handler(lambda: 0, _STEPS)
        try:
            with contextlib.closing(self.connection.cursor()) as cursor:
                cursor.row_factory = None
                yield cursor.execute(*bound)
        finally:
            self.connection.set_progress_handler(None, 0)

    def describe(self, error: BaseException) -> str:
        text = super().describe(error)
        if text.startswith("Could not decode to UTF-8"):
            return f"{text.partition(' with text')[0]}. Cast it as a blob."
        holders = _lock_holders(self._path) if text == "database is locked" else []
        return f"{text}, by {' and '.join(holders)}" if holders else text

    def _begin_reading(self, is_inside: bool) -> None:
        ((self._was_query_only,),) = self.ask("PRAGMA query_only")
        self.ask("PRAGMA query_only = 1")

    def _end_reading(self, is_inside: bool) -> None:
        self.ask(f"PRAGMA query_only = {self._was_query_only}")

    def fetch(
        self, statement: Statement, bound: Bound, limit: int | None
    ) -> tuple[list[str], list[Row]]:
        with self._executing(bound) as cursor:
            return base.column_names(cursor), list(itertools.islice(cursor, limit))

    def tables(self) -> list[Table]:
        return sqlite.tables(self.ask, self.errors)

    def remark_on(self, tables: list[Table]) -> str:
        has_any = any(key.kind == "fk" for table in tables for key in table.keys)
        return (
            "foreign_keys is off" if has_any and self.ask("PRAGMA foreign_keys") == [(0,)] else ""
        )

    def begin(self, timeout: float) -> None:
        self.ask("BEGIN IMMEDIATE")

    def change(self, statement: Statement, bound: Bound) -> Change:
        with self._executing(bound) as cursor:
            columns, rows = base.column_names(cursor), list(cursor)
        # The module's own count misses a statement that starts with WITH or a comment.
        count = self.ask("SELECT changes()")[0][0] if statement.changes_rows else None
        return Change(count, columns, rows)

    def cancel(self) -> None:
        self.connection.interrupt()


def _lock_holders(path: str) -> list[str]:
    """Only Linux tells. Those that write come first, and alone, if there are any."""
    try:
        files = {str(os.stat(it).st_ino) for it in (path, f"{path}-shm") if os.path.exists(it)}
        lines = pathlib.Path("/proc/locks").read_text().splitlines()
        locks = [line.split()[-5:-2] for line in lines]
        locks = [lock for lock in locks if lock[2].rpartition(":")[2] in files]
        pids = {pid for kind, pid, _ in locks if kind == "WRITE"} or {pid for _, pid, _ in locks}
        return [_name(pid) for pid in sorted(pids)]
    except OSError:
        return []


def _name(pid: str) -> str:
    if int(pid) == os.getpid():
        return "another connection in this kernel"
    return f"pid {pid} ({pathlib.Path(f'/proc/{pid}/comm').read_text().strip()})"
