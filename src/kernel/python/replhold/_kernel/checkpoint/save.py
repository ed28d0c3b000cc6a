"""Writes the namespace to a checkpoint, leaving out by name whatever cannot go."""

from __future__ import annotations

import contextlib
import errno
import json
import sys
import types
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from .. import deadline, interrupts, namespace, notes, secrets, sizes, sources, transactions
from ..errors import Refused, describe
from ..pickling import gaps, handles, obstacles, rebuild
from ..pickling.classes import Call
from ..pickling.reducers import Reducers
from . import file, reasons
from .request import Request

if TYPE_CHECKING:
    from ..channel import Message

T = TypeVar("T")

_SPARE_HEADER_BYTES = 1024
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
_SMALL_BYTES = 100_000


def now(message: Message) -> str:
    found = namespace.variables()
    if (wanted := message.get("variables")) is not None:
        if unknown := [name for name in wanted if name not in found]:
            raise Refused(f"That kernel has no {unknown[0]}. It has {notes.name_some(found)}.")
        found, message = {name: found[name] for name in wanted}, {"path": message["path"]}
    try:
        with contextlib.closing(Request(message)) as request:
            summary, stream = _write(request, found, None)
    except OSError as error:
        raise Refused(
            f"The checkpoint could not be written: {describe(error)}. An earlier one of this name "
            "is intact. Make room or fix the folder's permissions, then try again."
        ) from None
    return "\n".join([summary, *reasons.section("Left out:", stream.skipped)])


def selection(found: dict[str, Any], path: str) -> dict[str, str]:
    """Saves just these, with no history. Returns what was left out, with reasons."""
    return _write(Request({"path": path}), found, None)[1].skipped


def within_limits(request: Request, seconds_each: float) -> list[str]:
    """Returns the variables that were too large for them."""
    return _write(request, namespace.variables(), seconds_each)[1].too_big


def _write(
    request: Request, found: dict[str, Any], seconds_each: float | None
) -> tuple[str, _Stream]:
    room = _SPARE_HEADER_BYTES + sum(len(json.dumps(name)) + 2 for name in found)
    with contextlib.closing(file.Writer(request.path, room)) as writer:
        writer.limit = request.max_bytes
        stream = _Stream(writer, seconds_each)
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(obstacles.RECURSION_LIMIT)
        try:
            for name in sorted(found, key=lambda name: _rank(found[name], request.max_bytes)):
                stream.add(name, found[name])
        finally:
            sys.setrecursionlimit(limit)
        writer.limit = None
        saved = [name for name in found if name in stream.saved]
        lengths = {"pickles": writer.size}
        for chunk in request.history_chunks():
            writer.write(chunk)
        lengths["history"] = writer.size - lengths["pickles"]
        manifest = json.dumps(_manifest(saved, stream, request, writer.passwords)).encode()
        writer.write(manifest)
        header = {
            "created": request.taken_ns // 10**9,
            "cell": namespace.last_cell,
            "variables": [_printable(name) for name in saved],
            "skipped": {_printable(k): _printable(v) for k, v in stream.skipped.items()},
            "taken_ns": request.taken_ns,
            "sizes": {**lengths, "manifest": len(manifest)},
        }
        writer.publish(header)
    return f"Saved {reasons.count(saved)}, {sizes.byte_count(writer.size)}.", stream


