"""What a snapshot is asked. Each answer is the whole life of a fork of that snapshot."""

from __future__ import annotations

import pickle
import signal
import sys
import types
from collections.abc import Iterator
from socket import socket
from typing import Any, BinaryIO

from .. import channel, namespace, variables
from ..errors import Refused
from ..pickling import obstacles
from . import refill, survey
from .survey import Pinned, Report, Root, Survey

#: Stands for the namespace among the addresses of live objects.
GLOBALS = 0

_SERVER_SECONDS = 10


def answer_server(stream: socket) -> None:
    signal.alarm(_SERVER_SECONDS)
    stream.settimeout(None)
    request = channel.parse(stream.makefile("rb").readline())
    try:
        text = variables.describe(request)
    except Refused as refusal:
        text = str(refusal)
    stream.sendall(channel.encode({"text": text, "cell": namespace.last_cell}))


def answer_kernel(stream: socket) -> None:
    stream.settimeout(None)
    question, *arguments = pickle.load(stream.makefile("rb"))
    sys.setrecursionlimit(obstacles.RECURSION_LIMIT)
    with stream.makefile("wb") as out:
        if question == "values":
            return _send_values(out, *arguments)
        for item in _reports(*arguments):
            pickle.dump(item, out)
            out.flush()


def _reports(unreadable: set[Root]) -> Iterator[object]:
    """Each root and then its report; None; what they share; and the cells that set them."""
    surveys: dict[Root, Survey] = {}

    def report(root: Root, value: object) -> Iterator[object]:
        yield root  # First, so that the kernel knows which one this got stuck on.
        surveys[root], pinned = _examine(str(root), value, root in unreadable)
        yield Report(surveys[root].digest, refill.identity(value), pinned)

    for name, value in namespace.variables().items():
        yield from report(name, value)
    for root, value in _module_attributes_among(surveys).items():
        yield from report(root, value)
    yield None
    yield survey.shared(surveys)
    yield namespace.origins()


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
            if id(value) in wanted and not callable(value) and type(value) is not types.ModuleType:
                wanted.remove(id(value))
                found[name, attribute] = value
    return found


def _send_values(out: BinaryIO, refilled: list[str], replaced: list[str], live: set[int]) -> None:
    """A pickle for each name. The objects at the addresses `live` go as those addresses."""

    def reference(part: object) -> int | None:
        if id(part) in live:
            return id(part)
        return GLOBALS if part is namespace.values else None

    sink: Any = types.SimpleNamespace(write=lambda data: out.write(survey.raw(data)))
    pickler = survey.UndoReducers().pickler(sink, reference)
    for name in replaced:
        pickler.dump(namespace.values[name])
        out.flush()
    for name in refilled:
        pickler.dump(refill.contents(namespace.values[name]))
        out.flush()
