"""`replhold.db`, and the object that it gives."""

from __future__ import annotations

import functools
import gc
import os
import traceback
import uuid
import weakref
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from .._kernel import notes, transactions
from . import engines, placeholders, writing
from .address import Address, Target
from .connector import Connector
from .errors import DatabaseError
from .link import Link
from .result import Result, Written
from .rules import Rules
from .schema import Schema, describe

Method = TypeVar("Method", bound=Callable[..., object])

MAX_ROWS = 1_000_000

# So that an undo, or a restore in the same kernel, gives back the live connection.
_live: weakref.WeakValueDictionary[str, Database] = weakref.WeakValueDictionary()


def db(
    target: str | os.PathLike[str] | Any = "",
    *,
    read_only: bool = False,
    statement_timeout: float | None = None,
    transaction_timeout: float | None = None,
) -> Database:
    """Connects to a name in the settings, a URL, or a SQLite or DuckDB file.

    `target` may also be an open connection of psycopg, PyMySQL, sqlite3 or duckdb. The timeouts are
    in seconds: a statement has none by default, and a held write 300.
    """
    rules = Rules(bool(read_only), statement_timeout, transaction_timeout).checked()
    if isinstance(target, (str, os.PathLike)):
        given = os.fspath(target)
        address = Address(given)
        connector = Connector(Target.of(given, address), address.label, rules)
        connector.connect(address)
    else:
        engine = engines.borrow(target)
        connector = Connector(None, f"that {engine.title} connection", rules)
        connector.engine = engine
    return Database(connector, uuid.uuid4().hex)


def _settle_abandoned() -> None:
    """A cell that connects again drops the old connection, and the writes on it."""
    for link in transactions.holding():
        link.settle_if_abandoned()


def _leaving_no_trace(method: Method) -> Method:
    """The kernel keeps its last traceback, whose frames would keep a dropped connection's locks."""

    @functools.wraps(method)
    def call(*arguments: object, **options: object) -> object:
        try:
            return method(*arguments, **options)
        except BaseException as error:
            del arguments
            traceback.clear_frames(error.__traceback__)
            raise

    return cast(Method, call)


class Database:
    """A connection. Threads take turns on it, and a forked process makes its own."""

    def __init__(self, connector: Connector, key: str) -> None:
        self._link = Link(connector)
        self._key = key
        _live[key] = self
        weakref.finalize(self, self._link.abandon).atexit = False

    @_leaving_no_trace
    def schema(self, pattern: str | None = None) -> Schema:
        """The tables, with row estimates, columns and keys.

        `pattern` is part of a table's or else a column's name, or a glob. A few tables come in full
        detail.
        """
        with self._link.locked(), self._link.turn() as (engine, guard, is_inside):
            with engine.reading(is_inside):
                tables = guard.run(engine.tables)
                guard.check()
                remark = engine.remark_on(tables)
            return describe(engine.title, tables, pattern, remark)

    @_leaving_no_trace
    def sql(
        self, query: str, parameters: object = (), *, max_rows: int | None = MAX_ROWS
    ) -> Result:
        """Runs one query, which cannot write. It sees the writes that are held.

        `?` or `%s` stands for a parameter. With `max_rows=None` there is no limit.
        """
        if max_rows is not None and not (isinstance(max_rows, int) and max_rows >= 0):
            raise DatabaseError("max_rows is a whole number, or None for no limit.")
        with self._link.locked(), self._link.turn() as (engine, guard, is_inside):
            statement = engine.parse(query)
            if statement.moves_to_schema and not is_inside:
                engine.change_at_once(statement, placeholders.bind(statement, (), engine.style))
                return Result([], [])
            if cause := engine.why_not_a_read(statement):
                is_barred = self._link.connector.rules.read_only
                advice = "This database is read-only." if is_barred else "Use db.write."
                raise DatabaseError(f"Nothing was run: {cause} is not a read. {advice}")
            bound = placeholders.bind(statement, parameters, engine.style)
            limit = None if max_rows is None else max_rows + 1
            collects = gc.isenabled()
            gc.disable()  # A million new tuples would start many collections, all in vain.
            try:
                with engine.reading(is_inside):
                    columns, rows = guard.run(lambda: engine.fetch(statement, bound, limit))
                    guard.check()
            finally:
                if collects:
                    gc.enable()
        is_cut = len(rows) == limit
        if is_cut:
            rows.pop()
            notes.add(f"a result was cut at {max_rows} rows; db.sql(…, max_rows=None) gets all")
        return Result(columns, rows, is_cut, statement.is_report)

    @_leaving_no_trace
    def write(
        self,
        sql: str,
        parameters: object = (),
        expect: int | None = None,
        commit: bool = False,
        *,
        many: Iterable[object] | None = None,
    ) -> Written:
        """Runs one statement in a transaction, and holds it for `commit` or `rollback`.

        If it does not affect `expect` rows, it is taken back and raises. `commit=True` commits at
        once, with any writes that are held. With `many`, it is run for each row of parameters.
        """
        if expect is not None and (isinstance(expect, bool) or not hasattr(expect, "__index__")):
            raise DatabaseError("Nothing was run: expect is the number of rows to be affected.")
        if not isinstance(commit, bool):
            raise DatabaseError("Nothing was run: commit is True or False.")
        if isinstance(parameters, list) and set(map(type, parameters)) == {tuple}:
            raise DatabaseError(
                "Nothing was run: pass rows of parameters as many=rows, and an array as a list."
            )
        order = writing.Order(sql, [parameters] if many is None else list(many), expect, commit)
        _settle_abandoned()
        with self._link.locked():
            return writing.write(self._link, order)

    @_leaving_no_trace
    def commit(self) -> Written | None:
        """Commits the held writes. It raises if they have been lost."""
        _settle_abandoned()
        with self._link.locked():
            return writing.commit(self._link)

    def rollback(self) -> Written | None:
        """Takes back the held writes."""
        _settle_abandoned()
        with self._link.locked():
            return writing.rollback(self._link)

    def close(self) -> None:
        """Rolls back, and lets go of the server or the file. The next call connects again."""
        with self._link.locked():
            self._link.let_go_if_taken_over()
            if self._link.held is not None:
                self._link.lose("the connection was closed", is_news=True)
            self._link.connector.close(is_lost=False)

    def __enter__(self) -> Database:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        connector, held = self._link.connector, self._link.held
        facts = [f"<Database {connector.label}"]
        facts += [connector.engine.title] if connector.engine else []
        facts += ["read-only"] if connector.rules.read_only else []
        facts += [f"holding {held}"] if held else []
        return ", ".join(facts) + ">"

    def __reduce__(self) -> tuple[Any, ...]:
        connector = self._link.connector
        target = connector.target
        if target is None:
            raise TypeError("it uses a database connection that a cell has made")
        saved = (target.public, target.variable, connector.label, tuple(connector.asked))
        return Database._restore, (self._key, *saved)

    @classmethod
    def _restore(
        cls, key: str, public: str, variable: str | None, label: str, rules: tuple[Any, ...]
    ) -> Database:
        """Checkpoints call this, so its name and arguments stay as they are."""
        if (live := _live.get(key)) is not None:
            return live
        connector = Connector(Target(public, variable), label, Rules(*rules))
        connector.has_lost_one = True
        return cls(connector, key)
