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
                if guard.is_interrupted or not isinstance(error, (Stopped, *engine.errors)):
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
        """The transaction has ended."""
        if self.held is not None:
            self.held.end()
            self.held = None
            transactions.note_end(self, was_rolled_back, note)

    def lose(self, why: str, is_news: bool = False) -> None:
        """Rolls back all that is held. `is_news` unless an error is about to say so."""
        self.roll_back()
        if self.held is not None:
            self.loss = f"Rolled back the {self.held} held on {self.connector.label}: {why}."
            self.let_go(True, self.loss if is_news else None)

    def roll_back(self) -> None:
        """If the engine does not take the order, closing the connection has that effect."""
        engine = self.connector.engine
        if engine is None:
            return
        try:
            engine.roll_back()
        except BaseException as error:
            self.connector.close(is_lost=True)
            if not isinstance(error, Exception):
                raise

    def abandon(self) -> None:
        """Called by a finaliser, which may run anywhere, and so takes no lock."""
        if self.held is not None and self._pid == os.getpid():
            self.held.abandon()

    def _ready(self) -> tuple[Engine, State]:
        engine = self.connector.engine
        state = State.GONE if engine is None else engine.state()
        if self.held is not None and state is State.IDLE and self.connector.target is None:
            self.let_go(False)
            notes.add("the held writes had been ended through the connection itself")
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
        timeout = duration(self.connector.rules.transaction_seconds)
        engine = self.connector.engine
        if engine and self.connector.target is None and engine.state() is State.IDLE:
            return self.let_go(False)
        if held.is_abandoned:
            return self.lose("nothing refers to that connection any more", is_news=True)
        self.lose(f"no commit came within transaction_timeout ({timeout})", is_news=True)
