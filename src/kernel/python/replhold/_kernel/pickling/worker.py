"""The receiving side of `pools`, in a worker process.

Definitions arrive with every task. A worker keeps the first copy of each class, and replaces a
global only when a cell has, so that what its initializer or earlier tasks set up stays.
"""

from __future__ import annotations

import linecache
import os
import sys
from typing import Any

from . import rebuild

# A global's address in the kernel, and the cell that set it.
Version = tuple[int, int]

kernel_pid: int | None = None
versions: dict[str, Version] = {}
# By address in the kernel, which keeps them alive here so that no address is used twice.
known_classes: dict[int, type] = {}
_unfinished: set[int] = set()


def fill_function(target: Any, state: tuple[Any, dict[str, tuple[Version, object]], Any]) -> None:
    own_state, used, (filename, source) = state
    rebuild.fill_function(target, own_state)
    if os.getpid() == kernel_pid:
        return  # Taken back from a queue.
    for name, (version, value) in used.items():
        if versions.get(name) != version:
            versions[name] = version
            target.__globals__[name] = value
    if source is not None:
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)


def empty_class(address: int, named: bool, arguments: tuple[Any, ...]) -> type:
    if address not in known_classes:
        known_classes[address] = rebuild.empty_class(*arguments)
        _unfinished.add(id(known_classes[address]))
    kind = known_classes[address]
    if named and os.getpid() != kernel_pid:
        setattr(sys.modules["__main__"], kind.__name__, kind)  # For pickling the results.
    return kind


def fill_class(target: type, attributes: dict[str, object]) -> None:
    if id(target) in _unfinished:
        rebuild.fill_class(target, attributes)


def finish_class(target: type, state: Any) -> None:
    if id(target) in _unfinished:
        rebuild.finish_class(target, state)
        _unfinished.remove(id(target))


def enum_member(value: object, arguments: tuple[Any, ...]) -> object:
    kind = arguments[0]
    return rebuild.enum_member(*arguments) if id(kind) in _unfinished else kind(value)
