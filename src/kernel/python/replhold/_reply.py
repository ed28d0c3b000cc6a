"""A tool's reply, parsed: a line of `key=value` fields, then the body."""

from __future__ import annotations

import json
import re

_FIELD = r'(\w+)=("(?:[^"\\]|\\.)*"|\S*)'
_NOTE_START = "[replhold: "


class Error(Exception):
    """A call that could not be done. A program that fails is an ordinary `Reply`."""


def _parse_fields(line: str) -> dict[str, str]:
    return {
        key: json.loads(value) if value.startswith('"') else value
        for key, value in re.findall(_FIELD, line)
    }


class Reply:
    """What a session showed in one call, and the state it is now in."""

    def __init__(self, text: str) -> None:
        header, _, body = text.partition("\n")
        lines = body.rstrip("\n").split("\n")
        notes: list[str] = []
        while lines and lines[-1].startswith(_NOTE_START):
            notes.insert(0, lines.pop().removeprefix(_NOTE_START).removesuffix("]"))
        fields = _parse_fields(header)

        self.output: str = "\n".join(lines).rstrip("\n")
        """What appeared, without the echo, the prompt or the final newline."""
        self.notes: tuple[str, ...] = tuple(notes)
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
        self.signal: str | None = fields.get("signal")
        self.screen: bool = fields.get("screen") == "true"
        self.transaction: str | None = fields.get("transaction")

    def __repr__(self) -> str:
        fields = " ".join(f"{key}={value!r}" for key, value in self.fields.items())
        return f"<Reply {fields} output={self.output!r}>"
