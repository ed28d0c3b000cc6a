"""Brings the user's modules up to date before a cell, and knows which ones are stale."""

from __future__ import annotations

import contextlib
import enum
import gc
import sys

from .. import hooks, interrupts, notes, shelter
from ..errors import UsageError, describe
from . import loading, unpatchable, watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .loading import Source


class Mode(enum.Enum):
    """What happens to an edited module. Each includes those above it."""

    REPORT = 0
    PATCH = 1
    RERUN = 2


_default_mode = Mode.PATCH
_modes: dict[str, Mode] = {}
_reloaded: dict[str, None] = {}
# Files whose edits have still to be dealt with, after an interrupt or a change of mode.
_pending: set[str] = set()
# The text that was last found on disk, for each file that has been edited. None if it was gone.
_seen: dict[str, bytes | None] = {}
# What has been said of each stale module.
_told: dict[str, str] = {}


def install() -> None:
    loading.install()
    hooks.when_imported("pytest", _adapt_pytest)


def set_mode(mode: Mode, module: str | None = None) -> None:
    global _default_mode
    if module is None:
        _default_mode = mode
    else:
        _modes[module] = mode
    _try_again()


def before_cell(at_least: Mode = Mode.REPORT) -> None:
    unpatchable.check()
    if edited := _edited():
        interrupts.interruptible(_update, edited, at_least)
    _pending.clear()


def before_tests() -> None:
    """Tests of stale code would tell nothing, so whatever is stale is run again."""
    _try_again()
    before_cell(at_least=Mode.RERUN)


def reload(names: list[str]) -> bool:
    """Runs these modules again, or else the stale ones. Returns whether there were any."""
    _try_again()
    before_cell(at_least=Mode.PATCH)
    known = loading.sources()
    if unknown := [name for name in names if all(source.name != name for source in known)]:
        raise UsageError(
            f"No module of the project's own is imported as {', '.join(unknown)}. "
            "An installed package takes kernel_state restart."
        )
    wanted = [source for source in known if source.name in names] if names else _stale_sources()
    if unpatchable.stale:
        notes.add(unpatchable.advice(sorted(unpatchable.stale)))
    _rerun(wanted)
    return bool(wanted or unpatchable.stale or _reloaded)


def take_reloaded() -> list[str]:
    taken = list(_reloaded)
    _reloaded.clear()
    if taken and "multiprocessing.process" in sys.modules:
        if sys.modules["multiprocessing"].active_children():
            notes.add("worker processes that were already running still have the old code")
    return taken


def stale() -> list[str]:
    """Their names. It says why once for each."""
    reasons = {source.name: source.why_stale for source in _stale_sources()}
    if news := [f"{name} ({why})" for name, why in reasons.items() if _told.get(name) != why]:
        notes.add(f"stale: {notes.name_some(news)}. %reload runs such a module again")
    _told.clear()
    _told.update(reasons)
    return [*reasons, *sorted(unpatchable.stale)]


def _stale_sources() -> list[Source]:
    if not loading.stale:
        return []
    if loading.may_have_garbage:
        loading.may_have_garbage = False
        gc.collect()
    return sorted((it for it in loading.stale if it.why_stale), key=lambda it: it.ordinal)


def _try_again() -> None:
    for source in loading.stale:
        _pending.add(source.path)


def _edited() -> dict[Source, bytes | None]:
    """With the text on disk."""
    edited = {}
    for path in {*watch.suspects(), *_pending}:
        text = _read(path)
        is_news = path in _pending or _seen.get(path, b"\0") != text
        for source in loading.sources(path):
            if source.text == text:
                source.why_unpatched = ""
            if is_news and (source.text != text or (path in _pending and source.why_stale)):
                edited[source] = text
        _seen.pop(path, None)
        if any(source.text != text for source in loading.sources(path)):
            _seen[path] = text
    _pending.update(source.path for source in edited)
    return edited


def _read(path: str) -> bytes | None:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return None


def _update(edited: dict[Source, bytes | None], at_least: Mode) -> None:
    def may(source: Source, mode: Mode) -> bool:
        return max(_modes.get(source.name, _default_mode).value, at_least.value) >= mode.value

    with shelter.standard_library():
        from . import patch

    texts = {}
    for source, text in edited.items():
        loading.may_have_garbage |= not source.is_imported
        if text is None and not source.is_imported:
            source.forget()
        elif text != source.text:
            loading.stale.add(source)
            source.why_unpatched = "its file is gone" if text is None else "autoreload is off"
            if text is not None and may(source, Mode.PATCH):
                texts[source] = text
    if texts:
        # One edit may be what another was waiting for.
        for source in _stale_sources():
            if source.why_unpatched and may(source, Mode.PATCH) and _seen.get(source.path):
                texts.setdefault(source, _seen[source.path] or b"")
        _reloaded.update(dict.fromkeys(source.name for source in patch.apply_all(texts)))
    if wanted := [source for source in _stale_sources() if may(source, Mode.RERUN)]:
        try:
            _rerun(wanted)
        except (Exception, SystemExit) as error:
            notes.add(f"reloading failed: {describe(error)}")


def _rerun(wanted: list[Source]) -> None:
    with shelter.standard_library():
        from . import rerun
    for name in rerun.run(wanted):
        _reloaded[name] = None


def _adapt_pytest(pytest: Any) -> None:
    with shelter.standard_library():
        from . import pytest_runs
    pytest_runs.adapt(pytest, before_tests)
