"""Makes the variables what they are in a snapshot, touching only those that differ."""

from __future__ import annotations

import gc
import pickle
import sys
from typing import Any

from .. import interrupts, namespace, notes, sources
from ..checkpoint import reasons
from ..errors import Refused, describe
from ..pickling import obstacles
from . import mentions, refill
from .comparison import Comparison
from .snapshot import Snapshot
from .survey import Root
from .survey_pair import SurveyPair
from .worker import GLOBALS

_NOT_UNDONE = "Files, databases and the state inside modules are not undone."


def to(snapshot: Snapshot) -> str:
    """Changes nothing until all that it needs has been loaded. Returns what to say."""
    limit, collects = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(obstacles.RECURSION_LIMIT)
    gc.disable()  # Millions of new objects would start many collections, all in vain.
    try:
        failed: dict[str, str] = {}
        comparison, set_in, loaded = interrupts.interruptible(_fetch, snapshot, failed)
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


def _fetch(
    snapshot: Snapshot, failed: dict[str, str]
) -> tuple[Comparison, dict[str, int], dict[str, Any]]:
    """Starts again with a new worker, and without it, after each variable that gives trouble."""
    now = namespace.variables()
    rebound = mentions.possibly_rebound(snapshot.later_cells.values(), sources.texts.values())
    unreadable: set[Root] = set()
    while True:
        pair = SurveyPair(now)
        try:
            with snapshot.ask(pickle.dumps(unreadable)) as worker:
                set_in = pair.take(worker)
                comparison = Comparison(pair, rebound, snapshot.handles)
                loaded = _load(worker, comparison, failed)
            if loaded is not None:
                return comparison, set_in, loaded
        except (EOFError, OSError, pickle.UnpicklingError):
            root = pair.latest
            if root is None or root in pair.reports or root in unreadable:
                raise Refused(
                    "Nothing was undone: the snapshot does not answer. Try again, or restore a "
                    "checkpoint."
                ) from None
            unreadable.add(root)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: Any, live: dict[int, object]) -> None:
        super().__init__(file)
        self._live = live

    def persistent_load(self, address: Any) -> object:
        if type(address) is tuple:
            return refill.view(self._live[address[0]], *address[1:])
        return namespace.values if address == GLOBALS else self._live[address]


def _load(worker: Any, comparison: Comparison, failed: dict[str, str]) -> dict[str, Any] | None:
    """The values or contents. The pickles share a memo, so after one has failed there are none."""
    replaced = [name for name in comparison.replaced if name not in failed]
    refilled = [name for name in comparison.refilled if name not in failed]
    pickle.dump((refilled, replaced, set(comparison.live)), worker)
    worker.flush()
    unpickler = _Unpickler(worker, comparison.live)
    loaded = {}
    for name in (*replaced, *refilled):
        try:
            loaded[name] = unpickler.load()
        except MemoryError:
            raise Refused("Nothing was undone: there is not enough memory.") from None
        except Exception as error:
            failed[name] = describe(error)
            return None
    return loaded


def _summary(snapshot: Snapshot, comparison: Comparison, failed: dict[str, str]) -> list[str]:
    first, last = min(snapshot.later_cells), max(snapshot.later_cells)
    cells = f"cell {first}" if first == last else f"cells {first} to {last}"
    lines = [f"Undid {cells}: back to {snapshot.position.words()}."]
    changed = [name for name in comparison.changed if name not in failed]
    if changed:
        lines.append(f"Put back: {notes.name_some(changed)}")
    if comparison.added:
        lines.append(f"Removed: {notes.name_some(comparison.added)}")
    if not (changed or comparison.added or failed or comparison.gone):
        lines.append("No variable had changed. Undo again to go further back.")
    named = mentions.named(snapshot.later_cells.values())
    if kept := [place for root, place in comparison.kept if root in named]:
        lines.append(f"Cannot be copied, so left as they are: {notes.name_some(kept)}")
    if comparison.of_modules:
        lines.append(
            f"A module's own, so left as they are: {notes.name_some(comparison.of_modules)}"
        )
    return [
        *lines,
        *reasons.section("Gone, since they cannot be copied:", comparison.gone),
        *reasons.section("Could not be put back:", failed),
    ]