class _Stream:
    """The pickles of successive variables. One that fails leaves no trace in file or memo."""

    def __init__(self, writer: file.Writer, seconds_each: float | None) -> None:
        self._writer = writer
        self._seconds_each = seconds_each
        self.reducers = Reducers()
        self._pickler = self.reducers.pickler(writer)
        self.saved: set[str] = set()
        #: Whole variables and places within them, with reasons.
        self.skipped: dict[str, str] = {}
        self.too_big: list[str] = []

    def add(self, name: str, value: object) -> None:
        # Asked first, since undoing a failed pickle costs a pass over the whole memo.
        if (kind := handles.kind_of(type(value))) and handles.standard_stream(value) is None:
            self.skipped[name] = kind
            return
        is_globals = value is namespace.values  # A copy would go stale.
        record = [name, Call(rebuild.constant, "__main__", "__dict__") if is_globals else value]
        try:
            try:
                self._dump(record)
            except Exception as error:
                if _is_disk_error(error) or isinstance(error, RecursionError):
                    raise
                self._dump_with_gaps(name, record, error)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if _is_disk_error(error):
                raise
            self.skipped[name] = self._reason(name, error)
        else:
            self.saved.add(name)

    def _dump_with_gaps(self, name: str, record: list[object], error: Exception) -> None:
        """Only plain containers get gaps: an instance with a field missing would fail later."""
        if obstacles.items(record[1]) is None:
            raise _Unsaveable(obstacles.describe_failure(record[1], error, self.reducers.latest))
        found = self._in_time(partial(obstacles.find, record[1], obstacles.items, Reducers()))
        by_address = {id(one.value): gaps.at(name, one) for one in found}
        self._renew(len(self._pickler.memo.copy()), lambda part: by_address.get(id(part)))
        self._dump(record)
        self._renew(len(self._pickler.memo.copy()))
        self._writer.has_gaps = True
        self.skipped.update({one.place(name): one.what for one in found})

    def _dump(self, record: list[object]) -> None:
        mark = self._writer.mark()
        try:
            self._in_time(partial(self._pickler.dump, record))
        except BaseException:
            self._writer.rewind(mark)
            # The memo numbers objects in order, and the record is the first of its pickle.
            memo = self._pickler.memo.copy()
            self._renew(memo[id(record)][0] if id(record) in memo else len(memo))
            raise

    def _in_time(self, work: Callable[[], T]) -> T:
        if self._seconds_each is None:
            return interrupts.interruptible(work)
        return deadline.limited(self._seconds_each, partial(interrupts.interruptible, work))

    def _renew(self, kept: int, persistent_id: Callable[[Any], object] | None = None) -> None:
        """A new pickler, which remembers the first `kept` objects."""
        memo: dict[int, Any] = self._pickler.memo.copy()
        self._pickler = self.reducers.pickler(self._writer, persistent_id)
        self._pickler.memo = {key: entry for key, entry in memo.items() if entry[0] < kept}

    def _reason(self, name: str, error: BaseException) -> str:
        if isinstance(error, file.TooBig):
            self.too_big.append(name)
            return f"does not fit the size limit of {sizes.byte_count(self._writer.limit or 0)}"
        if isinstance(error, deadline.TooSlow):
            self.too_big.append(name)
            return f"took more than {self._seconds_each:g} s to save"
        if isinstance(error, _Unsaveable):
            return str(error)
        return obstacles.describe_failure(None, error, None)


class _Unsaveable(Exception):
    """The message is the reason."""


def _is_disk_error(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in _DISK_ERRORS


def _rank(value: object, max_bytes: int | None) -> tuple[int, int]:
    """Modules, constants and definitions load first, as `__setstate__` may use them.

    Under a size limit the small go before the large, so that the fewest are left out.
    """
    kind = type(value)
    size = 0 if max_bytes is None else sizes.footprint(value) // _SMALL_BYTES
    if issubclass(kind, types.ModuleType):
        return 0, 0
    if kind in (bool, int, float, type(None)) or (kind is str and size == 0):
        return 1, 0
    return (2, 0) if issubclass(kind, (type, types.FunctionType)) else (3, size)


def _manifest(
    saved: list[str], stream: _Stream, request: Request, passwords: set[str]
) -> dict[str, object]:
    folder = namespace.folder()
    origins = namespace.origins()
    return {
        "cell": namespace.last_cell,
        "records": len(saved),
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
        "held_writes": transactions.held() if request.is_whole else [],
        # Only those that the file holds anyway.
        "passwords": sorted(passwords),
        "may_hold_password": bool(passwords) or (secrets.may_be_held and request.is_whole),
    }


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
