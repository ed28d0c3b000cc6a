"""The terminal: what the kernel writes there, in what order, and repairs after a cell."""

from __future__ import annotations

import faulthandler
import functools
import io
import os
import signal
import sys
import termios
from os import write as _write

from . import channel, hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_STREAMS = ("stdin", "stdout", "stderr")
_LOCAL_MODES = 3
_COOKED = termios.ISIG | termios.ICANON


class _ErrorStream(io.TextIOWrapper):
    """Unbuffered, and never ahead of a part of a line that is waiting in stdout."""

    def write(self, text: str) -> int:
        _flush_stream(_streams["stdout"])
        written = super().write(text)
        self.flush()
        return written


def _c_flusher() -> Callable[[], object]:
    try:
        import ctypes

        libc = ctypes.CDLL(None)
        # Not fflush(NULL), which waits for the lock of a stdin that some thread is reading.
        stdout = ctypes.c_void_p.in_dll(libc, "__stdoutp" if sys.platform == "darwin" else "stdout")
        return functools.partial(libc.fflush, stdout)
    except (ImportError, OSError, ValueError):
        return lambda: None


_flush_c = _c_flusher()
_streams: dict[str, io.TextIOWrapper] = {}
# Values and tracebacks use a descriptor of their own, so that no redirection hides them.
_descriptor = channel.private_copy(1)
_modes = termios.tcgetattr(_descriptor)


def install() -> None:
    for number in range(3):
        _open_stream(number)
        setattr(sys, _STREAMS[number], _streams[_STREAMS[number]])
    os.register_at_fork(before=flush)
    # Python 3.14 would add a page of C frames.
    options = {"c_stack": False} if sys.version_info >= (3, 14) else {}
    faulthandler.enable(_descriptor, all_threads=False, **options)
    _flush_before(os, "system")
    os.system.__module__ = "os"  # Where pickle must look for it now.
    hooks.when_imported("subprocess", lambda module: _flush_before(module.Popen, "__init__"))


def write(text: str) -> None:
    flush()
    data = memoryview(text.encode(errors="backslashreplace"))
    while data:
        try:
            data = data[_write(_descriptor, data) :]
        except BlockingIOError:
            os.set_blocking(_descriptor, True)


def flush() -> None:
    ours = _streams["stdout"]
    for stream in (getattr(sys, "stdout", ours), getattr(sys, "stderr", ours)):
        if stream is not ours:
            _flush_stream(stream)
    _flush_stream(ours)
    _flush_c()


def settle() -> None:
    """Ends a cell's output, and undoes what would leave the next cell deaf or mute."""
    os.set_blocking(_descriptor, True)
    _retake_foreground()
    if termios.tcgetattr(_descriptor)[_LOCAL_MODES] & _COOKED != _COOKED:
        termios.tcsetattr(_descriptor, termios.TCSANOW, _modes)
    for number, name in enumerate(_STREAMS):
        try:
            os.get_inheritable(number)
        except OSError:
            os.dup2(_descriptor, number)
        if not _usable(_streams[name]):
            _open_stream(number)
        current = getattr(sys, name, None)
        if current is not _streams[name] and not _usable(current, "write" if number else "read"):
            setattr(sys, name, _streams[name])
    flush()


def _open_stream(number: int) -> None:
    name = _STREAMS[number]
    raw = open(number, "wb" if number else "rb", closefd=False)
    raw.raw.name = f"<{name}>"  # type: ignore[attr-defined]
    kind = _ErrorStream if name == "stderr" else io.TextIOWrapper
    errors = "backslashreplace" if number else "replace"
    # Whole lines, not single writes, so that the prints of threads do not mix.
    stream = kind(raw, encoding="utf-8", errors=errors, line_buffering=True)
    stream.mode = "w" if number else "r"  # type: ignore[misc]
    _streams[name] = stream
    setattr(sys, f"__{name}__", stream)


def _usable(stream: object, method: str = "flush") -> bool:
    try:
        return not getattr(stream, "closed", False) and hasattr(stream, method)
    except Exception:
        return False


def _flush_stream(stream: Any) -> None:
    try:
        stream.flush()
    except Exception:
        pass  # A cell may have closed it, or put anything in its place.


def _flush_before(owner: object, name: str) -> None:
    """Keeps a printed part of a line ahead of the output of a child that starts after it."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def flushing(*arguments: object, **options: object) -> object:
        flush()
        return original(*arguments, **options)

    setattr(owner, name, flushing)


def _retake_foreground() -> None:
    """A job-control shell that was killed leaves the terminal, and so Ctrl-C, to a dead group."""
    try:
        group = os.tcgetpgrp(_descriptor)
        if group == os.getpgrp():
            return
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
        try:
            os.tcsetpgrp(_descriptor, os.getpgrp())
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    except OSError:
        pass  # No longer our controlling terminal.
