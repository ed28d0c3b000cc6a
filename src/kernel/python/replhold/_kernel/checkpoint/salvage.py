"""Loads what it can of a checkpoint in which something fails, such as a missing package.

The pickles share a memo, so a failed one cannot be skipped: later ones refer into it. Instead each
instruction that can fail is rewritten as a persistent id, which `pickle` hands to us with its
operands. Where it does fail we carry on with a stand-in, then drop each variable that contains one.
"""

from __future__ import annotations

import gc
import importlib
import io
import operator
import pickle
import pickletools
import types
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

from ..errors import describe
from ..pickling import gaps
from ..pickling.reducers import is_importable


class _StandIn:
    """Takes the place of an object that could not be made."""


class _Step(NamedTuple):
    #: Instructions that gather its operands into one tuple.
    gather: bytes
    perform: Callable[..., object]
    #: Whether it adds to its first operand, as opposed to making an object.
    fills: bool = False


def load(file: BinaryIO, records: int, into: dict[str, object], live: gaps.Live) -> dict[str, str]:
    unpickler = _Salvager(_rewritten(file, records), live)
    failed = {}
    for _ in range(records):
        name, value = unpickler.load()
        if reason := unpickler.flaw_in(value, into):
            failed[name] = reason
        else:
            into[name] = value
    return failed


def _rewritten(file: BinaryIO, records: int) -> BinaryIO:
    source, rewritten = io.BytesIO(file.read()), io.BytesIO()
    original = source.getbuffer()
    for _ in range(records):
        for opcode, _argument, start in pickletools.genops(source):
            if opcode.name in _STEPS:
                name = pickle.SHORT_BINUNICODE + bytes([len(opcode.name)]) + opcode.name.encode()
                rewritten.write(_STEPS[opcode.name].gather + name)
                rewritten.write(pickle.TUPLE2 + pickle.BINPERSID)
            elif opcode.name != "FRAME":  # Its length would no longer be right.
                rewritten.write(original[start : source.tell()])
    rewritten.seek(0)
    return rewritten


class _Salvager(pickle.Unpickler):
    def __init__(self, file: BinaryIO, live: gaps.Live) -> None:
        super().__init__(file)
        self._live = live
        self._spoiled: dict[int, tuple[object, str]] = {}

    def persistent_load(self, instruction: Any) -> object:
        operands, name = instruction
        if name == "BINPERSID":
            return self._live.fill(operands[0])
        step = _STEPS[name]
        return self._fill(step, operands) if step.fills else self._make(step, operands)

    def _make(self, step: _Step, operands: tuple[Any, ...]) -> object:
        arguments = operands[1] if len(operands) > 1 and isinstance(operands[1], tuple) else ()
        reason = self._flaw_among([*operands, *arguments])
        if reason is None:
            try:
                return step.perform(*operands)
            except (Exception, SystemExit) as error:
                reason = self.flaw_in(operands, None) or describe(error)
                # A step that fills in a function or class takes it as its first argument.
                filler = getattr(operands[0], "__name__", "").startswith(("fill_", "finish_"))
                if filler and arguments:
                    self._spoil(arguments[0], reason)
        return self._spoil(_StandIn(), reason)

    def _fill(self, step: _Step, operands: tuple[Any, ...]) -> object:
        try:
            step.perform(*operands)
        except (Exception, SystemExit) as error:
            self._spoil(operands[0], describe(error))
        return operands[0]

    def _spoil(self, value: object, reason: str) -> object:
        self._spoiled.setdefault(id(value), (value, reason))
        return value

    def _flaw_among(self, values: list[object]) -> str | None:
        return next((self._spoiled[id(v)][1] for v in values if id(v) in self._spoiled), None)

    def flaw_in(self, value: object, scope: object) -> str | None:
        """Searches what was loaded as part of `value`, stopping at what was only imported."""
        pending, seen = [value], {id(scope)}
        while pending and self._spoiled:
            part = pending.pop()
            if id(part) in self._spoiled:
                return self._spoiled[id(part)][1]
            if id(part) in seen or isinstance(part, types.ModuleType):
                continue
            seen.add(id(part))
            if isinstance(part, (type, types.FunctionType)) and is_importable(part):
                continue
            if isinstance(part, types.FunctionType):
                seen.update((id(part.__globals__), id(getattr(part, "__builtins__", None))))
            pending.extend(gc.get_referents(part))
        return None


def _find_global(module: str, qualified_name: str) -> object:
    return operator.attrgetter(qualified_name)(importlib.import_module(module))


def _new(kind: Any, arguments: tuple[object, ...], options: Any = None) -> object:
    return kind.__new__(kind, *arguments, **(options or {}))


def _set_state(target: Any, state: Any) -> None:
    if hasattr(target, "__setstate__"):
        target.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if attributes:
        vars(target).update(attributes)
    for name, value in (slots or {}).items():
        setattr(target, name, value)


def _append_all(target: Any, items: tuple[object, ...]) -> None:
    for item in items:
        target.append(item)


def _set_items(target: Any, keys_and_values: tuple[object, ...]) -> None:
    for key, value in zip(keys_and_values[::2], keys_and_values[1::2]):
        target[key] = value


_TARGET_AND_MARKED = pickle.TUPLE + pickle.TUPLE2
_STEPS = {
    "BINPERSID": _Step(pickle.TUPLE1, lambda gap: gap),
    "STACK_GLOBAL": _Step(pickle.TUPLE2, _find_global),
    "REDUCE": _Step(pickle.TUPLE2, lambda function, arguments: function(*arguments)),
    "NEWOBJ": _Step(pickle.TUPLE2, _new),
    "NEWOBJ_EX": _Step(pickle.TUPLE3, _new),
    "FROZENSET": _Step(pickle.TUPLE + pickle.TUPLE1, frozenset),
    "BUILD": _Step(pickle.TUPLE2, _set_state, fills=True),
    "APPEND": _Step(pickle.TUPLE1 + pickle.TUPLE2, _append_all, fills=True),
    "APPENDS": _Step(_TARGET_AND_MARKED, _append_all, fills=True),
    "SETITEM": _Step(pickle.TUPLE2 + pickle.TUPLE2, _set_items, fills=True),
    "SETITEMS": _Step(_TARGET_AND_MARKED, _set_items, fills=True),
    "ADDITEMS": _Step(_TARGET_AND_MARKED, lambda target, items: target.update(items), fills=True),
}
