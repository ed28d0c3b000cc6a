"""The user's modules, each with the text that its running code is from."""

from __future__ import annotations

import contextlib
import gc
import itertools
import os
import sys
import weakref

from .. import places, shelter
from . import calls, watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import SourceFileLoader
    from types import CodeType
    from typing import Any, TypeVar

    F = TypeVar("F", bound=Callable[..., object])

# A module's variables keep its Source alive, since its functions may outlive the module itself.
_ANCHOR = "__replhold_source__"

_by_path: dict[str, weakref.WeakSet[Source]] = {}
_maybe_stale: weakref.WeakSet[Source] = weakref.WeakSet()
_ordinals = itertools.count()


class Source:
    def __init__(self, loader: SourceFileLoader, variables: dict[str, Any]) -> None:
        self.loader = loader
        self.name: str = loader.name
        self.path: str = loader.path
        self.variables = variables
        #: These two are what is in force.
        self.text = loader.get_data(loader.path)
        self.code: Any = loader.get_code(loader.name)
        #: The file when it was last looked at, or None if it was gone.
        self.on_disk: bytes | None = self.text
        #: One that was only loaded from its path may be meant to stay as it is, for a comparison.
        self.was_imported = self.is_imported
        #: The order in which imports ended, so a module comes after those that it needs.
        self.ordinal = 0
        #: The user's functions that ran during the import. What they gave is in its variables.
        self.ran: list[CodeType] = []
        self.was_patched = False
        self._why_unpatched = ""
        # Why the same text would now give other values. By the file whose edit is the cause, if
        # any, with the text that the file had before.
        self._outdated: dict[str | None, tuple[str, bytes | None]] = {}
        self._is_known_alive = False

    @property
    def why_stale(self) -> str:
        if self.on_disk != self.text and self._why_unpatched:
            return self._why_unpatched
        return next((why for why, _ in self._outdated.values()), "")

    @property
    def is_imported(self) -> bool:
        return getattr(sys.modules.get(self.name), "__dict__", None) is self.variables

    def mark_unpatched(self, why: str) -> None:
        self._why_unpatched = why
        _maybe_stale.add(self)

    def mark_outdated(self, why: str, cause: Source | None = None) -> None:
        """`cause` is about to be patched. If it gets its present text back, this ends."""
        path, text = (None, None) if cause is None else (cause.path, cause.text)
        self._outdated.setdefault(path, (why, text))
        _maybe_stale.add(self)

    def take_patch(self, text: bytes, code: CodeType) -> None:
        self.text, self.code, self.was_patched, self._why_unpatched = text, code, True, ""
        for other in _maybe_stale:
            if other._outdated.get(self.path, ("", None))[1] == text:
                del other._outdated[self.path]

    def forget(self) -> None:
        _by_path[self.path].discard(self)
        _maybe_stale.discard(self)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()  # For whoever pickles a module's variables.


def source_of(variables: dict[str, Any]) -> Source | None:
    source: Source | None = variables.get(_ANCHOR)
    return source if source is not None and source.variables is variables else None


def sources(path: str | None = None) -> list[Source]:
    sets = list(_by_path.values()) if path is None else [_by_path.get(path, weakref.WeakSet())]
    return sorted((source for some in sets for source in some), key=lambda it: it.ordinal)


def stale() -> list[Source]:
    if not _maybe_stale:
        return []
    # A module that is no longer imported counts only while something still holds it.
    if any(it.why_stale and not (it.is_imported or it._is_known_alive) for it in _maybe_stale):
        gc.collect()
        for source in _maybe_stale:
            source._is_known_alive = not source.is_imported
    return sorted((it for it in _maybe_stale if it.why_stale), key=lambda it: it.ordinal)


def as_import_machinery(function: F) -> F:
    """A warning that a module aims at its importer passes over frames with such a file name."""
    function.__code__ = function.__code__.replace(co_filename=places.IMPORT_HOOK)
    return function


@as_import_machinery
def load(loader: SourceFileLoader, variables: dict[str, Any]) -> Source:
    """Runs the module's file. If that fails, an earlier Source of the module stays in force."""
    earlier = source_of(variables)
    copies = _by_path.setdefault(loader.path, weakref.WeakSet())
    watch.add(loader.path)
    drop_outdated_bytecode(loader.path, variables.get("__cached__") or _cache_of(loader.path))
    source = Source(loader, variables)
    with calls.Recording(_by_path) as recording:
        exec(source.code, variables)
    if earlier is not None:
        earlier.forget()
    source.ordinal = next(_ordinals)
    variables[_ANCHOR] = source
    copies.add(source)
    source.ran = list(recording.codes.values())
    if recording.is_cut_short:
        source.ran = _all_functions({source.path, *(code.co_filename for code in source.ran)})
    return source


def drop_outdated_bytecode(path: str, cache: str) -> None:
    """Python goes by the size and the second, so it misses a quick edit of one character."""
    with contextlib.suppress(OSError):
        if os.stat(cache).st_mtime_ns <= os.stat(path).st_ctime_ns:
            os.remove(cache)


def _cache_of(path: str) -> str:
    with shelter.standard_library():
        from importlib.util import cache_from_source
    return cache_from_source(path)


def _all_functions(paths: set[str]) -> list[CodeType]:
    with shelter.standard_library():
        from . import codes
    modules = (source.code for path in paths for source in sources(path))
    return [code for module in modules for code in codes.within(module) if codes.is_function(code)]
