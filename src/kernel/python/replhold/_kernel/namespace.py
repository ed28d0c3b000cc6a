"""The cells' variables: a real `__main__` module, and which cell last set each name."""

from __future__ import annotations

import builtins
import os
import sys
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

module = ModuleType("__main__")
values: dict[str, Any] = vars(module)
values["__builtins__"] = builtins

set_in: dict[str, int] = {}
last_cell = 0
running_cell = 0
# What IPython keeps among the variables, by name.
furniture: dict[str, object] = {}
# A checkpoint carries how far cells have moved from these.
first_folder = ""
first_path: list[str] = []

_blank = dict(values)
_BOOKKEEPING = {
    *_blank,
    "__annotations__",
    "__builtin__",
    "__warningregistry__",
    "__return__",
    "__exception__",
}
_RESULT_NAMES = ("_", "__", "___")
_results: list[object] = []
_boot_module = sys.modules["__main__"]  # Still running, so it must outlive its replacement.
# Addresses, not references, which would keep alive what a cell deletes.
_addresses: dict[str, int] = {}


def install() -> None:
    global first_folder
    sys.modules["__main__"] = module
    first_folder = folder()
    first_path.extend(sys.path)


def folder() -> str:
    """The working directory, or nothing if it has been deleted."""
    try:
        return os.getcwd()
    except OSError:
        return ""


def variables() -> dict[str, Any]:
    """What the user has defined."""
    return {
        name: value
        for name, value in values.copy().items()
        if type(name) is str
        and name not in _BOOKKEEPING
        and not (name in furniture and furniture[name] is value)
    }


def record(cell: int, assigned: Iterable[str]) -> list[str]:
    """Credits `cell` with every changed name, and with those it `assigned` the same object.

    Returns some of the variables that it made, for telling what a crash has cost.
    """
    global _addresses, last_cell
    last_cell = cell
    now = values.copy()
    addresses = dict(zip(now, map(id, now.values())))
    made = []
    if addresses != _addresses:
        for name, _ in addresses.items() - _addresses.items():
            set_in[name] = cell
            if name not in _addresses and _is_notable(name, now[name]):
                made.append(name)
        _addresses = addresses
    for name in assigned:
        set_in[name] = cell
    return made[:100]


def _is_notable(name: object, value: object) -> bool:
    is_plain = type(name) is str and name.isidentifier() and not name.startswith("_")
    return is_plain and name not in furniture and type(value) is not ModuleType


def setter(name: str) -> int:
    """The cell that set `name`, which may be the one still running."""
    return set_in.get(name, 0) if _addresses.get(name) == id(values.get(name)) else running_cell


def remember_result(value: object) -> None:
    """Sets `_`, `__` and `___` among the builtins, where a variable of that name wins."""
    shared = vars(builtins)
    if "_" in shared and not (_results and shared["_"] is _results[0]):
        return  # gettext has put its function there.
    _results[:] = [value, *_results[:2]]
    shared.update(zip(_RESULT_NAMES, _results))


def clear() -> None:
    values.clear()
    values.update(_blank)
    values.update(furniture)


def adopt(cell: int, origins: dict[str, int]) -> None:
    """Takes the present variables as the state after `cell`."""
    record(cell, ())
    set_in.clear()
    set_in.update(origins)
    for name, value in zip(_RESULT_NAMES, _results):
        if vars(builtins).get(name) is value:
            delattr(builtins, name)
    _results.clear()
