"""Sessions as objects. Each method is one tool call."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _mcp
from ._reply import Error, Reply

TIMEOUT_MS = 30_000
MAX_CHARS = 1_000_000


class Session:
    """A handle on a session. It holds no resource, so it survives checkpoints and forks."""

    def __init__(self, id: str) -> None:
        self.id: str = id
        self.last: Reply | None = None
        """The latest reply through this handle; after `shell`, what the program first showed."""

    def send(
        self,
        input: str,
        *,
        wait_for: str | None = None,
        stop_on_error: bool = False,
        timeout_ms: int = TIMEOUT_MS,
        max_chars: int = MAX_CHARS,
    ) -> Reply:
        """Submits a line or a block, and waits until the program wants more or ends."""
        return self._call(
            "shell_send",
            input=input,
            wait_for=wait_for,
            stop_on_error=stop_on_error or None,
            timeout_ms=timeout_ms,
            max_chars=max_chars,
        )

    def send_raw(
        self,
        input: str = "",
        *,
        keys: str | Sequence[str] = (),
        timeout_ms: int = TIMEOUT_MS,
        max_chars: int = MAX_CHARS,
    ) -> Reply:
        """Types exactly `input`, then presses `keys`, such as "enter" or ["escape", "up"]."""
        return self._call(
            "shell_send_raw",
            input=input,
            keys=([keys] if isinstance(keys, str) else list(keys)) or None,
            timeout_ms=timeout_ms,
            max_chars=max_chars,
        )

    def read(
        self,
        *,
        wait_for: str | None = None,
        grep: str | None = None,
        from_line: int | None = None,
        max_lines: int | None = None,
        screen: bool = False,
        timeout_ms: int = TIMEOUT_MS,
        max_chars: int = MAX_CHARS,
    ) -> Reply:
        """Waits for new output; with `grep` or `from_line`, looks up the transcript instead."""
        return self._call(
            "session_read",
            wait_for=wait_for,
            grep=grep,
            from_line=from_line,
            max_lines=max_lines,
            screen=screen or None,
            timeout_ms=timeout_ms,
            max_chars=max_chars,
        )

    def interrupt(self, *, timeout_ms: int = TIMEOUT_MS, max_chars: int = MAX_CHARS) -> Reply:
        """Presses Ctrl-C, and keeps the session."""
        return self._call(
            "session_control", action="interrupt", timeout_ms=timeout_ms, max_chars=max_chars
        )

    def stacks(self, *, timeout_ms: int = TIMEOUT_MS, max_chars: int = MAX_CHARS) -> Reply:
        """Shows where every thread of the session's processes is, and lets them go on."""
        return self._call(
            "session_control", action="stacks", timeout_ms=timeout_ms, max_chars=max_chars
        )

    def close(self) -> None:
        """Ends the session's processes. Does nothing if the session is already gone."""
        try:
            _call("session_control", action="close", session_id=self.id)
        except Error:
            if any(other.id == self.id for other in sessions()):
                raise

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"replhold.session({self.id!r})"

    def _call(self, tool: str, **arguments: object) -> Reply:
        reply = self.last = Reply(_call(tool, session_id=self.id, **arguments))
        return reply


def shell(
    command: str,
    session_id: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout_ms: int = TIMEOUT_MS,
    *,
    input: str | None = None,
    wait_for: str | None = None,
    stop_on_error: bool = False,
    max_chars: int = MAX_CHARS,
) -> Session:
    """Runs a command line on a new terminal, and waits until it wants input or ends.

    `cwd` defaults to the kernel's working directory; `env` adds to the environment. `input` is
    submitted once the program is ready.
    """
    data = _call(
        "shell_exec",
        command=command,
        session_id=session_id,
        cwd=os.path.abspath(cwd or "."),
        env=dict(env) if env else None,
        input=input,
        wait_for=wait_for,
        stop_on_error=stop_on_error or None,
        timeout_ms=timeout_ms,
        max_chars=max_chars,
    )
    reply = Reply(data)
    started = Session(reply.session_id)
    started.last = reply
    return started


def session(id: str) -> Session:
    """A handle on an existing session, whoever started it."""
    # A look-up, which consumes nothing, and unlike the list knows every ended session.
    _call("session_read", session_id=id, from_line=1, max_lines=1)
    return Session(id)


def sessions() -> list[Session]:
    """The live sessions, then the latest that ended. Each one's `last` has its status."""
    found = []
    for row in _call("session_list")["rows"]:
        listed = Session(row["session_id"])
        listed.last = Reply(row)
        found.append(listed)
    return found


def _call(tool: str, **arguments: object) -> dict[str, Any]:
    return _mcp.call(tool, {key: value for key, value in arguments.items() if value is not None})
