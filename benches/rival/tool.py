"""The rival's only tool: a shell that runs one command and keeps nothing, as a host's does."""

from __future__ import annotations

import subprocess
import tempfile

from connection import CallLog

MOST_CHARS = 30_000


class Shell:
    def __init__(self, log: CallLog) -> None:
        self._log = log

    def run(self, *commands: str) -> str:
        """Makes one call, with the commands one after the other."""
        command = ";".join(commands)
        self._log.call("shell", {"command": command})
        # Not a pipe, which a process that is left running would keep open.
        with tempfile.TemporaryFile() as output:
            code = subprocess.call(
                ["bash", "-c", command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # so that there is no /dev/tty either
            )
            output.seek(0)
            reply = cut(output.read().decode(errors="replace").rstrip())
        if code:
            reply = f"Exit code {code}\n{reply}".rstrip()
        self._log.reply(reply)
        return reply


def until(command: str) -> str:
    """A loop that waits for the command to succeed, for 20 s at most."""
    return f"until {command};do ((i++<200))||break;sleep .1;done"


def cut(text: str) -> str:
    if len(text) <= MOST_CHARS:
        return text
    half = MOST_CHARS // 2
    return f"{text[:half]}\n[{len(text) - MOST_CHARS} characters cut]\n{text[-half:]}"
