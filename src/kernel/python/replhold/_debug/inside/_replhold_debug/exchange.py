"""The files that pass between a kernel and a debugger. `backend.py` says what they hold."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import termios
from typing import Any

COMMAND = "replhold"
#: Tells gdb the folder.
OPEN = "replhold-folder"

#: Frames of one thread; those of the user's that come with their locals; and threads.
FRAMES, FRAMES_WITH_LOCALS, THREADS = 100, 4, 64
LOCALS = 60
#: For the printers or `repr`s of all a stop's locals.
LOCALS_SECONDS = 2.0
#: Characters of a local, and of an expression that was asked for.
LOCAL_CHARS, VALUE_CHARS = 300, 2000
_CONTEXT_CHARS = 30


def request_path(folder: str) -> str:
    return os.path.join(folder, "request.json")


def answer_path(folder: str) -> str:
    return os.path.join(folder, "answer.json")


def hits_path(folder: str) -> str:
    """Python's go here one by one, since the program's end is the debugger's too."""
    return os.path.join(folder, "hits.jsonl")


def _offer_path(folder: str) -> str:
    return os.path.join(folder, "process")


def take_request(folder: str) -> dict[str, Any] | None:
    """Once only, since Enter at a debugger's prompt repeats its last command."""
    try:
        with open(request_path(folder)) as file:
            request: dict[str, Any] = json.load(file)
    except FileNotFoundError:
        return None
    os.remove(request_path(folder))
    return request


def answer(folder: str, data: dict[str, Any]) -> None:
    _write_whole(answer_path(folder), data)


def offer_halt(folder: str, pid: int, signal: int) -> None:
    """Says how the program is stopped where it is. Ctrl-C would reach its children too, and it may
    handle or block that."""
    _write_whole(_offer_path(folder), [pid, signal])


def is_halt_offered(folder: str) -> bool:
    return os.path.exists(_offer_path(folder))


def halt(folder: str) -> bool:
    """False if no running program has been offered."""
    try:
        with open(_offer_path(folder)) as file:
            pid, signal = json.load(file)
        open(os.path.join(folder, "halt"), "w").close()
        os.kill(pid, signal)
    except (OSError, ValueError):
        return False
    return True


def take_halt(folder: str) -> bool:
    """Whether the signal that has come is ours."""
    return _remove(os.path.join(folder, "halt"))


def forget_run(folder: str) -> None:
    _remove(answer_path(folder))
    _remove(hits_path(folder))
    _remove(unseen_path(folder))
    _remove(_offer_path(folder))


def unseen_path(folder: str) -> str:
    """It exists while a watched Python expression has yet to have a value."""
    return os.path.join(folder, "unseen")


def drop_typed() -> bool:
    """What the program has left unread would be a command of the debugger's. True if any was."""
    with contextlib.suppress(OSError, termios.error):
        if any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))):
            termios.tcflush(0, termios.TCIFLUSH)
            return True
    return False


def read_hits(folder: str) -> list[list[str]]:
    try:
        with open(hits_path(folder)) as file:
            return [json.loads(line) for line in file if line.endswith("\n")]
    except FileNotFoundError:
        return []


def _write_whole(path: str, data: object) -> None:
    """The kernel reads the file as soon as it exists."""
    partial = path + ".part"
    with open(partial, "w") as file:
        json.dump(data, file)
    os.replace(partial, path)


def _remove(path: str) -> bool:
    try:
        os.remove(path)
    except FileNotFoundError:
        return False
    return True


def cut(text: str, chars: int) -> str:
    return text if len(text) <= chars else text[:chars] + "..."


def from_difference(old: str, new: str, chars: int) -> tuple[str, str]:
    """Both without their common start, if a cut to `chars` would leave nothing but that."""
    same = len(os.path.commonprefix([old, new]))
    if old == new or same < chars - _CONTEXT_CHARS:
        return old, new
    return "..." + old[same - _CONTEXT_CHARS :], "..." + new[same - _CONTEXT_CHARS :]
