"""What `trace` and `watch` look for, at each event that Python's trace function gets."""

from __future__ import annotations

import abc
import json
import os
import pathlib
import threading
import types
from typing import Any

from . import exchange, python_frames
from .places import Refused
from .python_lines import Line


def _compiled(expression: str) -> types.CodeType:
    try:
        return compile(expression, "<expression>", "eval")
    except SyntaxError as error:
        raise Refused(f"{expression!r} is not a Python expression: {error.msg}.") from None


def _evaluate(code: types.CodeType, frame: types.FrameType) -> object:
    if any(isinstance(constant, types.CodeType) for constant in code.co_consts):
        return eval(code, python_frames.scope(frame))
    return eval(code, frame.f_globals, frame.f_locals)


class Point(abc.ABC):
    def __init__(self, when: str | None) -> None:
        self._when = _compiled(when) if when else None

    @abc.abstractmethod
    def wants(self, frame: types.FrameType) -> bool:
        """Whether it needs the events of this frame's lines."""

    @abc.abstractmethod
    def see(self, frame: types.FrameType, event: str) -> dict[str, Any] | None:
        """What to say, if the program is to stop here."""

    def close(self) -> None:  # noqa: B027 - only a probe has a file
        pass

    def _holds(self, frame: types.FrameType) -> bool:
        try:
            return self._when is None or bool(_evaluate(self._when, frame))
        except Exception as error:
            cause = f"{type(error).__name__}: {python_frames.describe_error(error)}"
            raise Refused(f"when raised {cause}. The program stopped there.") from None


class Probe(Point):
    def __init__(self, probe: dict[str, Any], folder: str) -> None:
        super().__init__(probe["when"])
        self._left = probe["limit"]
        self._expressions = [_compiled(expression) for expression in probe["expressions"]]
        self._line = Line(probe["file"], probe["line"])
        self._lock = threading.Lock()
        self._hits = os.open(exchange.hits_path(folder), os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def wants(self, frame: types.FrameType) -> bool:
        return bool(self._line.starts_in(frame.f_code))

    def see(self, frame: types.FrameType, event: str) -> dict[str, Any] | None:
        if event != "line" or frame.f_lineno not in self._line.numbers:
            return None
        if frame.f_lasti not in self._line.starts_in(frame.f_code):
            return None
        if not self._holds(frame):
            return None
        line = json.dumps([_text_of(code, frame) for code in self._expressions]) + "\n"
        with self._lock:
            if self._left == 0:
                return None
            os.write(self._hits, line.encode())
            self._left -= 1
            return {"reason": "limit"} if self._left == 0 else None

    def close(self) -> None:
        with self._lock:
            self._left = 0
            os.close(self._hits)


def _text_of(code: types.CodeType, frame: types.FrameType) -> str:
    try:
        return python_frames.text(_evaluate(code, frame))
    except Exception as error:
        return f"<error: {type(error).__name__}: {python_frames.describe_error(error)}>"


class Watch(Point):
    """The expression is read in the first frame of the user's where it has a value."""

    def __init__(self, watch: dict[str, Any], here: types.FrameType, folder: str) -> None:
        super().__init__(watch["when"])
        self._code = _compiled(watch["expression"])
        self._is_name = watch["expression"].isidentifier()
        self._home: types.FrameType | None = None
        self._text = ""
        self._lock = threading.Lock()
        #: The line that each thread has been running, which a change then comes from.
        self._running: dict[int, tuple[types.FrameType, int]] = {}
        self._latest = (here, here.f_lineno)
        self._unseen = pathlib.Path(exchange.unseen_path(folder))
        self._unseen.touch()
        self._settle_in(here)

    def wants(self, frame: types.FrameType) -> bool:
        return python_frames.is_users(frame.f_code.co_filename)

    def see(self, frame: types.FrameType, event: str) -> dict[str, Any] | None:
        if not self.wants(frame):
            return None
        with self._lock:
            writer = self._running.get(threading.get_ident(), self._latest)
            result = self._look(frame, writer)
            if event == "return":
                # A local of that name is another variable in the next call.
                if frame is self._home and self._is_name and frame.f_locals is not frame.f_globals:
                    self._home = None if self._code.co_names[0] in frame.f_locals else frame
                callers = python_frames.outwards(frame.f_back)
                frame = next((it for it, _ in callers if self.wants(it)), frame)
            self._running[threading.get_ident()] = (frame, frame.f_lineno)
            return result

    def _settle_in(self, frame: types.FrameType) -> None:
        try:
            self._text = _whole_text(_evaluate(self._code, frame))
        except Exception:
            return
        self._home = frame
        self._unseen.unlink(missing_ok=True)

    def _look(
        self, frame: types.FrameType, writer: tuple[types.FrameType, int]
    ) -> dict[str, Any] | None:
        if self._home is None:
            self._settle_in(frame)
            return None
        old = self._text
        try:
            self._text = _whole_text(_evaluate(self._code, self._home))
        except Exception as error:
            self._text = f"<error: {type(error).__name__}>"
        if self._text == old or not self._holds(self._home):
            return None
        differing = exchange.from_difference(old, self._text, exchange.VALUE_CHARS)
        texts = [exchange.cut(text, exchange.VALUE_CHARS) for text in differing]
        return {"reason": "watch", "old": texts[0], "new": texts[1], "writer": writer}


def _whole_text(value: object) -> str:
    """A default `repr` would show no change."""
    is_bare = type(value).__repr__ is object.__repr__ and hasattr(value, "__dict__")
    return f"{type(value).__name__}({vars(value)!r})" if is_bare else repr(value)
