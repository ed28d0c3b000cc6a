"""What every engine does, and how most of them do it."""

from __future__ import annotations

import abc
import contextlib
import enum
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..._kernel import notes
from ..._kernel.libraries import is_instance
from ..address import Address
from ..catalogs import Table
from ..dialects import Dialect
from ..placeholders import Bound, Style
from ..result import Row
from ..statements import Statement
from ..tokens import Syntax
from ..wording import duration

CONNECT_SECONDS = 10
#: A paused kernel cannot roll back, so a server is told to end its session this much later.
GRACE_SECONDS = 2
SAVEPOINT = "replhold_statement"

_MARK = "replhold_transaction"
_WARNINGS = 3
_ERROR_CHARS = 1000
_QUERY_CHARS = 120


class State(enum.Enum):
    IDLE = enum.auto()
    OPEN = enum.auto()
    #: In a transaction that can only be rolled back.
    FAILED = enum.auto()
    GONE = enum.auto()


class Change(NamedTuple):
    affected: int | None
    #: Those of a `RETURNING` clause.
    columns: list[str]
    rows: list[Row]


class NeedsNoTransaction(Exception):
    """The engine has refused to run this statement inside one."""


class Engine(abc.ABC):
    #: The driver's module, and its class of connections.
    driver: tuple[str, str]
    dialect: Dialect
    syntax: Syntax
    style: Style
    #: The driver's exceptions.
    errors: tuple[type[Exception], ...]
    why_all_went = "this error ended the transaction"
    #: What the user gave in place of an address.
    lender: object = None

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.title = self.dialect.title

    @classmethod
    @abc.abstractmethod
    def connect(cls, address: Address, read_only: bool) -> Engine: ...

    @classmethod
    def can_use(cls, connection: object) -> bool:
        return is_instance(connection, *cls.driver)

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self.connection.close()

    @abc.abstractmethod
    def state(self) -> State:
        """Asks the engine."""

    @abc.abstractmethod
    def ask(self, sql: str, *parameters: object) -> list[Row]:
        """Runs a statement of our own."""

    def describe(self, error: BaseException) -> str:
        return describe(error)

    # A statement's kind.

    def parse(self, text: object) -> Statement:
        return Statement(text, self.syntax, self.dialect)

    def why_not_a_read(self, statement: Statement) -> str | None:
        return statement.why_not_a_read()

    def why_not_held(self, statement: Statement) -> str | None:
        return statement.why_not_held()

    # Reading.

    @contextlib.contextmanager
    def reading(self, is_inside: bool) -> Iterator[None]:
        """Inside this the engine refuses to write, and all is taken back at its end."""
        try:
            self._begin_reading(is_inside)
            yield
        finally:
            # If this fails, the engine's state tells why.
            with contextlib.suppress(*self.errors):
                self._end_reading(is_inside)

    @abc.abstractmethod
    def _begin_reading(self, is_inside: bool) -> None: ...

    def _end_reading(self, is_inside: bool) -> None:
        if is_inside:
            self._back_to_savepoint()
        else:
            self.ask("ROLLBACK")

    @abc.abstractmethod
    def fetch(
        self, statement: Statement, bound: Bound, limit: int | None
    ) -> tuple[list[str], list[Row]]:
        """The columns and the rows. No more than `limit` rows are ever in memory."""

    @abc.abstractmethod
    def tables(self) -> list[Table]: ...

    def remark_on(self, tables: list[Table]) -> str:
        """What a reader of their map would otherwise get wrong."""
        return ""

    # Writing.

    @abc.abstractmethod
    def begin(self, timeout: float) -> None: ...

    @abc.abstractmethod
    def change(self, statement: Statement, bound: Bound) -> Change: ...

    def change_at_once(self, statement: Statement, bound: Bound) -> Change:
        change = self.change(statement, bound)
        if self.state() is State.OPEN:
            self.commit()
        return change

    def mark(self) -> None:
        """So that this transaction can be told from one that the connection's owner begins."""
        self.ask(f"SAVEPOINT {_MARK}")

    def is_marked(self) -> bool:
        try:
            self.ask(f"RELEASE SAVEPOINT {_MARK}")
        except self.errors as error:
            # Any other failure shows nothing.
            return "savepoint" not in str(error).lower()
        self.mark()
        return True

    def set_savepoint(self) -> None:
        self.ask(f"SAVEPOINT {SAVEPOINT}")

    def release_savepoint(self) -> None:
        self.ask(f"RELEASE SAVEPOINT {SAVEPOINT}")

    def take_back(self, error: BaseException) -> bool:
        """Goes back to the savepoint after `error`. Returns whether it could."""
        try:
            self._back_to_savepoint()
        except self.errors:
            return False
        return True

    def _back_to_savepoint(self) -> None:
        self.ask(f"ROLLBACK TO SAVEPOINT {SAVEPOINT}")
        self.release_savepoint()

    def commit(self) -> None:
        self.ask("COMMIT")

    def roll_back(self) -> None:
        if self.state() is not State.IDLE:
            self.ask("ROLLBACK")

    # These two are called in another thread, while a statement runs.

    @abc.abstractmethod
    def cancel(self) -> None: ...

    def blocker(self) -> str | None:
        """The lock that the statement waits for, and who holds it."""
        return None


class FileIdentity:
    """A connection goes on using a file that has been replaced, as a rebuild of it does."""

    def __init__(self, path: str | None) -> None:
        self._path = path
        self._first = self._now()

    def has_changed(self) -> bool:
        return self._now() != self._first

    def _now(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._path or "")
        except OSError:
            return None
        return status.st_dev, status.st_ino


def column_names(cursor: Any) -> list[str]:
    return [str(column[0]) for column in cursor.description or ()]


def describe(error: BaseException) -> str:
    # PyMySQL's are a number and a text.
    is_numbered = len(error.args) == 2 and isinstance(error.args[0], int)
    text = f"{error.args[1]} ({error.args[0]})" if is_numbered else str(error)
    text = text.strip().replace("\n\n", "\n") or type(error).__name__
    return text if len(text) <= _ERROR_CHARS else text[:_ERROR_CHARS] + "…"


def tell_of_warnings(texts: list[str]) -> None:
    """They may be the only word of a value that was cut short, or of what a CASCADE has dropped."""
    for text in texts[:_WARNINGS]:
        notes.add(f"the server said {' '.join(text.split())[: _ERROR_CHARS // 2]!r}")
    if len(texts) > _WARNINGS:
        notes.add("the server gave more warnings than these")


def describe_session(who: str, state: str | None, seconds: float | None, query: str | None) -> str:
    text = who + (f", {state}" if state else "")
    if seconds is not None:
        text += f", begun {duration(round(seconds))} ago"
    query = " ".join((query or "").split())
    if len(query) > _QUERY_CHARS:
        query = query[:_QUERY_CHARS] + "…"
    return text + (f": {query!r}" if query else "")
