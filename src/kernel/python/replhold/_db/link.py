"""One connection's transaction: what is held on it, and what becomes of that when things go wrong.

The engine is asked for its state before each call and after each failure. We never infer it.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator
from typing import NamedTuple

from .._kernel import notes, transactions
from .connector import Connector
from .engines.base import Engine, State
from .errors import DatabaseError
from .guard import Guard, Stopped
from .held import Held
from .wording import duration

# What drivers raise at a parameter that they cannot send, or a value that they cannot read.
_BAD_VALUES = (LookupError, OverflowError, TypeError, ValueError)


class Turn(NamedTuple):
    """One call's sole use of the connection."""

    engine: Engine
    guard: Guard
    #: A transaction was open as it began: ours, or that of the connection's owner.
    is_inside: bool


class Link:
    def __init__(self, connector: Connector) -> None:
        self.connector = connector
        self.held: Held | None = None
        #: How the held writes were lost, until there is a commit, a rollback or a new write.
        self.loss: str | None = None
        self._lock = threading.Lock()
        self._pid = os.getpid()

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        if self._pid != os.getpid():
            self.connector.leave_to_parent()
            self.held, self._lock, self._pid = None, threading.Lock(), os.getpid()
        with self._lock:
            # After a pause, a call may come before the timer's thread has woken.
            if self.held is not None and self.held.is_due():
                self._expire(self.held)
            yield

    @contextlib.contextmanager
    def turn(self) -> Iterator[Turn]:
        """For when it is `locked`. A failure inside is worded, with what is still held."""
        engine, state = self._ready()
        with Guard(engine, self.connector.rules.statement_seconds) as guard:
            before = self.held
            try:
                yield Turn(engine, guard, state is not State.IDLE)
            except BaseException as error:
                self._take_stock(engine, was_idle=state is State.IDLE)
                fate = self._fate_of(before)
                worded: tuple[type[Exception], ...] = (Stopped, *engine.errors, *_BAD_VALUES)
                if guard.is_interrupted or not isinstance(error, worded):
                    if before is not None and before is not self.held and fate:
                        notes.add(fate)
                    raise
                cause = str(error) if isinstance(error, Stopped) else engine.describe(error)
                raise DatabaseError(self.connector.mask(f"{cause}\n{fate}".strip())) from None

    def hold(self, rows: int | None) -> Held:
        if self.held is None:
            self.held = Held(self.connector.rules.transaction_seconds, self._on_due)
        self.held.add(rows)
        self.loss = None
        transactions.note_open(self, f"{self.held} to {self.connector.label}")
        return self.held

    def let_go(self, was_rolled_back: bool, note: str | None = None) -> None:
        """The transaction has ended, or is no longer ours."""
        if self._end_holding():
            transactions.note_end(self, was_rolled_back, note)

    def lose(self, why: str, is_news: bool = False) -> None:
        """Rolls back all that is held. `is_news` unless an error is about to say so."""
        held = self.held
        if self.roll_back() and self._end_holding():
            self.loss = f"Rolled back the {held} held on {self.connector.label}: {why}."
            transactions.note_loss(self, self.loss if is_news else None)

    def _end_holding(self) -> bool:
        held, self.held = self.held, None
        if held is not None:
            held.end()
        return held is not None

    def roll_back(self) -> bool:
        """Returns whether it could. If the engine takes no order, closing has that effect."""
        engine = self.connector.engine
        if engine is None:
            return True
        try:
            engine.roll_back()
        except BaseException as error:
            self.connector.close(is_lost=True)
            if not isinstance(error, Exception):
                raise
            if self.connector.is_borrowed and engine.state() is not State.GONE:
                self.let_go(False, f"could not roll back {self.connector.label}; do it yourself")
                return False
        return True

    def check_owner(self) -> None:
        """Between cells: a cell may have ended the transaction through its own connection."""
        if self.connector.is_borrowed and self._lock.acquire(blocking=False):
            try:
                self.let_go_if_taken_over()
            finally:
                self._lock.release()

    def let_go_if_taken_over(self) -> None:
        engine = self.connector.engine
        if self.held is not None and self.connector.is_borrowed and engine is not None:
            state = engine.state()
            if state is State.IDLE or (state is State.OPEN and not engine.is_marked()):
                self.let_go(False, "the held writes were ended through the connection itself")

    def settle_if_abandoned(self) -> None:
        """Without waiting for the timer's thread."""
        if self.held is not None and self.held.is_abandoned and self._pid == os.getpid():
            with self.locked():
                pass

    def abandon(self) -> None:
        """Called by a finaliser, which may run anywhere, and so takes no lock."""
        if self.held is not None and self._pid == os.getpid():
            self.held.abandon()

    def _ready(self) -> tuple[Engine, State]:
        self.let_go_if_taken_over()
        engine = self.connector.engine
        state = State.GONE if engine is None else engine.state()
        if self.held is not None and state is not State.OPEN:
            self.lose("the connection was lost" if state is State.GONE else "the engine gave up")
            raise DatabaseError(f"Nothing was run. {self.loss}")
        if engine is None or state is State.GONE:
            self.connector.close(is_lost=True)
            return self.connector.connect(), State.IDLE
        return engine, state

    def _take_stock(self, engine: Engine, was_idle: bool) -> None:
        state = engine.state() if engine is self.connector.engine else State.GONE
        if self.held is not None and state is not State.OPEN:
            self.lose("the connection was lost" if state is State.GONE else "this error ended it")
        elif self.held is None and was_idle and state in (State.OPEN, State.FAILED):
            self.roll_back()

    def _fate_of(self, before: Held | None) -> str:
        if self.held is not None:
            return f"Still held: {self.held}."
        return (self.loss or "") if before is not None else ""

    def _on_due(self, held: Held) -> None:
        with self._lock:
            if held is self.held and held.is_due():
                self._expire(held)

    def _expire(self, held: Held) -> None:
        self.let_go_if_taken_over()
        timeout = duration(self.connector.rules.transaction_seconds)
        why = f"no commit came within transaction_timeout ({timeout})"
        if self.held is not None:
            self.lose("nothing refers to that connection" if held.is_abandoned else why, True)
