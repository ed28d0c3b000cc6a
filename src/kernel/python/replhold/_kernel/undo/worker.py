"""The snapshot's side of an undo, in a fork of its own: first reports, then values."""

from __future__ import annotations

import itertools
import pickle
import sys
import time
import types
from collections.abc import Iterator
from socket import socket
from typing import Any, BinaryIO

from .. import namespace
from ..pickling import obstacles
from . import refill, survey
from .survey import Pinned, Report, Root, Survey

#: Stands for the namespace among the addresses of live objects.
GLOBALS = 0

_KNOWN_BY_NAME = (type, types.FunctionType, types.ModuleType)
# Limits on the search for what is unchanged inside a changed variable.
_MAX_PARTS = 5000
_PARTS_SECONDS = 1.0


def answer_kernel(stream: socket) -> None:
    stream.settimeout(None)
    questions = stream.makefile("rb")
    sys.setrecursionlimit(obstacles.RECURSION_LIMIT)
    # Pickling makes objects of its own. The surveys keep them, so that no other object gets an
    # address that the kernel has been told.
    surveys: dict[Root, Survey] = {}
    with stream.makefile("wb") as out:
        for item in _reports(questions, surveys):
            pickle.dump(item, out)
            out.flush()
        _send_values(out, *pickle.load(questions))


def _reports(questions: BinaryIO, surveys: dict[Root, Survey]) -> Iterator[object]:
    """Two rounds of roots, each followed by its report, and ended by None.

    The second is of objects inside the variables that the kernel has found changed. Then come what
    the roots share, and the cells that set the variables.
    """
    unreadable = pickle.load(questions)

    def report(root: Root, value: object) -> Iterator[object]:
        yield root  # First, so that the kernel knows which one this got stuck on.
        surveys[root], pinned = _examine(str(root), value, root in unreadable)
        yield Report(surveys[root].digest, refill.identity(value), pinned)

    for name, value in namespace.variables().items():
        yield from report(name, value)
    for root, value in _module_attributes_among(surveys).items():
        yield from report(root, value)
    yield None
    changed = pickle.load(questions)
    ends = time.monotonic() + _PARTS_SECONDS
    for part in _instances_in(changed, surveys):
        if time.monotonic() < ends:
            yield from report(id(part), part)
    yield None
    yield survey.shared(surveys)
    yield namespace.origins()


def _instances_in(names: list[str], surveys: dict[Root, Survey]) -> list[object]:
    """The user's own. Something outside the variables may know them, so a copy would not do."""
    whole = {id(namespace.values[name]) for name in names}
    parts = {at: part for name in names for at, part in surveys[name].parts.items()}
    kinds = set(filter(survey.is_users_plain_class, set(map(type, parts.values()))))
    found = (part for at, part in parts.items() if type(part) in kinds and at not in whole)
    return list(itertools.islice(found, _MAX_PARTS))


def _examine(name: str, value: object, is_unreadable: bool) -> tuple[Survey, list[Pinned]]:
    what = f"{type(value).__name__}, which a snapshot cannot read"
    if not is_unreadable:
        if (whole := survey.of(value)).digest:
            return whole, []
        found = survey.obstacles_in(value)
        pinned = [Pinned(id(o.value), id(type(o.value)), o.place(name), o.what) for o in found]
        if (rest := survey.of(value, pinned)).digest:
            return rest, pinned
    pinned = [Pinned(id(value), id(type(value)), name, what)]
    return Survey(None, {id(value): value}), pinned


def _module_attributes_among(surveys: dict[Root, Survey]) -> dict[Root, object]:
    """A variable that is, or holds, one of these should get that very object back."""
    wanted = set().union(*(one.parts for one in surveys.values()))
    found: dict[Root, object] = {}
    for name, module in list(sys.modules.items()):
        if type(module) is not types.ModuleType or name in ("__main__", "builtins", "__mp_main__"):
            continue
        for attribute, value in vars(module).copy().items():
            if id(value) in wanted and not issubclass(type(value), _KNOWN_BY_NAME):
                wanted.remove(id(value))
                found[name, attribute] = value
    return found


def _send_values(out: BinaryIO, refilled: list[str], replaced: list[str], live: set[int]) -> None:
    """A pickle for each name. The objects at the addresses `live` go as those addresses."""

    contents = [refill.contents(namespace.values[name]) for name in refilled]
    as_data = set(map(id, contents))

    def reference(part: object) -> object:
        if id(part) in live:
            return id(part)
        if part is namespace.values:
            return GLOBALS
        return None if id(part) in as_data else refill.as_view(part, live)

    sink: Any = types.SimpleNamespace(write=lambda data: out.write(survey.raw(data)))
    pickler = survey.UndoReducers().pickler(sink, reference)
    for name in replaced:
        pickler.dump(namespace.values[name])
        out.flush()
    for value in contents:
        pickler.dump(value)
        out.flush()
