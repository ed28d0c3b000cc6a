"""What a variable holds, in a form that a snapshot and the kernel can compare.

A value's digest is that of its pickle. Where two digests are equal, both pickles met the same
objects in the same order, so an object's place in that order identifies it in both processes.
"""

from __future__ import annotations

import functools
import hashlib
import sys
import types
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .. import namespace, places
from ..pickling import handles, obstacles
from ..pickling.reducers import Reducers, is_importable

# A variable's name; a module's name and that of one of its attributes; or the address of an object
# inside a variable that has changed.
Root = Any

_WITHOUT_IDENTITY = obstacles.ATOMS | {tuple}


class Pinned(NamedTuple):
    """Something that cannot be pickled, and so can only be left as it is."""

    address: int
    kind: int
    place: str
    what: str


class Report(NamedTuple):
    """What a snapshot says of one root."""

    digest: bytes | None
    #: Equal in the kernel if that has the same object, and can put its contents back.
    identity: tuple[int, int, object]
    pinned: list[Pinned]


class Survey(NamedTuple):
    #: None if it cannot be pickled.
    digest: bytes | None
    #: The objects in it, by address.
    parts: dict[int, object]


class UndoReducers(Reducers):
    def choose(self, kind: type) -> Any:
        # Its data is a file's, of any size, and a copy would no longer write to that file.
        if (kind.__module__.partition(".")[0], kind.__name__) == ("numpy", "memmap"):
            return functools.partial(_refuse, "a memory map")
        if reducer := super().choose(kind):
            return reducer
        # Its session knows it by identity, and would not save a copy.
        if hasattr(kind, "_sa_class_manager"):
            return functools.partial(_refuse, "an object of a database session")
        if not is_users_plain_class(kind):
            return None
        # The one that a copy replaced would clean up what they have in common.
        if hasattr(kind, "__del__"):
            return functools.partial(_refuse, "an object with a finaliser")
        return _by_attributes


def _refuse(what: str, _value: object) -> None:
    raise handles.HandleError(what)


def is_users_plain_class(kind: type) -> bool:
    """Whether all that an instance has is in its `__dict__`, and is the user's own."""
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    has_dict = any("__dict__" in vars(base) for base in kind.__mro__)
    return has_dict and not has_slots and not any(map(_is_librarys, kind.__mro__))


def _by_attributes(value: object) -> object:
    """Its own way of pickling may leave things out, which is right for a file but not here."""
    return _blank, (type(value),), vars(value), None, None, _fill


def _blank(kind: type) -> object:
    return object.__new__(kind)


def _fill(value: object, attributes: dict[str, object]) -> None:
    vars(value).update(attributes)


def of(value: object, pinned: Iterable[Pinned] = ()) -> Survey:
    kinds = {one.address: one.kind for one in pinned}
    parts: dict[int, object] = {}

    def stand_in(part: Any) -> object:
        kind = type(part)
        if kind in _WITHOUT_IDENTITY:
            return None
        address = id(part)
        parts[address] = part
        if kind is list or kind is dict:
            return "globals" if part is namespace.values else None
        if kinds.get(address) == id(kind) or issubclass(kind, types.ModuleType):
            return address
        if kind is types.CodeType:  # Its own pickle depends on reference counts.
            return f"{part.co_filename}:{part.co_firstlineno}:{part.co_code.hex()}"
        # So that a change to a class is not taken for one to each of its instances.
        if issubclass(kind, type) and part is not value and not is_importable(part):
            return address
        return None

    digest = hashlib.sha1(usedforsecurity=False)
    sink = types.SimpleNamespace(write=lambda data: digest.update(raw(data)))
    try:
        UndoReducers().pickler(sink, stand_in).dump(value)
    except Exception:
        return Survey(None, parts)
    return Survey(digest.digest(), parts)


def raw(data: Any) -> Any:
    """What a pickler writes may be a buffer in Fortran order."""
    return data.raw() if hasattr(data, "raw") else data


def shared(surveys: Mapping[Root, Survey]) -> dict[Root, dict[int, int]]:
    """For each root, the place and the address of each object that another root has too."""
    seen: set[int] = set()
    repeated: set[int] = set()
    for survey in surveys.values():
        repeated |= survey.parts.keys() & seen
        seen.update(survey.parts)
    return {
        root: {index: address for index, address in enumerate(survey.parts) if address in repeated}
        for root, survey in surveys.items()
    }


def obstacles_in(value: object) -> list[obstacles.Obstacle]:
    return obstacles.find(value, _parts, UndoReducers())


def _parts(value: Any) -> Iterable[tuple[object, object]] | None:
    """A library's object stays in one piece: its fields must keep step with its socket or lock."""
    kind = type(value)
    if hasattr(kind, "__del__"):
        return None
    if kind is set:
        return enumerate(list(value))
    if kind is types.SimpleNamespace or not any(map(_is_librarys, kind.__mro__)):
        attributes = getattr(value, "__dict__", None)
        if type(attributes) is dict:
            named = [(obstacles.Attribute(name), part) for name, part in attributes.items()]
            return [*named, (obstacles.Attribute("__class__"), kind)]
    return obstacles.items(value)


def _is_librarys(base: type) -> bool:
    if base is object or base.__module__ in ("__main__", "abc", "typing"):
        return False
    file = getattr(sys.modules.get(base.__module__), "__file__", None)
    return not (isinstance(file, str) and places.is_users(file))
