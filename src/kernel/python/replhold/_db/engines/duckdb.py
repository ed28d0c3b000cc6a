"""DuckDB. It has no savepoints, and a transaction cannot turn read-only."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

from .. import dialects, tokens
from ..address import Address
from ..catalogs import Table, duckdb
from ..errors import DatabaseError
from ..libraries import require
from ..placeholders import Bound, Style
from ..result import Row
from ..statements import Statement
from . import base
from .base import Change, Engine, FileIdentity, State

# DuckDB 2 would otherwise end a transaction at a misspelt name. Earlier ones lack the setting.
_SURVIVE_TYPOS = (
    "SET current_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'"
)
_TRANSACTION = "SELECT txid_current()"
_HAS_POLICY = "FROM duckdb_settings() WHERE name = 'current_transaction_invalidation_policy'"
# DuckDB looks for a frame among its caller's variables, which this makes the cells'.
_EXECUTE = compile("__connection.execute(*__bound)", __file__, "eval")

# A fork would be given its copy of the parent's open database, and its commits would be lost.
_opened_by: dict[str, int] = {}


class Duckdb(Engine):
    driver = ("duckdb", "DuckDBPyConnection")
    dialect = dialects.DUCKDB
    syntax = tokens.POSTGRES
    style = Style("?", takes_dicts=True)
    why_all_went = "DuckDB has no savepoints"

    def __init__(self, connection: Any, path: str | None = None) -> None:
        super().__init__(connection)
        self._duckdb = require("duckdb")
        self.errors = (self._duckdb.Error,)
        self._file = FileIdentity(path)
        self._marked: list[Row] = []

    @classmethod
    def connect(cls, address: Address, read_only: bool) -> Engine:
        module, path = require("duckdb"), address.path
        if path and _opened_by.setdefault(path, os.getpid()) != os.getpid():
            raise DatabaseError(
                f"Only the kernel can use {address.label}, and this is a fork of it."
            )
        try:
            connection = module.connect(path or ":memory:", read_only=read_only and bool(path))
        except module.Error:
            if not path or not os.path.exists(path):
                raise
            # Readers can share a file. And one process must open it in one mode, which a cell may
            # have chosen already.
            connection = module.connect(path, read_only=not read_only)
        connection.execute("SET enable_progress_bar = false")
        return cls(connection, path)

    def state(self) -> State:
        try:
            # Outside a transaction, each statement has one of its own.
            first, second = (self.ask(_TRANSACTION) for _ in range(2))
        except (self._duckdb.TransactionException, self._duckdb.InvalidInputException):
            return State.FAILED
        except self.errors:
            return State.GONE
        if self._file.has_changed():
            return State.GONE
        return State.OPEN if first == second else State.IDLE

    def ask(self, sql: str, *parameters: object) -> list[Row]:
        return list(self.connection.execute(sql, parameters).fetchall())

    def _execute(self, bound: Bound) -> Any:
        own = {"__connection": self.connection, "__bound": bound}
        return eval(_EXECUTE, vars(sys.modules["__main__"]), own)

    def why_not_a_read(self, statement: Statement) -> str | None:
        if "nextval" in statement.called_functions():
            return statement.why_not_a_read() or "nextval()"
        return statement.why_not_a_read()

    def _begin_reading(self, is_inside: bool) -> None:
        if not is_inside:
            self.ask("BEGIN TRANSACTION READ ONLY")

    def _end_reading(self, is_inside: bool) -> None:
        if not is_inside:
            self.ask("ROLLBACK")

    def fetch(
        self, statement: Statement, bound: Bound, limit: int | None
    ) -> tuple[list[str], list[Row]]:
        result = self._execute(bound)
        return base.column_names(result), result.fetchmany(limit) if limit else result.fetchall()

    def tables(self) -> list[Table]:
        return duckdb.tables(self.ask)

    def begin(self, timeout: float) -> None:
        self.ask("BEGIN")
        if self.ask(_HAS_POLICY):
            self.ask(_SURVIVE_TYPOS)

    def change(self, statement: Statement, bound: Bound) -> Change:
        result = self._execute(bound)
        columns, rows = base.column_names(result), result.fetchall()
        is_returning = any(token.text == "returning" for token in statement.tokens)
        if columns in (["Count"], ["Success"]) and not is_returning:
            return Change(rows[0][0] if rows and columns == ["Count"] else None, [], [])
        return Change(len(rows) if statement.changes_rows else None, columns, rows)

    def mark(self) -> None:
        self._marked = self.ask(_TRANSACTION)

    def is_marked(self) -> bool:
        return self._marked == self.ask(_TRANSACTION)

    def set_savepoint(self) -> None:
        pass

    def release_savepoint(self) -> None:
        pass

    def take_back(self, error: BaseException) -> bool:
        """There is nothing to take back of a statement that never started."""
        module = self._duckdb
        early = (module.ParserException, module.BinderException, module.CatalogException)
        return isinstance(error, early) and self.state() is State.OPEN

    def cancel(self) -> None:
        with contextlib.suppress(*self.errors):
            self.connection.interrupt()
