"""PostgreSQL, through psycopg 3."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from ..._kernel import settings
from .. import dialects, tokens
from ..address import Address
from ..catalogs import Table, postgres
from ..libraries import require
from ..placeholders import Bound, Style
from ..result import Row
from ..statements import Statement
from . import base
from .base import Change, Engine, NeedsNoTransaction, State

_CHUNK_ROWS = 5000
_LONGEST_MS = 2**31 - 1
# As of `VACUUM` in a transaction, and of a procedure that commits.
_NEEDS_NO_TRANSACTION = ("25001", "2D000")
_IDLE_TIMEOUT = """
    SELECT set_config(name, %s::text, true) FROM pg_settings
    WHERE name = 'idle_in_transaction_session_timeout' AND setting::bigint NOT BETWEEN 1 AND %s"""
_BLOCKERS = """
    SELECT pid, concat_ws(', ', usename, nullif(application_name, '')), state,
        extract(epoch FROM now() - xact_start)::float, query
    FROM pg_stat_activity WHERE pid = ANY(pg_blocking_pids(%s)) ORDER BY xact_start LIMIT 3"""


class Postgres(Engine):
    driver = ("psycopg", "Connection")
    dialect = dialects.POSTGRES
    syntax = tokens.POSTGRES
    style = Style("%s")

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self._psycopg = require("psycopg")
        self.errors = (self._psycopg.Error,)
        # Read now, since another thread may not use the connection.
        self._login = {**connection.info.get_parameters(), "password": connection.info.password}
        self._pid = connection.info.backend_pid

    @classmethod
    def connect(cls, address: Address, read_only: bool) -> Engine:
        psycopg = require("psycopg")
        options = {
            "connect_timeout": base.CONNECT_SECONDS,
            "fallback_application_name": f"replhold {settings.session_id}".strip(),
            # Otherwise psycopg gives bytes for the text of a SQL_ASCII database.
            "client_encoding": "utf8",
            **psycopg.conninfo.conninfo_to_dict(address.url),
        }
        return cls(psycopg.connect(password=address.password, autocommit=True, **options))

    def state(self) -> State:
        status = self._psycopg.pq.TransactionStatus
        before = self.connection.info.transaction_status
        try:
            self.ask("")
            if before == status.IDLE:
                # Without autocommit, psycopg has just begun a transaction.
                self.connection.rollback()
        except self.errors:
            if self.connection.closed:
                return State.GONE
        known = {status.IDLE: State.IDLE, status.INTRANS: State.OPEN, status.INERROR: State.FAILED}
        return known.get(before, State.GONE)

    def ask(self, sql: str, *parameters: object) -> list[Row]:
        with self._cursor() as cursor:
            cursor.execute(sql, parameters or None, prepare=False)
            return list(cursor.fetchall()) if cursor.description else []

    def _cursor(self) -> Any:
        """Whatever factories the connection's owner has given it."""
        return self._psycopg.Cursor(self.connection, row_factory=self._psycopg.rows.tuple_row)

    @contextlib.contextmanager
    def _telling_of_notices(self) -> Iterator[None]:
        texts = []

        def keep(notice: Any) -> None:
            texts.append(": ".join(filter(None, [notice.message_primary, notice.message_detail])))

        self.connection.add_notice_handler(keep)
        try:
            yield
        finally:
            self.connection.remove_notice_handler(keep)
        base.tell_of_warnings(texts)

    def describe(self, error: BaseException) -> str:
        is_drivers = isinstance(error, self._psycopg.DataError) and error.sqlstate is None
        is_unreadable = is_drivers and " too " in str(error)
        return super().describe(error) + (". Cast that column to text." if is_unreadable else "")

    def _begin_reading(self, is_inside: bool) -> None:
        if is_inside:
            self.set_savepoint()
        self.ask("SET LOCAL transaction_read_only = on" if is_inside else "BEGIN READ ONLY")

    def fetch(
        self, statement: Statement, bound: Bound, limit: int | None
    ) -> tuple[list[str], list[Row]]:
        # A stream bounds memory as a server's cursor would, but keeps parallel plans. Its
        # protocol also takes no more than one statement.
        abilities = getattr(self._psycopg, "capabilities", None)
        chunks = {"size": _CHUNK_ROWS} if abilities and abilities.has_stream_chunked() else {}
        with self._cursor() as cursor, self._telling_of_notices():
            stream = cursor.stream(bound.text, bound.parameters or None, **chunks)
            with contextlib.closing(stream):
                rows = list(itertools.islice(stream, limit))
            return base.column_names(cursor) if rows else self._columns_of_last(), rows

    def _columns_of_last(self) -> list[str]:
        """A stream with no rows has no description."""
        described = self.connection.pgconn.describe_prepared(b"")
        encoding = self.connection.info.encoding
        return [described.fname(index).decode(encoding) for index in range(described.nfields)]

    def tables(self) -> list[Table]:
        return postgres.tables(self.ask)

    def begin(self, timeout: float) -> None:
        self.ask("BEGIN")
        limit = min(int((timeout + base.GRACE_SECONDS) * 1000), _LONGEST_MS)
        self.ask(_IDLE_TIMEOUT, limit, limit)

    def change(self, statement: Statement, bound: Bound) -> Change:
        try:
            return self._change(statement, bound)
        except self.errors as error:
            if getattr(error, "sqlstate", None) in _NEEDS_NO_TRANSACTION:
                raise NeedsNoTransaction from None
            raise

    def _change(self, statement: Statement, bound: Bound) -> Change:
        with self._cursor() as cursor, self._telling_of_notices():
            cursor.execute(bound.text, bound.parameters or None, prepare=False)
            rows = cursor.fetchall() if cursor.description else []
            has_count = statement.changes_rows or (cursor.rowcount >= 0 and not cursor.description)
            count = cursor.rowcount if has_count else None
            return Change(count, base.column_names(cursor), rows)

    def change_at_once(self, statement: Statement, bound: Bound) -> Change:
        autocommit, self.connection.autocommit = self.connection.autocommit, True
        try:
            return self._change(statement, bound)
        finally:
            with contextlib.suppress(*self.errors):
                self.connection.autocommit = autocommit

    def mark(self) -> None:
        """Not by a savepoint, since looking for one that is not there fails a transaction."""
        self.ask("SET LOCAL replhold.holding = 'on'")

    def is_marked(self) -> bool:
        return self.ask("SELECT current_setting('replhold.holding', true)") == [("on",)]

    def cancel(self) -> None:
        getattr(self.connection, "cancel_safe", self.connection.cancel)()

    def blocker(self) -> str | None:
        with self._psycopg.connect(**{**self._login, "connect_timeout": 2}) as other:
            found = other.execute(_BLOCKERS, [self._pid]).fetchall()
        holders = [base.describe_session(f"pid {pid} ({who})", *rest) for pid, who, *rest in found]
        return f"a lock held by {'; and '.join(holders)}" if holders else None
