"""The steps of a write, a commit and a rollback. Each runs on a link that is locked."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from .._kernel import notes, transactions
from . import placeholders
from .engines.base import Change, NeedsNoTransaction, State
from .errors import DatabaseError
from .guard import Stopped
from .link import Link, Turn
from .placeholders import Bound
from .result import Result, Written
from .statements import Statement
from .wording import count, duration


class Order(NamedTuple):
    """The arguments of `Database.write`."""

    sql: str
    #: The parameters of each run of it.
    runs: list[object]
    expect: int | None
    commit: bool


def require_no_unheard_loss(link: Link) -> None:
    """The rest of a transaction must not go on without its start, even on a new connection."""
    if transactions.is_loss_unheard(link.connector.place):
        raise DatabaseError(
            "Nothing was run: the writes before this one were rolled back. Start again from the "
            "first, in a new cell or after db.rollback()."
        )


def write(link: Link, order: Order) -> Written:
    require_no_unheard_loss(link)
    with link.turn() as turn:
        engine, label = turn.engine, link.connector.label
        if link.connector.rules.read_only:
            raise DatabaseError(f"Nothing was run: {label} is read-only.")
        if turn.is_inside and link.held is None:
            raise DatabaseError(
                "Nothing was run: the connection that replhold.db was given has a transaction of "
                "its own. Commit or roll back that one first."
            )
        statement = engine.parse(order.sql)
        runs = [placeholders.bind(statement, values, engine.style) for values in order.runs]
        cause = engine.why_not_held(statement)
        if cause is None:
            try:
                change = _hold(link, turn, statement, runs, order.expect)
            except NeedsNoTransaction:
                cause = "this statement"
            else:
                return _conclude(link, turn, change, order.commit)
        _require_leave(link, f"{engine.title} cannot hold {cause}", order.expect, order.commit)
        return _written(_at_once(link, turn, statement, runs), "committed")


def _run_each(turn: Turn, run: Callable[[Bound], Change], runs: list[Bound]) -> Change:
    def run_all() -> list[Change]:
        changes = []
        for bound in runs:
            turn.guard.check()
            changes.append(run(bound))
        return changes

    changes = turn.guard.run(run_all)
    counts = [change.affected for change in changes if change.affected is not None]
    return Change(
        sum(counts) if len(counts) == len(changes) else None,
        changes[0].columns if changes else [],
        [row for change in changes for row in change.rows],
    )


def _hold(
    link: Link, turn: Turn, statement: Statement, runs: list[Bound], expect: int | None
) -> Change:
    engine, guard = turn.engine, turn.guard
    if link.held is None:
        guard.run(lambda: engine.begin(link.connector.rules.transaction_seconds))
        if link.connector.is_borrowed:
            engine.mark()
    else:
        engine.set_savepoint()
    try:
        change = _run_each(turn, lambda bound: engine.change(statement, bound), runs)
        guard.check()
        if expect is not None and change.affected != expect:
            found = "no count" if change.affected is None else count(change.affected, "row")
            raise Stopped(f"Taken back: it gave {found}, and expect was {expect}.")
        if link.held is not None:
            engine.release_savepoint()
    except BaseException as error:
        _take_back(link, turn, error)
        raise
    link.hold(change.affected)
    return change


def _take_back(link: Link, turn: Turn, error: BaseException) -> None:
    """This write alone, or else all: a commit must never take a part of one along."""
    is_done = False
    try:
        is_done = link.held is not None and turn.engine.take_back(error)
    finally:
        if not is_done:
            link.lose(turn.engine.why_all_went)


def _conclude(link: Link, turn: Turn, change: Change, commit: bool) -> Written:
    held = link.held
    in_all = f"; {held} in all" if held is not None and held.writes > 1 else ""
    if commit:
        _commit(link, turn)
        return _written(change, f"committed{in_all}")
    timeout = duration(link.connector.rules.transaction_seconds)
    return _written(change, f"held{in_all}. commit() within {timeout}, or rollback()")


def _require_leave(link: Link, cause: str, expect: int | None, commit: bool) -> None:
    if link.held is not None:
        raise DatabaseError(
            f"Nothing was run: {cause}, and it needs commit=True. First commit or roll back the "
            f"{link.held} held."
        )
    if expect is not None:
        raise DatabaseError(f"Nothing was run: {cause}, so a wrong count could not be taken back.")
    if not commit:
        raise DatabaseError(f"Nothing was run: {cause}. Pass commit=True to run it at once.")


def _at_once(link: Link, turn: Turn, statement: Statement, runs: list[Bound]) -> Change:
    run = functools.partial(turn.engine.change_at_once, statement)
    try:
        with transactions.committing(link):
            change = _run_each(turn, run, runs)
    except BaseException:
        notes.add("it ran outside a transaction, so any part that was done stays")
        raise
    link.loss = None
    _tell_if_too_late(turn)
    return change


def _written(change: Change, fate: str) -> Written:
    what = "Done" if change.affected is None else count(change.affected, "row")
    returned = Result(change.columns, change.rows) if change.columns else None
    return Written(f"{what}, {fate}", change.affected, returned)


def commit(link: Link) -> Written | None:
    if link.held is not None:
        with link.turn() as turn:
            if (held := link.held) is not None:
                _commit(link, turn)
                return Written(f"Committed {held}", held.rows)
    loss, link.loss = link.loss, None
    if loss:
        raise DatabaseError(f"Nothing was committed. {loss}")
    require_no_unheard_loss(link)
    notes.add(f"nothing was committed: no write is held on {link.connector.label}")
    return None


def _commit(link: Link, turn: Turn) -> None:
    with transactions.committing(link):
        try:
            turn.guard.run(turn.engine.commit)
        except BaseException as error:
            # Only the engine's own refusal shows that a transaction which has ended was lost.
            state = turn.engine.state()
            if state is State.GONE or (state is State.IDLE and not isinstance(error, Exception)):
                link.let_go(False, "the commit was cut off; check whether it took effect")
            raise
        link.let_go(was_rolled_back=False)
    _tell_if_too_late(turn)


def _tell_if_too_late(turn: Turn) -> None:
    if turn.guard.is_interrupted:
        notes.add("the write was committed before the interrupt came")


def rollback(link: Link) -> Written | None:
    transactions.accept_loss(link.connector.place)
    link.let_go_if_taken_over()
    held, link.loss = link.held, None
    if held is None or not link.roll_back():
        return None
    link.let_go(was_rolled_back=True)
    return Written(f"Rolled back {held}", held.rows)
