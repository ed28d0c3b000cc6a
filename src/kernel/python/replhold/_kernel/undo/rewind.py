"""Makes the variables what they are in a snapshot, touching only those that differ."""

from __future__ import annotations

import gc
import pickle
import sys
from typing import Any, BinaryIO

from .. import interrupts, namespace, notes
from ..checkpoint import reasons
from ..errors import Refused, describe
from ..pickling import obstacles
from . import refill, survey
from .comparison import Comparison
from .snapshot import Snapshot
from .survey import Report, Root, Survey
from .worker import GLOBALS

_NOT_UNDONE = "Files, databases and the state inside modules are not undone."


def to(snapshot: Snapshot) -> str:
    """Changes nothing until all that it needs has been loaded. Returns what to say."""
    limit, collects = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(obstacles.RECURSION_LIMIT)
    gc.disable()  # Millions of new objects would start many collections, all in vain.
    try:
        comparison, set_in = interrupts.interruptible(_compare, snapshot)
        loaded, failed = interrupts.interruptible(_load, snapshot, comparison)
    finally:
        sys.setrecursionlimit(limit)
        if collects:
            gc.enable()
    for name, value in loaded.items():
        if name in comparison.refilled:
            try:
                refill.put(namespace.values[name], value)
            except Exception as error:
                failed[name] = describe(error)
    namespace.values.update({k: v for k, v in loaded.items() if k in comparison.replaced})
    for name in comparison.added:
        namespace.values.pop(name, None)
    remarks = snapshot.position.resume(set_in)
    return "\n".join([*_summary(snapshot, comparison, failed), *remarks, _NOT_UNDONE])


def _compare(snapshot: Snapshot) -> tuple[Comparison, dict[str, int]]:
    """Both processes work at once: we survey each root while the snapshot is at the next."""
    now = namespace.variables()
    unreadable: set[Root] = set()
    while True:
        reports: dict[Root, Report] = {}
        surveys: dict[Root, Survey] = {}
        root = None
        try:
            with snapshot.ask(pickle.dumps(("reports", unreadable))) as answer:
                while (root := pickle.load(answer)) is not None:
                    reports[root] = pickle.load(answer)
                    for value in _live_value(root, now):
                        is_whole = reports[root].digest is None
                        surveys[root] = (
                            Survey(None, {id(value): value})
                            if is_whole
                            else survey.of(value, reports[root].pinned)
                        )
                shared, set_in = pickle.load(answer), pickle.load(answer)
            return Comparison(now, reports, shared, surveys, snapshot.handles), set_in
        except (EOFError, OSError, pickle.UnpicklingError):
            if root is None or root in reports or root in unreadable:
                raise Refused(
                    "Nothing was undone: the snapshot does not answer. Try again, or restore a "
                    "checkpoint."
                ) from None
            unreadable.add(root)


def _live_value(root: Root, variables: dict[str, object]) -> list[object]:
    """A list of one, or of none if there is no such root any more."""
    scope, name = variables, root
    if isinstance(root, tuple):
        scope, name = getattr(sys.modules.get(root[0]), "__dict__", {}), root[1]
    return [scope[name]] if name in scope else []


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, live: dict[int, object]) -> None:
        super().__init__(file)
        self._live = live

    def persistent_load(self, address: Any) -> object:
        return namespace.values if address == GLOBALS else self._live[address]


def _load(snapshot: Snapshot, comparison: Comparison) -> tuple[dict[str, Any], dict[str, str]]:
    """Returns the values or contents, and the reasons for those that could not be had."""
    failed: dict[str, str] = {}
    while True:
        replaced = [name for name in comparison.replaced if name not in failed]
        refilled = [name for name in comparison.refilled if name not in failed]
        loaded: dict[str, Any] = {}
        if not replaced and not refilled:
            return loaded, failed
        request = ("values", refilled, replaced, set(comparison.live))
        with snapshot.ask(pickle.dumps(request)) as answer:
            unpickler = _Unpickler(answer, comparison.live)
            for name in (*replaced, *refilled):
                try:
                    loaded[name] = unpickler.load()
                except MemoryError:
                    raise Refused("Nothing was undone: there is not enough memory.") from None
                except Exception as error:
                    # The pickles share a memo, so the rest must be sent again without this one.
                    failed[name] = describe(error)
                    break
            else:
                return loaded, failed


def _summary(snapshot: Snapshot, comparison: Comparison, failed: dict[str, str]) -> list[str]:
    first, last = snapshot.later_cells[0], snapshot.later_cells[-1]
    cells = f"cell {first}" if first == last else f"cells {first} to {last}"
    lines = [f"Undid {cells}: back to {snapshot.position.words()}."]
    changed = [name for name in comparison.changed if name not in failed]
    if changed:
        lines.append(f"Put back: {notes.name_some(changed)}")
    if comparison.added:
        lines.append(f"Removed: {notes.name_some(comparison.added)}")
    if not (changed or comparison.added or failed or comparison.gone):
        lines.append("No variable had changed. Undo again to go further back.")
    if comparison.kept:
        lines.append(f"Cannot be copied, so left as they are: {notes.name_some(comparison.kept)}")
    return [
        *lines,
        *reasons.section("Gone, since they cannot be copied:", comparison.gone),
        *reasons.section("Could not be put back:", failed),
    ]
