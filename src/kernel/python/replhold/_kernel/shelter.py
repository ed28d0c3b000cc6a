"""Keeps the kernel's own work apart from what cells did to builtins and the import path."""

from __future__ import annotations

import builtins
import os
import sys
from contextlib import contextmanager
from operator import itemgetter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import ModuleType

STANDARD_FOLDER = os.path.dirname(os.__file__)
_STANDARD_PATH = [STANDARD_FOLDER, *{e for e in sys.path if e.endswith("lib-dynload")}]

_live = vars(builtins)
_original = {name: value for name, value in _live.items() if name != "_"}
_original_values = tuple(_original.values())
_values_of = itemgetter(*_original)
_rebound: dict[str, object] = {}
_Exception = Exception

_standard_names: set[str] = set()
_hidden_standard_modules: dict[str, ModuleType] = {}


def replace_builtin(name: str, value: object) -> None:
    """For the kernel's own versions, which would otherwise be set aside after every cell."""
    global _original_values
    _live[name] = _original[name] = value
    _original_values = tuple(_original.values())


def use_original_builtins() -> None:
    """Sets aside the builtins that cells rebound. It can rely on none itself."""
    try:
        if _values_of(_live) == _original_values:
            return
    except _Exception:
        pass
    for name, original in _original.items():
        if _live.get(name, original) is not original:
            _rebound[name] = _live[name]
        _live[name] = original


def use_rebound_builtins() -> None:
    if _rebound:
        _live.update(_rebound)
        _rebound.clear()


@contextmanager
def standard_library() -> Iterator[None]:
    """Imports inside get the standard module, even where a cell put a namesake ahead of it."""
    namesakes = _namesakes()
    for name in namesakes:
        del sys.modules[name]
        if name in _hidden_standard_modules:
            sys.modules[name] = _hidden_standard_modules[name]
    # Nothing changes in the usual case, as other threads may be importing.
    ahead = [] if _standard_comes_first() else _STANDARD_PATH
    sys.path[:0] = ahead
    try:
        yield
    finally:
        for entry in ahead:
            if entry in sys.path:
                sys.path.remove(entry)
        for name, namesake in namesakes.items():
            if name in sys.modules:
                _hidden_standard_modules[name] = sys.modules[name]
            sys.modules[name] = namesake


def _standard_comes_first() -> bool:
    return [e for e in sys.path[:3] if not str(e).endswith(".zip")][:2] == _STANDARD_PATH


def _namesakes() -> dict[str, ModuleType]:
    if not _standard_names and os.path.isdir(STANDARD_FOLDER):
        _standard_names.update(name.removesuffix(".py") for name in os.listdir(STANDARD_FOLDER))
        # Packages replace the first on purpose; the second is a common name that we never need.
        _standard_names.difference_update(("distutils", "test"))
    found = {}
    for name in _standard_names.intersection(sys.modules):
        file = getattr(sys.modules.get(name), "__file__", None)
        if isinstance(file, str) and not file.startswith(STANDARD_FOLDER):
            found[name] = sys.modules[name]
    return found
