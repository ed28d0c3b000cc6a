"""Loads what it can of a checkpoint in which something fails, such as a missing package.

The pickles share a memo, so a failed one cannot be skipped: later ones refer into it. This slower
unpickler instead carries on with a stand-in, then drops each variable that contains one.
"""

from __future__ import annotations

import gc
import pickle
import types
from collections.abc import Callable
from typing import Any, BinaryIO

from ..errors import describe
from ..pickling.reducers import is_importable

# The pure-Python one, whose steps can be replaced.
_Unpickler: Any = pickle._Unpickler
Step = Callable[[Any], None]


class _StandIn:
    """Takes the place of an object that could not be made."""


def load(file: BinaryIO, records: int, into: dict[str, object]) -> dict[str, str]:
    unpickler = _Salvager(file)
    failed = {}
    for _ in range(records):
        name, value = unpickler.load()
        if reason := unpickler.flaw_in(value, into):
            failed[name] = reason
        else:
            into[name] = value
    return failed


def _making(step: Step, operands: int) -> Step:
    """For a step that replaces the top `operands` of the stack with a new object."""

    def tolerant(self: _Salvager) -> None:
        taken = self.stack[-operands:]
        height = len(self.stack) - operands
        arguments = taken[1] if isinstance(taken[1], tuple) else ()
        reason = self.flaw_among([*taken, *arguments])
        if reason is None:
            try:
                return step(self)
            except (Exception, SystemExit) as error:
                reason = self.flaw_in(taken, None) or describe(error)
                # A step that fills in a function or class takes it as its first argument.
                filler = getattr(taken[0], "__name__", "").startswith(("fill_", "finish_"))
                if filler and arguments:
                    self.spoil(arguments[0], reason)
        self.stack[height:] = [self.spoil(_StandIn(), reason)]

    return tolerant


def _filling(step: Step, operands: int | None) -> Step:
    """For a step that puts the top `operands`, or all since the mark, into the object below."""

    def tolerant(self: _Salvager) -> None:
        marks = len(self.metastack) - (operands is None)
        stack = self.metastack[-1] if operands is None else self.stack
        height = len(stack) - (operands or 0)
        target = stack[height - 1]
        try:
            step(self)
        except (Exception, SystemExit) as error:
            self.spoil(target, describe(error))
            del self.metastack[marks:], stack[height:]
            self.stack, self.append = stack, stack.append

    return tolerant


class _Salvager(_Unpickler):  # type: ignore[misc]
    stack: list[Any]
    dispatch = dict(_Unpickler.dispatch)

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self._spoiled: dict[int, tuple[object, str]] = {}

    def spoil(self, value: object, reason: str) -> object:
        self._spoiled.setdefault(id(value), (value, reason))
        return value

    def flaw_among(self, values: list[object]) -> str | None:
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


for _code, _count in (
    (pickle.REDUCE, 2),
    (pickle.NEWOBJ, 2),
    (pickle.NEWOBJ_EX, 3),
    (pickle.STACK_GLOBAL, 2),
):
    _Salvager.dispatch[_code[0]] = _making(_Unpickler.dispatch[_code[0]], _count)
for _code, _items in (
    (pickle.BUILD, 1),
    (pickle.APPEND, 1),
    (pickle.SETITEM, 2),
    (pickle.APPENDS, None),
    (pickle.SETITEMS, None),
    (pickle.ADDITEMS, None),
):
    _Salvager.dispatch[_code[0]] = _filling(_Unpickler.dispatch[_code[0]], _items)
