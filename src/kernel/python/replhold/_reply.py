"""A tool's reply: its fields, its output and replhold's notes."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

_FIELD = r'(\w+)=("(?:[^"\\]|\\.)*"|\S*)'
_NOTE_START = "[replhold: "
_NOT_FIELDS = ("output", "notes", "rows", "cut_at")


class Error(Exception):
    """A call that could not be done. A program that fails is an ordinary `Reply`."""


class Reply:
    """What a session showed in one call, and the state it is now in."""

    # For a reply from the checkpoint of a release that did not have these.
    cut: bool = False
    cut_at: int | None = None
    last_exit: int | None = None
    failed: bool = False
    error: str | None = None
    at: str | None = None
    function: str | None = None

    def __init__(self, text: str | Mapping[str, Any]) -> None:
        """Takes the server's data, or else a reply as a model is shown it."""
        data = _parse(text) if isinstance(text, str) else text
        fields = {key: _as_text(value) for key, value in data.items() if key not in _NOT_FIELDS}

        self.output: str = data.get("output", "")
        """Exactly what appeared, without the echo, the prompt or one final newline."""
        self.cut = fields.get("cut") == "true"
        """Whether `output` lacks what did not fit in `max_chars`. A note says how to get that."""
        self.cut_at = data.get("cut_at")
        """The index in `output` at which its middle is missing, if it is."""
        self.notes: tuple[str, ...] = tuple(data.get("notes", ()))
        """replhold's own remarks on the call."""
        self.fields: dict[str, str] = fields
        """Every field as text, also those of later versions."""
        self.session_id: str = fields.get("session_id", "")
        self.status: str = fields.get("status", "")
        """`awaiting_input`, `running`, `idle`, `paused`, `completed` or `lost`."""
        self.prompt: str | None = fields.get("prompt")
        self.prompt_type: str | None = fields.get("prompt_type")
        self.sure: bool = fields.get("sure") != "false"
        self.exit_code: int | None = int(fields["exit_code"]) if "exit_code" in fields else None
        self.last_exit = int(fields["last_exit"]) if "last_exit" in fields else None
        """The status of a shell's last command."""
        self.failed = fields.get("failed") == "true"
        """Whether a REPL, debugger or database client answered with an error."""
        self.error = fields.get("error")
        """The class of the exception that ended a cell."""
        self.at = fields.get("at")
        """`FILE:LINE`, if a debugger has come to a new stop. A note gives the locals."""
        self.function = fields.get("function")
        """The function that it has stopped in."""
        self.signal: str | None = fields.get("signal")
        self.screen: bool = fields.get("screen") == "true"
        self.transaction: str | None = fields.get("transaction")

    def __repr__(self) -> str:
        fields = " ".join(f"{key}={value!r}" for key, value in self.fields.items())
        return f"<Reply {fields} output={self.output!r}>"


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _parse(text: str) -> dict[str, Any]:
    """The data in a reply's text, where output that looks like a note passes for one."""
    header, _, body = text.partition("\n")
    lines = body.rstrip("\n").split("\n")
    notes: list[str] = []
    while lines and lines[-1].startswith(_NOTE_START):
        notes.insert(0, lines.pop().removeprefix(_NOTE_START).removesuffix("]"))
    fields = {
        key: json.loads(value) if value.startswith('"') else value
        for key, value in re.findall(_FIELD, header)
    }
    return {**fields, "output": "\n".join(lines).rstrip("\n"), "notes": notes}
