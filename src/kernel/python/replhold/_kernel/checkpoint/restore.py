"""Loads a checkpoint into the namespace, or leaves the kernel as it was."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import interrupts, namespace, notes, secrets, shelter, sources, transactions
from ..edits import current
from ..errors import Refused, describe
from ..pickling import gaps
from ..undo import position, steps
from ..undo.displaced import Displaced
from . import file, reasons, salvage

if TYPE_CHECKING:
    from ..channel import Message


class _Loaded(NamedTuple):
    values: dict[str, object]
    #: The variables that could not be loaded, with reasons.
    failed: dict[str, str]
    #: The gaps that live objects have filled.
    filled: set[str]


def restore(request: Message) -> Message:
    wanted: list[str] | None = request.get("variables")
    displaced = Displaced(request["history"] if wanted is None else None)
    try:
        with open(request["path"], "rb") as opened:
            reader = interrupts.interruptible(file.Reader, opened)
            if wanted is None:
                lines = _restore_all(reader, request["new_history"])
            else:
                lines = _restore_some(reader, wanted)
    except BaseException as error:
        displaced.close()
        if not isinstance(error, OSError):
            raise
        raise Refused(
            f"The checkpoint could not be restored: {describe(error)}. The kernel is unchanged."
        ) from None
    _adopt_needs(reader)
    displaced.settle()
    removed = [name for name in displaced.values if name not in namespace.values]
    has_displaced = bool(displaced.values)
    can_undo = steps.after_restore(displaced)
    current.after_going_back()
    if removed:
        advice = " (undo brings them back)" if can_undo else ""
        lines.insert(1, f"Removed{advice}: {notes.name_some(removed)}")
    if has_displaced and not can_undo:
        lines.append("This cannot be undone: what it replaced is more than max_undo_mb.")
    history = "replaced" if wanted is None else "kept"
    text = "\n".join(lines)
    return {
        "kind": "changed",
        "text": text,
        "cell": namespace.last_cell,
        "history": history,
        "restored": wanted or [],
    }


def _restore_all(reader: file.Reader, history_path: str) -> list[str]:
    manifest, before = reader.manifest, namespace.variables()
    with _surroundings_kept_on_failure():
        _extend_import_path(manifest)
        remarks = position.enter(manifest["folder"] or namespace.first_folder)
        loaded = _load(reader)
        with file.create_private(history_path) as history:
            history.write(reader.history())
    missing = {**reader.skipped, **loaded.failed}
    kept = {name: before[name] for name in missing if name in before}
    set_in = {name: cell for name, cell in namespace.origins().items() if name in kept}
    namespace.clear()
    namespace.values.update({**loaded.values, **kept})
    sources.adopt(manifest["sources"])
    namespace.adopt(manifest["cell"], {**manifest["set_in"], **set_in})
    live = [*kept, *sorted(loaded.filled)]
    absent = {place: why for place, why in reader.skipped.items() if place not in live}
    return [
        f"Restored {reasons.count(list(loaded.values))} as of cell {manifest['cell']}.",
        *remarks,
        *([f"Not from the checkpoint, but kept live: {notes.name_some(live)}"] if live else []),
        *reasons.section("Could not be loaded:", loaded.failed),
        *reasons.section("Not in the checkpoint:", absent),
        *(
            f"Held then, and lost unless it was committed later: {writes}"
            for writes in manifest.get("held_writes", ())
            if writes not in transactions.held()
        ),
    ]


def _restore_some(reader: file.Reader, wanted: list[str]) -> list[str]:
    manifest = reader.manifest
    for name in wanted:
        if name not in manifest["order"]:
            why = reader.skipped.get(name) or f"it has {notes.name_some(manifest['order'])}"
            raise Refused(f"Nothing was restored: the checkpoint has no {name} ({why}).")
    with _surroundings_kept_on_failure(), sources.arriving(manifest["sources"]):
        _extend_import_path(manifest)
        loaded = _load(reader)
        if failed := [f"{name}: {why}" for name, why in loaded.failed.items() if name in wanted]:
            raise Refused(f"Nothing was restored, as some could not be loaded. {'; '.join(failed)}")
    set_in = {name: cell for name, cell in namespace.origins().items() if name not in wanted}
    namespace.values.update({name: loaded.values[name] for name in wanted})
    namespace.adopt(namespace.last_cell, set_in)
    holes = {
        place: why
        for place, why in reader.skipped.items()
        if place.partition("[")[0] in wanted and place not in loaded.filled
    }
    return [
        f"Restored {reasons.count(wanted)} as of cell {manifest['cell']}. The rest are unchanged.",
        *reasons.section("Not in the checkpoint:", holes),
    ]


def take_shared(path: str) -> str:
    """Starts a sub-agent's kernel with its parent's copies. Returns what went wrong, if any."""
    try:
        with open(path, "rb") as opened, _surroundings_kept_on_failure():
            reader = file.Reader(opened)
            _extend_import_path(reader.manifest)
            position.enter(reader.manifest["folder"])
            loaded = _load(reader)
    except BaseException as error:
        return describe(error)
    namespace.values.update(loaded.values)
    sources.adopt(reader.manifest["sources"])
    namespace.adopt(0, {})
    secrets.adopt(reader.manifest)
    return "; ".join(f"{name}: {reason}" for name, reason in loaded.failed.items())


def read_one(path: str) -> tuple[object, dict[str, str]]:
    """The only variable of a checkpoint, and its gaps. The namespace is not involved."""
    with open(path, "rb") as opened:
        reader = file.Reader(opened)
        if not reader.manifest["records"]:
            raise Refused(
                "; ".join(f"{k} cannot be copied: {v}" for k, v in reader.skipped.items())
            )
        with sources.arriving(reader.manifest["sources"]):
            _, value = gaps.Unpickler(reader.pickles(), gaps.Live({})).load()
    secrets.adopt(reader.manifest)
    return value, reader.skipped


def _adopt_needs(reader: file.Reader) -> None:
    secrets.adopt(reader.manifest)
    if reader.manifest["ipython"]:
        # Functions with magics in them call it.
        with shelter.standard_library():
            from .. import magics

            magics.ipython_shell()


@contextlib.contextmanager
def _surroundings_kept_on_failure() -> Iterator[None]:
    path, folder = list(sys.path), namespace.folder()
    try:
        yield
    except BaseException:
        sys.path[:] = path
        with contextlib.suppress(OSError):
            os.chdir(folder)
        raise


def _extend_import_path(manifest: dict[str, Any]) -> None:
    for index, entry in manifest["path"]:
        if entry not in sys.path:
            sys.path.insert(index, entry)
    importlib.invalidate_caches()


def _load(reader: file.Reader) -> _Loaded:
    """It borrows the namespace, since a `__setstate__` from a cell may use the other variables."""
    before = dict(namespace.values)
    live = gaps.Live(before)
    try:
        failed = interrupts.interruptible(_load_in_place, reader, live)
        order = (name for name in reader.manifest["order"] if name not in failed)
        return _Loaded({name: namespace.values[name] for name in order}, failed, live.kept)
    finally:
        namespace.values.clear()
        namespace.values.update(before)


def _load_in_place(reader: file.Reader, live: gaps.Live) -> dict[str, str]:
    """Returns the variables that failed, with reasons."""
    namespace.clear()
    try:
        unpickler = gaps.Unpickler(reader.pickles(), live)
        for _ in range(reader.manifest["records"]):
            name, value = unpickler.load()
            namespace.values[name] = value
        return {}
    except (Exception, SystemExit):
        del unpickler
    namespace.clear()
    try:
        return salvage.load(reader.pickles(), reader.manifest["records"], namespace.values, live)
    except Exception as error:
        raise file.damaged(f"loading it raised {describe(error)}") from None
