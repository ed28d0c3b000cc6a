"""MySQL and MariaDB, through PyMySQL."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
from collections.abc import Iterator
from typing import Any

from ..._kernel import notes
from .. import dialects, tokens
from ..address import Address
from ..catalogs import Table, mysql
from ..errors import DatabaseError
from ..libraries import require
from ..placeholders import Bound, Style
from ..result import Row
from ..statements import Statement
from . import base, mysql_locks
from .base import Change, Engine, State

_IN_TRANSACTION = 1
_READ_ONLY_ERROR = 1792
_INCOMPLETE_ROLLBACK = 1196
_USUAL_SOCKETS = ("/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock")
# In an INSERT, an UPDATE or a DELETE, no table that is written is named after one of these.
_AFTER_TARGETS = ("select", "values", "value", "set", "where")
_WITHOUT_TRANSACTIONS = """
    SELECT table_name, t.engine FROM information_schema.tables t
    JOIN information_schema.engines e ON e.engine = t.engine
    WHERE e.transactions <> 'YES' AND lower(table_name) IN %s
        AND (table_schema = database() OR lower(table_schema) IN %s)"""


class Mysql(Engine):
    driver = ("pymysql.connections", "Connection")
    dialect = dialects.MYSQL
    style = Style("%s")

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self._pymysql = require("pymysql")
        self.errors = (self._pymysql.Error,)
        if "MariaDB" in connection.get_server_info():
            self.title = "MariaDB"
        self._id = connection.thread_id()
        self._is_inside = False
        self._own_wait_timeout: int | None = None
        self._read_sql_mode()

    @classmethod
    def connect(cls, address: Address, read_only: bool) -> Engine:
        pymysql, parts = require("pymysql"), address.parts
        socket = parts["socket"]
        if not socket and not parts["host"]:
            socket = next(filter(os.path.exists, _USUAL_SOCKETS), None)
        security = {key: parts[key] for key in ("ssl_ca", "ssl_cert", "ssl_key") if parts[key]}
        if parts["ssl_ca"]:
            security.update(ssl_verify_cert=True, ssl_verify_identity=True)
        connection = pymysql.connect(
            **{key: parts[key] for key in ("host", "port", "user", "database")},
            # Left to PyMySQL, it would be encoded as Latin-1.
            password=(address.password or "").encode(),
            unix_socket=socket,
            autocommit=True,
            connect_timeout=base.CONNECT_SECONDS,
            # An UPDATE then counts the rows that it matched, as on the other engines.
            client_flag=pymysql.constants.CLIENT.FOUND_ROWS,
            **security,
        )
        return cls(connection)

    def _read_sql_mode(self) -> None:
        self.syntax = tokens.mysql(self.ask("SELECT @@sql_mode")[0][0])

    @contextlib.contextmanager
    def _other_connection(self) -> Iterator[Any]:
        """Yields a cursor of it."""
        own = self.connection
        login = {key: getattr(own, key) for key in ("host", "port", "user", "unix_socket")}
        # Only a connection that has a certificate to check has to be given its context.
        context = getattr(own, "ctx", None)
        security = {"ssl": context} if context and (context.verify_mode or self.lender) else {}
        other = self._pymysql.connect(
            **login, password=own.password, connect_timeout=2, read_timeout=5, **security
        )
        with contextlib.closing(other):
            yield other.cursor()

    def state(self) -> State:
        try:
            # Only an answer like this one has the status in it. A result or an error does not.
            self.connection.ping(reconnect=False)
        except (self._pymysql.Error, OSError):
            return State.GONE
        return State.OPEN if self.connection.server_status & _IN_TRANSACTION else State.IDLE

    def ask(self, sql: str, *parameters: object) -> list[Row]:
        with self.connection.cursor(self._pymysql.cursors.Cursor) as cursor:
            cursor.execute(sql, parameters or None)
            return list(cursor.fetchall())

    def why_not_held(self, statement: Statement) -> str | None:
        if cause := statement.why_not_held():
            return cause
        code = itertools.takewhile(
            lambda token: token.depth > 0 or token.text not in _AFTER_TARGETS, statement.tokens
        )
        names = [token.text for token in code if token.kind != "mark" and token.depth == 0]
        if statement.changes_rows:
            for table, engine in self.ask(_WITHOUT_TRANSACTIONS, names, names):
                return f"a write to the {engine} table {table}"
        return None

    def _begin_reading(self, is_inside: bool) -> None:
        self._is_inside = is_inside
        if is_inside:
            self.set_savepoint()
        else:
            self.ask("START TRANSACTION READ ONLY")

    def fetch(
        self, statement: Statement, bound: Bound, limit: int | None
    ) -> tuple[list[str], list[Row]]:
        if self._is_inside and not statement.is_report:
            self._refuse_hidden_write(bound)
        cursor = self.connection.cursor(self._pymysql.cursors.SSCursor)
        try:
            cursor.execute(bound.text, bound.parameters or None)
            rows = list(itertools.islice(iter(cursor.read_next, None), limit))
            if len(rows) == limit:
                # Otherwise closing the cursor would read all the rest.
                with contextlib.suppress(*self.errors):
                    self.cancel()
            else:
                self._tell_of_warnings(cursor)
            return base.column_names(cursor), rows
        finally:
            with contextlib.suppress(*self.errors, AttributeError):
                cursor.close()

    def _refuse_hidden_write(self, bound: Bound) -> None:
        """A transaction cannot turn read-only. So another that is plans the query, which fails if
        it reaches a function that writes. Past that check, the savepoint takes a write back."""
        ((database,),) = self.ask("SELECT database()")
        try:
            with self._other_connection() as other:
                if database:
                    other.connection.select_db(database)
                other.execute("START TRANSACTION READ ONLY")
                other.execute("EXPLAIN " + bound.text, bound.parameters or None)
        except self.errors as error:
            if error.args[:1] == (_READ_ONLY_ERROR,):
                raise DatabaseError("Nothing was run: that query writes. Use db.write.") from None

    def tables(self) -> list[Table]:
        return mysql.tables(self.ask)

    def remark_on(self, tables: list[Table]) -> str:
        return mysql.other_databases(self.ask)

    def begin(self, timeout: float) -> None:
        if self._own_wait_timeout is None:
            self._own_wait_timeout = int(self.ask("SELECT @@wait_timeout")[0][0])
        limit = min(math.ceil(timeout + base.GRACE_SECONDS), self._own_wait_timeout)
        self.ask("SET SESSION wait_timeout = %s", limit)
        self.ask("START TRANSACTION")

    def change(self, statement: Statement, bound: Bound) -> Change:
        with self.connection.cursor(self._pymysql.cursors.Cursor) as cursor:
            cursor.execute(bound.text, bound.parameters or None)
            has_count = statement.changes_rows or (cursor.rowcount > 0 and not cursor.description)
            count = cursor.rowcount if has_count else None
            change = Change(count, base.column_names(cursor), list(cursor.fetchall()))
            while cursor.nextset():
                if cursor.description:
                    notes.add("it gave several results, of which only the first is kept")
            self._tell_of_warnings(cursor)
            return change

    def _tell_of_warnings(self, cursor: Any) -> None:
        if getattr(cursor, "warning_count", 0):
            base.tell_of_warnings([text for _, _, text in self.ask("SHOW WARNINGS")])

    def change_at_once(self, statement: Statement, bound: Bound) -> Change:
        change = super().change_at_once(statement, bound)
        self._read_sql_mode()
        return change

    def take_back(self, error: BaseException) -> bool:
        is_done = super().take_back(error)
        if is_done:
            self._tell_of_what_stays()
        return is_done

    def commit(self) -> None:
        super().commit()
        self._restore_wait_timeout()

    def roll_back(self) -> None:
        self.ask("ROLLBACK")
        self._tell_of_what_stays()
        self._restore_wait_timeout()

    def _tell_of_what_stays(self) -> None:
        """A view, a trigger or a function may have reached a table without transactions."""
        if any(warning[1] == _INCOMPLETE_ROLLBACK for warning in self.ask("SHOW WARNINGS")):
            notes.add("the rollback left changes in a table without transactions, such as MyISAM")

    def _restore_wait_timeout(self) -> None:
        seconds, self._own_wait_timeout = self._own_wait_timeout, None
        if seconds is not None:
            with contextlib.suppress(*self.errors):
                self.ask("SET SESSION wait_timeout = %s", seconds)

    def cancel(self) -> None:
        with self._other_connection() as other:
            other.execute("KILL QUERY %s", [self._id])

    def blocker(self) -> str | None:
        with self._other_connection() as other:
            return mysql_locks.blocker(other, self._id, is_mariadb=self.title == "MariaDB")
