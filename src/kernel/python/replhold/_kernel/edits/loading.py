"""The user's modules, each with the text that its running code is from."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import sys
import weakref
from importlib.machinery import ExtensionFileLoader, SourceFileLoader

from .. import places, shelter
from . import calls, unpatchable, watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

# A module's variables keep its Source alive, since its functions may outlive the module itself.
_ANCHOR = "__replhold_source__"

_plain_exec = SourceFileLoader.exec_module
_by_path: dict[str, weakref.WeakSet[Source]] = {}
_ordinals = itertools.count()
#: A file has been imported a second time, so its first module may be garbage.
may_have_garbage = False


class Source:
    def __init__(
        self, loader: SourceFileLoader, variables: dict[str, Any], text: bytes, code: Any
    ) -> None:
        self.loader = loader
        self.name: str = loader.name
        self.path: str = loader.path
        self.variables = variables
        self.text = text
        #: As it was imported.
        self.code: CodeType = code
        #: The order in which imports ended, so a module comes after those that it needs.
        self.ordinal = 0
        #: The user's functions that ran during the import. What they gave is in its variables.
        self.ran: list[CodeType] = []
        self.was_patched = False
        #: Why the file's text is not in force, if it is not.
        self.why_unpatched = ""
        #: Why running the same text again would give other values, if it would.
        self.why_outdated = ""

    @property
    def why_stale(self) -> str:
        return self.why_unpatched or self.why_outdated

    @property
    def is_imported(self) -> bool:
        return getattr(sys.modules.get(self.name), "__dict__", None) is self.variables

    def forget(self) -> None:
        _by_path[self.path].discard(self)
        stale.discard(self)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(None), ()  # For whoever pickles a module's variables.


#: Those that were stale when they were last looked at.
stale: weakref.WeakSet[Source] = weakref.WeakSet()


def install() -> None:
    SourceFileLoader.exec_module = _SourceHook()  # type: ignore[method-assign,assignment]
    ExtensionFileLoader.exec_module = _ExtensionHook()  # type: ignore[method-assign,assignment]


def sources(path: str | None = None) -> list[Source]:
    sets = list(_by_path.values()) if path is None else [_by_path[path]]
    return sorted((source for some in sets for source in some), key=lambda it: it.ordinal)


def mark_outdated(source: Source, why: str) -> None:
    source.why_outdated = source.why_outdated or why
    stale.add(source)


def load(loader: SourceFileLoader, module: Any) -> Source:
    """Runs the module's file. If that fails, an earlier Source of the module stays in force."""
    global may_have_garbage
    variables = vars(module)
    earlier = variables.get(_ANCHOR)
    copies = _by_path.setdefault(loader.path, weakref.WeakSet())
    watch.add(loader.path)
    drop_outdated_bytecode(loader.path, variables.get("__cached__") or _cache_of(loader.path))
    text = loader.get_data(loader.path)
    source = Source(loader, variables, text, loader.get_code(loader.name))
    with calls.recorded(_by_path) as ran:
        exec(source.code, variables)
    if earlier is not None and earlier.variables is variables:
        earlier.forget()
    may_have_garbage |= bool(copies)
    source.ran, source.ordinal = list(ran.values()), next(_ordinals)
    variables[_ANCHOR] = source
    copies.add(source)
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


def _execute(loader: SourceFileLoader, module: Any) -> None:
    variables = vars(module)
    earlier = variables.get(_ANCHOR)
    if earlier is None or earlier.variables is not variables:
        load(loader, module)
        return
    # This is `importlib.reload`.
    before = dict(variables)
    try:
        source = load(loader, module)
    except BaseException:
        mark_outdated(earlier, "reloading it failed half way")
        raise
    if earlier.was_patched or earlier.why_stale or earlier.text != source.text:
        with shelter.standard_library():
            from . import renewal
        renewal.spread(earlier, source, before)


class _SourceHook:
    """A descriptor, so that importing a library puts no frame of ours on the stack."""

    def __get__(self, loader: SourceFileLoader | None, owner: type) -> Callable[..., None]:
        if loader is not None and isinstance(getattr(loader, "path", None), str):
            if places.is_users(loader.path):
                return functools.partial(_execute, loader)
            unpatchable.add(loader.name, loader.path)
        return _plain_exec.__get__(loader, owner)  # type: ignore[no-any-return]


class _ExtensionHook:
    def __init__(self) -> None:
        self._plain = ExtensionFileLoader.exec_module

    def __get__(self, loader: ExtensionFileLoader | None, owner: type) -> Callable[..., None]:
        if loader is not None and isinstance(getattr(loader, "path", None), str):
            unpatchable.add(loader.name, loader.path)
        return self._plain.__get__(loader, owner)  # type: ignore[no-any-return]
