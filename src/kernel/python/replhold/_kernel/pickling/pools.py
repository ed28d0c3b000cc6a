"""Lets `multiprocessing` send what cells define to its workers.

A spawned worker finds a script's functions by importing the script. Cells are in no file, so
their functions and classes travel by value, with the globals they use. A forked worker already
has what existed when it started, and is sent only what cells have set since.
"""

from __future__ import annotations

import enum
import functools
import os
import select
import sys
import types
import weakref
from typing import Any

from .. import copies, namespace, sources
from . import classes, reducers, worker

_CALLABLES = (types.FunctionType, type(reducers.global_names))  # The second is an lru_cache.

_kernel_pid = os.getpid()
# Definitions that every live forked worker has, by address.
_inherited: dict[int, object] = {}
_inherited_versions: dict[str, worker.Version] = {}
_picklable: dict[str, tuple[worker.Version, bool]] = {}
# The processes that cells have started and that may be alive, and whether each was forked.
_started: weakref.WeakKeyDictionary[Any, bool] = weakref.WeakKeyDictionary()
_forks = 0


def adapt(reduction: Any) -> None:
    reduction.ForkingPickler.reducer_override = _reduce
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
    worker.kernel_pid = _kernel_pid
    _record_starts(sys.modules["multiprocessing.process"].BaseProcess)


def _record_starts(kind: Any) -> None:
    start = kind.start

    @functools.wraps(start)
    def recording(process: object) -> None:
        before = _forks
        start(process)
        _started[process] = _forks != before

    kind.start = recording


def _reduce(pickler: Any, value: object) -> Any:
    if os.getpid() != _kernel_pid:
        return NotImplemented  # Results go back by name, and so are of the kernel's own classes.
    try:
        shipment = pickler.replhold_shipment
    except AttributeError:
        shipment = pickler.replhold_shipment = _Shipment()
    return shipment.reduce(value)


def _workers() -> list[Any]:
    return [process for process in list(_started) if _is_alive(process)]


def _is_alive(process: Any) -> bool:
    """Not `is_alive()`, which reaps a worker behind the back of its pool."""
    poller = select.poll()
    try:
        poller.register(process.sentinel, select.POLLIN)
    except ValueError:  # It has been closed.
        return False
    return not poller.poll(0)


def _only_forked_workers() -> bool:
    if sys.modules["multiprocessing.context"].get_spawning_popen() is not None:
        return False
    return all(_started[process] for process in _workers())


def _before_fork() -> None:
    global _forks
    if os.getpid() != _kernel_pid or copies.is_forking:
        return
    _forks += 1
    defined = {
        id(value): value
        for value in namespace.variables().values()
        if issubclass(type(value), (type, *_CALLABLES))
    }
    worker.known_classes.update({k: v for k, v in defined.items() if isinstance(v, type)})
    if not _workers():
        _inherited.clear()
        _inherited.update(defined)
        _inherited_versions.clear()
        _inherited_versions.update({name: _version(name) for name in namespace.variables()})


def _after_fork() -> None:
    if os.getppid() == _kernel_pid and not copies.is_forking:
        worker.versions.update({name: _version(name) for name in namespace.variables()})


def _version(name: str) -> worker.Version:
    return id(namespace.values.get(name)), namespace.setter(name)


def _set_since_fork(definition: object) -> set[str]:
    """The newer globals that `definition` uses, also through other functions and classes."""
    used: set[str] = set()
    pending, seen = [definition], set()
    while pending:
        part = pending.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, types.FunctionType) and part.__globals__ is namespace.values:
            names = reducers.global_names(part.__code__) & namespace.values.keys()
            used |= names
            pending.extend(namespace.values[name] for name in names)
        if isinstance(part, type) and part.__module__ == "__main__":
            pending.extend(vars(part).values())
        elif isinstance(part, _CALLABLES) and hasattr(part, "__wrapped__"):
            pending.append(part.__wrapped__)
    return {name for name in used if _inherited_versions.get(name) != _version(name)}


def _can_send(name: str) -> bool:
    """A lock or a file stays behind: typically the pool's initializer sets the worker's own."""
    version = _version(name)
    if name not in _picklable or _picklable[name][0] != version:
        context = sys.modules["multiprocessing.context"]
        # While a process is starting, pickling a queue would hand it descriptors.
        starting = context.get_spawning_popen()
        context.set_spawning_popen(None)
        try:
            discard = types.SimpleNamespace(write=lambda data: None)
            reducers.Reducers().pickler(discard).dump(namespace.values[name])
            _picklable[name] = (version, True)
        except Exception:
            _picklable[name] = (version, False)
        finally:
            context.set_spawning_popen(starting)
    return _picklable[name][1]


class _Shipment(reducers.Reducers):
    """One message to a worker."""

    def __init__(self) -> None:
        super().__init__()
        self._forked = _only_forked_workers()

    def reduce(self, value: object) -> Any:
        if self._forked and id(value) in _inherited and reducers.is_named(value):
            if isinstance(value, type) or not _set_since_fork(value):
                return NotImplemented
        return super().reduce(value)

    def handle(self, value: object) -> Any:
        return NotImplemented  # multiprocessing has its own ways with pipes and sockets.

    def function(self, value: types.FunctionType) -> Any:
        reduction = super().function(value)
        if reduction is NotImplemented or value.__globals__ is not namespace.values:
            return reduction
        make, arguments, state = reduction[:3]
        names = _set_since_fork(value) if self._forked else reducers.global_names(value.__code__)
        used = {
            name: (_version(name), namespace.values[name])
            for name in names
            if name in namespace.values and not name.startswith("__") and _can_send(name)
        }
        filename = value.__code__.co_filename
        source = (filename, sources.texts.get(filename))
        return make, arguments, (state, used, source), None, None, worker.fill_function

    def a_class(self, value: type) -> Any:
        reduction = super().a_class(value)
        if reduction is NotImplemented or len(reduction) == 2:
            return reduction
        worker.known_classes[id(value)] = value
        _, arguments, state = classes.reduce_class(value, fill=worker.fill_class)[:3]
        named = value.__module__ == "__main__" and namespace.values.get(value.__name__) is value
        identified = (id(value), named, arguments)
        return worker.empty_class, identified, state, None, None, worker.finish_class

    def member(self, value: enum.Enum) -> Any:
        _, arguments, *rest = super().member(value)
        return (worker.enum_member, (value._value_, arguments), *rest)
