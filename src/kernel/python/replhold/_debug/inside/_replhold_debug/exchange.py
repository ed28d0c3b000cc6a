"""The files that pass between a kernel and a debugger. `backend.py` says what they hold."""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any

COMMAND = "replhold"
#: Tells gdb the folder.
OPEN = "replhold-folder"

#: Frames of one thread; those of the user's that come with their locals; and threads.
FRAMES, FRAMES_WITH_LOCALS, THREADS = 100, 4, 64
LOCALS = 60
#: Characters of a local, and of an expression that was asked for.
LOCAL_CHARS, VALUE_CHARS = 300, 2000


def request_path(folder: str) -> str:
    return os.path.join(folder, "request.json")


def answer_path(folder: str) -> str:
    return os.path.join(folder, "answer.json")


def hits_path(folder: str) -> str:
    """Python's go here one by one, since the program's end is the debugger's too."""
    return os.path.join(folder, "hits.jsonl")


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
    partial = answer_path(folder) + ".part"
    with open(partial, "w") as file:
        json.dump(data, file)
    os.replace(partial, answer_path(folder))


def read_hits(folder: str) -> list[list[str]]:
    try:
        with open(hits_path(folder)) as file:
            return [json.loads(line) for line in file if line.endswith("\n")]
    except FileNotFoundError:
        return []


def forget_hits(folder: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(hits_path(folder))


def cut(text: str, chars: int) -> str:
    return text if len(text) <= chars else text[:chars] + "..."
