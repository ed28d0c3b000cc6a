"""Runs lldb's commands, and reads what each has printed.

They are sourced from a file, which takes one turn however many there are. `session save` then
gives their output apart from the program's, and also that of a breakpoint's commands.
"""

from __future__ import annotations

import contextlib
import os
import re
import time
from typing import NamedTuple

from .._reply import Reply
from .backend import PATIENCE_SECONDS
from .console import Console
from .errors import DebugError

PROMPT = "(lldb) "

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# lldb 14 has neither setting, and behaves as if it had been given both.
_SET_UP = [
    "settings set interpreter.save-transcript true",
    "settings set interpreter.open-transcript-in-editor false",
]


class Output(NamedTuple):
    command: str
    text: str

    @property
    def error(self) -> str | None:
        """Its first line that says what is wrong, with the next if that goes on there."""
        start = r"^\s*(?:╰─ )?error: (?:<[^>]*>[:\d]* ?)?"
        found = re.findall(start + r"(.+:\n  .+|.+)", self.text, re.MULTILINE)
        lines = [" ".join(line.split()) for line in found]
        return next((line for line in lines if not line.endswith(":")), lines[0]) if lines else None


class Commands:
    def __init__(self, console: Console, folder: str) -> None:
        self._console = console
        self._script = os.path.join(folder, "commands")
        self._saved = os.path.join(folder, "transcript")
        self._read_bytes = 0
        self._unclaimed: list[Output] = []
        self.run(*_SET_UP)

    def run(self, *commands: str) -> list[Output]:
        """One output for each command."""
        with contextlib.suppress(FileNotFoundError):
            os.remove(self._saved)
        with open(self._script, "w") as file:
            file.write("\n".join([*commands, f"session save {quote(self._saved)}", ""]))
        source = f"command source -e false -s true {quote(self._script)}"
        reply = self._console.send(source, PATIENCE_SECONDS)
        deadline = time.monotonic() + PATIENCE_SECONDS
        if self._console.wait(reply, self._is_saved, [], deadline) != "done":
            raise DebugError(
                f"lldb does not answer. It said:\n{self._console.take_output()[-500:]}"
            )
        outputs = self._read_new()
        first = len(outputs) - 1 - len(commands)
        self._unclaimed += outputs[: max(first, 0)]
        return outputs[max(first, 0) : -1]

    def type(self, command: str) -> Output:
        """For one that changes the process or selects a thread. lldb tells of that from another
        thread, which may deadlock with the end of a sourced file."""
        return Output(command, self._console.send(command, PATIENCE_SECONDS).output)

    def take_others(self) -> list[Output]:
        """Those of the commands that others have run since this was last called."""
        others, self._unclaimed = self._unclaimed, []
        return others

    def _is_saved(self, reply: Reply) -> bool:
        return reply.prompt == PROMPT and os.path.exists(self._saved)

    def _read_new(self) -> list[Output]:
        with open(self._saved, "rb") as file:
            file.seek(self._read_bytes)
            new = file.read()
        self._read_bytes += len(new)
        text = _COLOUR.sub("", new.decode(errors="replace"))
        parts = re.split(rf"(?:^|(?<=\n)){re.escape(PROMPT)}", text)[1:]
        return [Output(*part.rstrip("\n").partition("\n")[::2]) for part in parts]


def quote(text: str) -> str:
    """As one argument. Within double quotes, lldb would evaluate what is between backticks."""
    return '"' + re.sub(r'([\\"`])', r"\\\1", text) + '"'
