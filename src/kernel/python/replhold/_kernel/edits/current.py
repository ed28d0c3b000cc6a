"""Brings the user's modules up to date before a cell, and says which ones are stale."""

from __future__ import annotations

import contextlib
import enum
import os
import sys
import weakref

from .. import hooks, interrupts, notes, shelter
from ..errors import UsageError, describe
from . import hook, loading, unpatchable, watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .loading import Source


class Mode(enum.IntEnum):
    """What happens to an edited module. Each includes those above it."""

    REPORT = 0
    PATCH = 1
    RERUN = 2


# These run no Python of their own, so they cannot have run a module's old code.
_ONLY_WRITING = ("%%writefile", "%%bash", "%%sh", "!")

# By module, and under None for all the rest.
_modes: dict[str | None, Mode] = {None: Mode.PATCH}
# Those whose files have changed since they were last dealt with.
_edited: weakref.WeakSet[Source] = weakref.WeakSet()
_reloaded: dict[str, None] = {}
# What has been said of each stale module.
_told: dict[str, str] = {}


def install() -> None:
    hook.install()
    hooks.when_imported("pytest", _adapt_pytest)


def set_mode(mode: Mode, module: str | None = None) -> None:
    _modes[module] = mode
    _edited.update(loading.stale())


def update(at_least: Mode = Mode.REPORT) -> None:
    unpatchable.check()
    _look_for_edits()
    if _edited:
        interrupts.interruptible(_deal_with_edits, at_least)
        _edited.clear()


def reload(names: list[str]) -> bool:
    """Runs these modules again, or else the stale ones. Returns whether there were any."""
    _edited.update(loading.stale())
    update(at_least=Mode.PATCH)
    known = loading.sources()
    if unknown := [name for name in names if all(source.name != name for source in known)]:
        raise UsageError(
            f"No module of the project's own is imported as {', '.join(unknown)}. "
            "An installed package takes kernel_state restart."
        )
    wanted = [source for source in known if source.name in names] if names else loading.stale()
    if unpatchable.stale:
        notes.add(unpatchable.advice(sorted(unpatchable.stale)))
    _rerun(wanted)
    return bool(wanted or unpatchable.stale or _reloaded)


def after_cell(code: str) -> None:
    _look_for_edits()
    if _edited and not code.lstrip().startswith(_ONLY_WRITING):
        if names := {it.name for it in _edited if it.on_disk not in (None, it.text)}:
            notes.add(
                f"edited during this cell, which had the old code: {notes.name_some(sorted(names))}"
            )


def after_move(folder: str) -> None:
    """Python imports a name only once, whatever the working directory."""
    shadowed = []
    for source in loading.sources():
        if "." not in source.name and source.is_imported:
            ends = (f"{source.name}.py", os.path.join(source.name, "__init__.py"))
            paths = filter(os.path.exists, (os.path.join(folder, end) for end in ends))
            shadowed += [source.name for path in paths if path != source.path]
    if shadowed:
        notes.add(
            f"already imported from another folder: {notes.name_some(shadowed)}. "
            "This folder's takes another kernel, or a restart"
        )


def after_going_back() -> None:
    """For after an undo or a restore, whose variables may be from before an edit."""
    if loading.sources():
        with shelter.standard_library():
            from . import holders, importers
        importers.follow_again()
        holders.note_old_functions()


def take_reloaded() -> list[str]:
    taken = list(_reloaded)
    _reloaded.clear()
    if taken and "multiprocessing.process" in sys.modules:
        if sys.modules["multiprocessing"].active_children():
            notes.add("worker processes that were already running still have the old code")
    return taken


def stale() -> list[str]:
    """Their names. It says why once for each."""
    reasons = {source.name: source.why_stale for source in loading.stale()}
    if news := [f"{name} ({why})" for name, why in reasons.items() if _told.get(name) != why]:
        notes.add(f"stale: {notes.name_some(news)}. %reload runs such a module again")
    _told.clear()
    _told.update(reasons)
    return [*reasons, *sorted(unpatchable.stale)]


def _look_for_edits() -> None:
    for path in watch.suspects():
        text = _read(path)
        for source in loading.sources(path):
            if source.on_disk != text:
                source.on_disk = text
                _edited.add(source)


def _read(path: str) -> bytes | None:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return None


def _deal_with_edits(at_least: Mode) -> None:
    def may(source: Source, mode: Mode) -> bool:
        return source.was_imported and max(_modes.get(source.name, _modes[None]), at_least) >= mode

    for source in list(_edited):
        if source.on_disk is None and not source.is_imported:
            source.forget()
        elif source.on_disk is None:
            source.mark_unpatched("its file is gone")
        elif source.on_disk != source.text:
            source.mark_unpatched("autoreload is off" if source.was_imported else "loaded by path")
    # Also those that were stale already: one edit may be what another was waiting for.
    unpatched = [it for it in loading.stale() if it.on_disk not in (None, it.text)]
    if patchable := [source for source in unpatched if may(source, Mode.PATCH)]:
        with shelter.standard_library():
            from . import patch
        _reloaded.update(dict.fromkeys(source.name for source in patch.apply_all(patchable)))
    try:
        ran = _rerun([source for source in loading.stale() if may(source, Mode.RERUN)])
    except (Exception, SystemExit) as error:
        notes.add(f"reloading failed: {describe(error)}")
    else:
        if ran and at_least is Mode.RERUN:
            notes.add(f"run again for the tests, with their state new: {notes.name_some(ran)}")


def _rerun(wanted: list[Source]) -> list[str]:
    ran: dict[str, None] = {}
    if wanted:
        with shelter.standard_library():
            from . import rerun
        for name in rerun.run(wanted):
            ran[name] = _reloaded[name] = None
    return list(ran)


def _adapt_pytest(pytest: Any) -> None:
    def before_tests() -> None:
        """Tests of stale code would tell nothing."""
        _edited.update(loading.stale())
        update(at_least=Mode.RERUN)

    with shelter.standard_library():
        from . import pytest_runs
    pytest_runs.adapt(pytest, before_tests)
