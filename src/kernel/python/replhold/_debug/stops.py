"""Where a program has stopped, and why. It is plain data, so checkpoints keep it."""

from __future__ import annotations

import itertools
import os
import re
from typing import Any

from .inside._replhold_debug import exchange

_CHANGE_CHARS = 200
_LOCALS_CHARS = 400
_VALUE_CHARS = 120
_CALLERS = 4
_GROUPS = 6
_OUTPUT_CHARS = 500
_NO_SYMBOLS = "No frame is in code with debug symbols. Compile with -g."
_NOT_LOADED = (
    "No frame is in your code. If it is still loading, d.run() goes on; else compile with -g."
)
# As in a session's remark. `.locals` has them.
_SECRET_NAME = re.compile("passw(or)?d|passphrase|secret|api_?key", re.IGNORECASE)


class Frame:
    def __init__(self, data: dict[str, Any], folder: str) -> None:
        path: str | None = data.get("file")
        is_inside = path is not None and path.startswith(folder.rstrip("/") + "/")
        self.function: str = _without_type_arguments(data.get("function") or "??")
        self.file = os.path.relpath(str(path), folder) if is_inside else path
        """Relative to the session's folder, if it is inside it."""
        self.line: int | None = data.get("line")
        self.is_yours: bool = data["is_yours"]
        """Whether it is in your own code, rather than in a library's."""
        self.locals: dict[str, str] = data.get("locals", {})
        """From name to text, for the nearest frames of your own."""

    def __repr__(self) -> str:
        return f"{self.function} at {self.file}:{self.line}" if self.file else self.function


class Stop:
    """`file`, `line`, `function` and `locals` are those of your own nearest frame."""

    def __init__(self, data: dict[str, Any], folder: str, output: str) -> None:
        self.reason: str = data["reason"]
        """A signal's name, an exception's class, `panic`, `breakpoint`, `watch`, `limit`, `exit`,
        `timeout`, `input`, or `stopped` for any other stop."""
        self.message: str = data.get("message", "")
        self.exit_code: int | None = data.get("exit_code")
        self.old: str | None = data.get("old")
        self.new: str | None = data.get("new")
        """The watched value. `old` is what it was before."""
        self.frames = [Frame(frame, folder) for frame in data.get("frames", ())]
        """The innermost first."""
        self.threads = {
            name: [Frame(frame, folder) for frame in frames]
            for name, frames in data.get("threads", {}).items()
        }
        """The other threads' frames."""
        self.output = output
        """What the program has printed since the last stop."""
        here = _nearest(self.frames)
        self.file = here.file if here else None
        self.line = here.line if here else None
        self.function = here.function if here else None
        self.locals = here.locals if here else {}

    def _heading(self) -> str:
        words = [self.reason]
        words += [str(self.exit_code)] if self.exit_code is not None else []
        words += [f"in {_nearest(self.frames)}"] if self.frames else []
        old, new = exchange.from_difference(self.old or "?", self.new or "", _CHANGE_CHARS)
        change = f"{cut(old, _CHANGE_CHARS)} -> {cut(new, _CHANGE_CHARS)}" * (self.new is not None)
        return ": ".join(filter(None, [" ".join(words), change, self.message]))

    def __repr__(self) -> str:
        lines = [self._heading(), _listed(self.locals, _LOCALS_CHARS)]
        here = _nearest(self.frames)
        if here is not None and here is not self.frames[0]:
            lines.append(f"inside {self.frames[self.frames.index(here) - 1].function}")
        lines += _callers([frame for frame in self.frames if frame.is_yours][1:])
        if self.frames and not any(frame.is_yours for frame in self.frames):
            lines.append(_NOT_LOADED if self.reason == "timeout" else _NO_SYMBOLS)
        if self.reason in ("timeout", "stopped"):
            lines += _grouped(self.threads)
        if output := self.output.strip():
            lines.append("output: " + ("…" if len(output) > _OUTPUT_CHARS else ""))
            lines[-1] += output[-_OUTPUT_CHARS:]
        return "\n".join(filter(None, lines))


def _without_type_arguments(name: str) -> str:
    """A C++ library's would fill a reply."""
    while (shorter := re.sub(r"(?<=\w)(?<!operator)<[^<>]*> ?", "", name)) != name:
        name = shorter
    return name


def _nearest(frames: list[Frame]) -> Frame | None:
    return next((frame for frame in frames if frame.is_yours), frames[0] if frames else None)


def _listed(values: dict[str, str], room: int) -> str:
    """The short ones whole, and the rest in equal parts of what is left."""
    values = {name: _unless_secret(name, text) for name, text in values.items()}
    width = min(room, _VALUE_CHARS)
    while width > 12 and sum(len(k) + min(len(v), width) + 3 for k, v in values.items()) > room:
        width = width * 3 // 4
    text = ", ".join(f"{name}={cut(value, width)}" for name, value in values.items())
    return cut(text, room)


def _unless_secret(name: str, text: str) -> str:
    return "<hidden>" if _SECRET_NAME.search(name) and re.search("[\"']", text) else text


def cut(text: str, width: int) -> str:
    """On one line, and with no escape that a terminal would act on."""
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text[: width + 1])
    return line if len(line) <= width else line[:width] + "…"


def _callers(frames: list[Frame]) -> list[str]:
    lines = []
    for place, alike in itertools.islice(itertools.groupby(frames, repr), _CALLERS):
        first, *more = alike
        lines.append(f"from {place}" + (f" ({1 + len(more)} times)" if more else ""))
        if len(lines) == 1 and first.locals:
            lines[0] += f": {_listed(first.locals, _LOCALS_CHARS // 2)}"
    return lines


def _named(names: list[str]) -> str:
    return ("" if names[0].startswith("task ") else "thread ") + ", ".join(names)


def _grouped(threads: dict[str, list[Frame]]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name, frames in threads.items():
        if here := _nearest(frames):
            inside = f", inside {frames[frames.index(here) - 1].function}" * (here is not frames[0])
            values = f": {_listed(here.locals, _LOCALS_CHARS // 2)}" * bool(here.locals)
            groups.setdefault(f"{here}{inside}{values}", []).append(name)
    lines = [f"{cut(_named(names), 60)} in {place}" for place, names in groups.items()]
    return lines[:_GROUPS] + ["more in .threads"] * (len(lines) > _GROUPS)
