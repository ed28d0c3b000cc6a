"""The cells' variables: a real `__main__` module, and which cell last set each name."""

from __future__ import annotations

import builtins
import os
import sys
from itertools import islice
from types import CodeType, ModuleType

from . import reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

module = ModuleType("__main__")
values: dict[str, Any] = vars(module)
values["__builtins__"] = builtins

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
    "__annotate__",
    "__annotations__",
    "__conditional_annotations__",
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
_set_in: dict[str, int] = {}
# Up to this many variables, comparing them all after each cell costs less than the cell.
_FEW = 500
_NAMES_TOLD = 30
# Whether a cell has been followed by a comparison of only some.
_may_have_missed = False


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


def newest_names() -> list[str]:
    """Those of a few variables, newest first, at a cost that does not grow with their number."""
    # Copied first, since a cell's thread may be adding more.
    newest = list(islice(reversed(values), 4 * _NAMES_TOLD))
    own = [name for name in newest if name not in furniture]
    notable = (name for name in own if _is_notable(name, values.get(name)))
    return [name[:100] for name in islice(notable, _NAMES_TOLD)]


def record(
    cell: int, code: CodeType | None, assigned: Iterable[str]
) -> tuple[list[str], list[str]]:
    """Credits `cell` with every changed name, and with those it `assigned` the same object.

    Returns those names, and some of the variables that it made, for telling what a crash has cost.
    """
    global last_cell
    last_cell = cell
    cell_reach = reach.Reach(code)
    changed: dict[str, bool] = {}
    if len(values) > _FEW and not cell_reach.is_unlimited:
        changed = _compare(cell_reach.candidates())
    # Another length means that something beyond the cell's own code has added or deleted names.
    if len(values) <= _FEW or cell_reach.is_unlimited or len(values) != len(_addresses):
        changed.update(_compare_all())
    made: list[str] = []
    for name, is_new in changed.items():
        value = values.get(name)
        _set_in[name] = cell
        cell_reach.note_set(name, value)
        if is_new and len(made) < 100 and _is_notable(name, value):
            made.append(name)
    for name in assigned:
        _set_in[name] = cell
    return list(changed), made


def _compare(names: Iterable[str]) -> dict[str, bool]:
    """Those of `names` that have changed since they were last compared, and whether each is new."""
    global _may_have_missed
    _may_have_missed = True
    changed = {}
    for name in names:
        if name not in values:
            _addresses.pop(name, None)
        elif _addresses.get(name) != (address := id(values.get(name))):
            changed[name] = name not in _addresses
            _addresses[name] = address
    return changed


def _compare_all() -> dict[str, bool]:
    global _addresses, _may_have_missed
    _may_have_missed = False
    now = values.copy()
    addresses = dict(zip(now, map(id, now.values())))
    if addresses == _addresses:
        return {}
    changed = {name: name not in _addresses for name, _ in addresses.items() - _addresses.items()}
    _addresses = addresses
    return changed


def origins() -> dict[str, int]:
    """The cell that last set each name, where that is known."""
    if _may_have_missed:
        # A library has rebound these, during any of several cells.
        for name in _compare_all():
            _set_in.pop(name, None)
    return _set_in


def _is_notable(name: object, value: object) -> bool:
    is_plain = type(name) is str and name.isidentifier() and not name.startswith("_")
    return is_plain and name not in furniture and type(value) is not ModuleType


def setter(name: str) -> int:
    """The cell that set `name`, which may be the one still running."""
    return _set_in.get(name, 0) if _addresses.get(name) == id(values.get(name)) else running_cell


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


def adopt(cell: int, set_in: dict[str, int]) -> None:
    """Takes the present variables as the state after `cell`."""
    global last_cell
    last_cell = cell
    _compare_all()
    _set_in.clear()
    _set_in.update(set_in)
    reach.distrust(name for name, value in variables().items() if callable(value))
    for name, value in zip(_RESULT_NAMES, _results):
        if vars(builtins).get(name) is value:
            delattr(builtins, name)
    _results.clear()
