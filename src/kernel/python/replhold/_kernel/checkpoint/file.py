"""The checkpoint file, formats 1 and 2.

    header     one line of JSON, padded with spaces; all that the holder reads
    pickles    one for each variable, sharing a memo so that aliases hold
    history    the holder's bytes
    manifest   JSON: what a restore needs besides the values

The header gives the sizes of the other three and their CRC-32.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import shutil
import sys
import threading
import time
import zlib
from typing import Any, BinaryIO

from .. import secrets
from ..errors import Refused

#: Format 2 is format 1 with gaps. A file without any says 1, so that older kernels read it.
FORMAT = 2
PYTHON = ".".join(map(str, sys.version_info[:3]))

_CHUNK = 4 << 20
_MAX_HEADER = 64 << 20
_UNCHANGED = "The kernel is unchanged."


class TooBig(BaseException):
    """Not an Exception, so that no pickling method swallows it."""


class _Checksum:
    """A CRC-32 that sums a large chunk on another core while the caller writes it."""

    def __init__(self, start: int) -> None:
        self._value = start
        self._summing: threading.Thread | None = None

    def add(self, chunk: bytes | bytearray) -> None:
        self.value()
        if len(chunk) < _CHUNK:
            self._include(chunk)
        else:
            self._summing = threading.Thread(target=self._include, args=(chunk,))
            self._summing.start()

    def value(self) -> int:
        if self._summing is not None:
            self._summing.join()
            self._summing = None
        return self._value

    def _include(self, chunk: bytes | bytearray) -> None:
        self._value = zlib.crc32(chunk, self._value)


class Writer:
    """Writes beside `path`, and takes its place only in `publish`."""

    def __init__(self, path: str, header_room: int) -> None:
        self._path = path
        self._folder, name = os.path.split(path)
        os.makedirs(self._folder, mode=0o700, exist_ok=True)
        _sweep(self._folder)
        self._draft = os.path.join(self._folder, f".{name}.{os.getpid()}.draft")
        self._file = create_private(self._draft)
        self._start = self._file.seek(header_room)
        self.size = 0
        self.limit: int | None = None
        self.has_gaps = False
        #: Those of the known passwords that have been written.
        self.passwords: set[str] = set()
        self._sum = _Checksum(0)
        self._buffers: list[bytearray] = []

    def write(self, data: Any) -> None:
        view = data.raw() if hasattr(data, "raw") else memoryview(data)  # A PickleBuffer has it.
        if self.limit is not None and self.size + view.nbytes > self.limit:
            raise TooBig
        for offset in range(0, view.nbytes, _CHUNK):
            # A copy, or a thread that changes an array could make the sum disagree with the file.
            chunk = self._copy(view[offset : offset + _CHUNK])
            self._sum.add(chunk)
            self.passwords.update(s for s in secrets.entered if s.encode(errors="ignore") in chunk)
            self.size += self._file.write(chunk)

    def mark(self) -> tuple[int, int]:
        return self.size, self._sum.value()

    def rewind(self, mark: tuple[int, int]) -> None:
        self.size, self._sum = mark[0], _Checksum(mark[1])
        self._file.truncate(self._file.seek(self._start + self.size))

    def publish(self, header: dict[str, Any]) -> None:
        header = {
            "format": 2 if self.has_gaps else 1,
            "python": PYTHON,
            **header,
            "crc32": self._sum.value(),
        }
        line = json.dumps(header)
        if len(line) >= self._start:
            self._make_room(len(line) + 1)
        self._file.seek(0)
        self._file.write(line.ljust(self._start - 1).encode() + b"\n")
        self._file.close()
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            with contextlib.suppress(OSError):  # Some network file systems have no such lock.
                fcntl.flock(folder, fcntl.LOCK_EX)
            if not _holds_newer(self._path, header["taken_ns"]):
                os.replace(self._draft, self._path)
        finally:
            os.close(folder)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._draft)

    def _copy(self, part: memoryview) -> bytes | bytearray:
        if part.nbytes < _CHUNK:
            return bytes(part)
        # Two buffers in turn: one is still being summed, and fresh memory is slow to touch.
        self._buffers = self._buffers[::-1] or [bytearray(_CHUNK), bytearray(_CHUNK)]
        memoryview(self._buffers[0])[:] = part
        return self._buffers[0]

    def _make_room(self, room: int) -> None:
        with self._file as cramped:
            cramped.seek(self._start)
            self._file = create_private(self._draft)
            self._start = self._file.seek(room)
            shutil.copyfileobj(cramped, self._file)


class Reader:
    """A checkpoint that has been found whole and fit for this Python."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        try:
            header = json.loads(file.readline(_MAX_HEADER))
            _check_versions(header)
            self._start = file.tell()
            self._pickles, self._history, manifest = (
                int(header["sizes"][part]) for part in ("pickles", "history", "manifest")
            )
            if os.fstat(file.fileno()).st_size != (
                self._start + self._pickles + self._history + manifest
            ):
                raise damaged("its length is wrong")
            crc = 0
            while chunk := file.read(_CHUNK):
                crc = zlib.crc32(chunk, crc)
            if crc != header["crc32"]:
                raise damaged("its checksum is wrong")
            file.seek(-manifest, os.SEEK_END)
            self.manifest: dict[str, Any] = json.loads(file.read())
            self.skipped: dict[str, str] = dict(header["skipped"])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise damaged("its header cannot be read") from None

    def pickles(self) -> BinaryIO:
        self._file.seek(self._start)
        return self._file

    def history(self) -> bytes:
        self._file.seek(self._start + self._pickles)
        return self._file.read(self._history)


def damaged(symptom: str) -> Refused:
    return Refused(f"The checkpoint is damaged: {symptom}. {_UNCHANGED} Restore another one.")


def create_private(path: str) -> BinaryIO:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
    return open(path, "x+b", opener=lambda name, flags: os.open(name, flags, 0o600))


def _check_versions(header: dict[str, Any]) -> None:
    if header["format"] > FORMAT:
        raise Refused(
            f"The checkpoint has format {header['format']}, and this kernel reads up to {FORMAT}. "
            f"{_UNCHANGED} Upgrade replhold, then restore it into a new session."
        )
    # Functions are stored as bytecode, which changes with each minor version.
    theirs, ours = (version.rpartition(".")[0] for version in (header["python"], PYTHON))
    if theirs != ours:
        raise Refused(
            f"The checkpoint is from Python {header['python']}, and this kernel runs {PYTHON}. "
            f"{_UNCHANGED} Start a kernel on Python {theirs} (kernel_exec with `python` and a new "
            "session_id) and restore it there."
        )


def _holds_newer(path: str, taken_ns: int) -> bool:
    try:
        with open(path, "rb") as file:
            # One from the future only means that the clock was set back.
            return bool(
                taken_ns < json.loads(file.readline(_MAX_HEADER))["taken_ns"] <= time.time_ns()
            )
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _sweep(folder: str) -> None:
    """Removes the drafts of processes that were killed as they saved."""
    for name in os.listdir(folder):
        pid = name.removesuffix(".draft").rpartition(".")[2]
        if name.startswith(".") and name.endswith(".draft") and pid.isdecimal():
            with contextlib.suppress(OSError, OverflowError):
                try:
                    os.kill(int(pid), 0)
                except ProcessLookupError:
                    os.unlink(os.path.join(folder, name))
