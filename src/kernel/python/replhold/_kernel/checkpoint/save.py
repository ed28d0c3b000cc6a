"""Writes the namespace to a checkpoint, leaving out by name whatever cannot go."""

from __future__ import annotations

import contextlib
import errno
import json
import sys
import types
from functools import partial
from typing import TYPE_CHECKING, Any

from .. import deadline, interrupts, namespace, preview, sources
from ..errors import Refused, describe
from ..pickling import handles, rebuild
from ..pickling.classes import Call
from ..pickling.reducers import Reducers
from . import file, reasons
from .request import Request

if TYPE_CHECKING:
    from ..channel import Message

_SPARE_HEADER_BYTES = 1024
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
# Pickle recurses a few frames for each level of a linked structure. This much fits the stack;
# the million that a cell may have set does not.
_RECURSION_LIMIT = 10_000
_SMALL_BYTES = 100_000


def now(message: Message) -> str:
    try:
        with contextlib.closing(Request(message)) as request:
            return save(request)
    except OSError as error:
        raise Refused(
            f"The checkpoint could not be written: {describe(error)}. An earlier one of this name "
            "is intact. Make room or fix the folder's permissions, then try again."
        ) from None


def selection(found: dict[str, Any], path: str) -> dict[str, str]:
    """Saves just these, with no history. Returns those left out, with reasons."""
    return _write(Request({"path": path}), found, None)[1]


def save(request: Request, seconds_each: float | None = None) -> str:
    summary, skipped = _write(request, namespace.variables(), seconds_each)
    return "\n".join([summary, *reasons.section("Left out:", skipped)])


def _write(
    request: Request, found: dict[str, Any], seconds_each: float | None
) -> tuple[str, dict[str, str]]:
    room = _SPARE_HEADER_BYTES + sum(len(json.dumps(name)) + 2 for name in found)
    with contextlib.closing(file.Writer(request.path, room)) as writer:
        writer.limit = request.max_bytes
        stream = _Stream(writer, seconds_each)
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(_RECURSION_LIMIT)
        try:
            for name in sorted(found, key=lambda name: _rank(found[name], request.max_bytes)):
                stream.add(name, found[name])
        finally:
            sys.setrecursionlimit(limit)
        writer.limit = None
        saved = [name for name in found if name not in stream.skipped]
        sizes = {"pickles": writer.size}
        for chunk in request.history_chunks():
            writer.write(chunk)
        sizes["history"] = writer.size - sizes["pickles"]
        manifest = json.dumps(_manifest(saved, stream)).encode()
        writer.write(manifest)
        header = {
            "created": request.taken_ns // 10**9,
            "cell": namespace.last_cell,
            "variables": [_printable(name) for name in saved],
            "skipped": {_printable(k): _printable(v) for k, v in stream.skipped.items()},
            "taken_ns": request.taken_ns,
            "sizes": {**sizes, "manifest": len(manifest)},
        }
        writer.publish(header)
    return f"Saved {reasons.count(saved)}, {preview.byte_count(writer.size)}.", stream.skipped


class _Stream:
    """The pickles of successive variables. One that fails leaves no trace in file or memo."""

    def __init__(self, writer: file.Writer, seconds_each: float | None) -> None:
        self._writer = writer
        self._seconds_each = seconds_each
        self.reducers = Reducers()
        self._pickler = self.reducers.pickler(writer)
        self.records = 0
        self.skipped: dict[str, str] = {}

    def add(self, name: str, value: object) -> None:
        # Asked first, since undoing a failed pickle costs a pass over the whole memo.
        if (kind := handles.kind_of(type(value))) and handles.standard_stream(value) is None:
            self.skipped[name] = kind
            return
        mark = self._writer.mark()
        is_globals = value is namespace.values  # A copy would go stale.
        record = [name, Call(rebuild.constant, "__main__", "__dict__") if is_globals else value]
        dump = partial(interrupts.interruptible, self._pickler.dump, record)
        try:
            if self._seconds_each is None:
                dump()
            else:
                deadline.limited(self._seconds_each, dump)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if isinstance(error, OSError) and error.errno in _DISK_ERRORS:
                raise
            self.skipped[name] = self._reason(name, value, error)
            self._writer.rewind(mark)
            self._forget_since(record)
        else:
            self.records += 1

    def _reason(self, name: str, value: object, error: BaseException) -> str:
        if isinstance(error, file.TooBig):
            return f"does not fit the size limit of {preview.byte_count(self._writer.limit or 0)}"
        if isinstance(error, deadline.TooSlow):
            return f"took more than {self._seconds_each:g} s to save"
        return reasons.explain(name, value, error, self.reducers.latest)

    def _forget_since(self, record: list[object]) -> None:
        """The memo numbers objects in order, and the record is the first of its pickle."""
        memo: dict[int, Any] = self._pickler.memo.copy()
        first = memo[id(record)][0] if id(record) in memo else len(memo)
        self._pickler = self.reducers.pickler(self._writer)
        self._pickler.memo = {key: entry for key, entry in memo.items() if entry[0] < first}


def _rank(value: object, max_bytes: int | None) -> tuple[int, int]:
    """Modules, constants and definitions load first, as `__setstate__` may use them.

    Under a size limit the small go before the large, so that the fewest are left out.
    """
    kind = type(value)
    size = 0
    if max_bytes is not None:
        with contextlib.suppress(Exception):
            size = preview.footprint(value) // _SMALL_BYTES
    if issubclass(kind, types.ModuleType):
        return 0, 0
    if kind in (bool, int, float, type(None)) or (kind is str and size == 0):
        return 1, 0
    return (2, 0) if issubclass(kind, (type, types.FunctionType)) else (3, size)


def _manifest(saved: list[str], stream: _Stream) -> dict[str, object]:
    folder = namespace.folder()
    origins = namespace.origins()
    return {
        "cell": namespace.last_cell,
        "records": stream.records,
        "order": saved,
        "set_in": {name: origins[name] for name in saved if name in origins},
        "sources": {k: v for k, v in sources.texts.items() if k in stream.reducers.filenames},
        "folder": folder if folder != namespace.first_folder else "",
        "path": [
            [index, entry]
            for index, entry in enumerate(sys.path)
            if isinstance(entry, str) and entry not in namespace.first_path
        ],
        "ipython": bool(namespace.furniture),
    }


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
