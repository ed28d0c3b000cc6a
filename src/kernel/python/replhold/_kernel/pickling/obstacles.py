"""Finds what it is in a value that cannot be pickled, so that the rest can be."""

from __future__ import annotations

import collections
import pickle
import types
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .. import preview
from ..errors import describe
from . import whereabouts
from .handles import HandleError
from .reducers import Reducers

ATOMS = frozenset((bool, bytes, complex, float, int, str, type(None)))
# Pickle recurses a few frames for each level of a linked structure. This much fits the stack;
# the million that a cell may have set does not.
RECURSION_LIMIT = 10_000

MAPPINGS = (dict, collections.Counter, collections.defaultdict, collections.OrderedDict)
_SEQUENCES = (list, tuple, collections.deque)
_MAX_DEPTH = 30
_NOWHERE = types.SimpleNamespace(write=lambda data: None)


class Attribute(str):
    """A step that is not a key or an index."""


# The parts of an object, each with the step that leads to it; None if it must stay in one piece.
Parts = Callable[[Any], "Iterable[tuple[object, object]] | None"]


class Obstacle(NamedTuple):
    value: object
    #: From the value that was searched.
    steps: tuple[object, ...]
    #: Such as "a database connection".
    what: str

    def place(self, name: str) -> str:
        path = (f".{s}" if type(s) is Attribute else f"[{preview.text(s, 30)}]" for s in self.steps)
        return preview.cut(name + "".join(path), 80)


def items(value: Any) -> Iterable[tuple[object, object]] | None:
    """The parts of plain containers."""
    if type(value) in MAPPINGS:
        return list(value.items())
    return enumerate(list(value)) if type(value) in _SEQUENCES else None


def find(value: object, parts: Parts, reducers: Reducers) -> list[Obstacle]:
    """The innermost objects that fail, short of going into one that must stay in one piece."""
    search = _Search(parts, reducers)
    search.visit(value, ())
    return list(search.found.values())


class _Search:
    def __init__(self, parts: Parts, reducers: Reducers) -> None:
        self._parts = parts
        self._reducers = reducers
        # Passed over when met again, so that a part is not blamed for referring to its owner.
        self._opened: set[int] = set()
        self._pickler = self._new_pickler()
        self.found: dict[int, Obstacle] = {}

    def visit(self, value: object, steps: tuple[object, ...]) -> None:
        if type(value) in ATOMS or id(value) in self.found:
            return
        try:
            self._pickler.dump(value)
            return
        except Exception as error:
            self._pickler = self._new_pickler()
            what = describe_failure(value, error, self._reducers.latest)
        parts = self._parts(value) if len(steps) < _MAX_DEPTH else None
        if parts is None:
            self.found[id(value)] = Obstacle(value, steps, what)
            return
        self._opened.add(id(value))
        for step, part in parts:
            self.visit(part, (*steps, step))

    def _new_pickler(self) -> pickle.Pickler:
        return self._reducers.pickler(_NOWHERE, lambda part: id(part) in self._opened or None)


def describe_failure(value: object, error: BaseException, culprit: object) -> str:
    if isinstance(error, HandleError):
        if culprit is value:
            return str(error)
        place = whereabouts.find(value, culprit)
        return f"holds {error}" + (f" at {preview.cut(place.strip(), 80)}" if place else "")
    if isinstance(error, RecursionError):
        return "nested too deeply to pickle"
    return describe(error, limit=120)
