"""The debugger's session: giving it a command, and waiting for what the program does."""

from __future__ import annotations

import time
from collections.abc import Callable

from .._reply import Reply
from .._session import Session
from .errors import DebugError

# After a wrong guess that it waits, a read would wait for more output, which may never come.
LOOK_SECONDS = 0.25
_GUESS_PAUSE_SECONDS = 0.02


class Console:
    def __init__(self, session: Session, idle_prompt: str | None) -> None:
        self.session = session
        #: One that the debugger also shows while the program runs.
        self._idle_prompt = idle_prompt
        self._output: list[str] = []

    def take_output(self) -> str:
        output, self._output = "\n".join(filter(None, self._output)), []
        return output

    def send(self, line: str, seconds: float) -> Reply:
        return self._keep(self.session.send(line, timeout_ms=_milliseconds(seconds)))

    def look(self, seconds: float = 0) -> Reply:
        return self._keep(self.session.read(timeout_ms=_milliseconds(seconds)))

    def wait(
        self, reply: Reply, is_done: Callable[[Reply], bool], inputs: list[str], deadline: float
    ) -> str:
        """Feeds the program its `inputs`. Returns `done`, `input`, `timeout` or `ended`."""
        while not is_done(reply):
            left = deadline - time.monotonic()
            if reply.status in ("completed", "lost"):
                return "ended"
            if reply.status == "paused":
                raise DebugError(f'Session "{self.session.id}" is paused. Resume it first.')
            if self._is_for_input(reply, bool(inputs)):
                if not inputs:
                    return "input"
                reply = self._type(inputs.pop(0), reply, min(left, LOOK_SECONDS))
                continue
            if left <= 0:
                return "timeout"
            if reply.status == "awaiting_input":
                time.sleep(_GUESS_PAUSE_SECONDS)
            reply = self.look(min(left, LOOK_SECONDS))
        return "done"

    def _type(self, line: str, reply: Reply, seconds: float) -> Reply:
        if reply.status == "awaiting_input":
            return self.send(line, seconds)
        typed = self.session.send_raw(line, keys="enter", timeout_ms=_milliseconds(seconds))
        return self._keep(typed)

    def _is_for_input(self, reply: Reply, has_input: bool) -> bool:
        """Where we can only guess, a program that is merely silent is taken to be at work."""
        if reply.status != "awaiting_input" or (reply.prompt and reply.prompt == self._idle_prompt):
            # Such a debugger gives the program another terminal, where a line can wait its turn.
            return has_input and self._idle_prompt is not None and not reply.output
        return reply.sure or bool(reply.prompt) or has_input

    def interrupt(self) -> Reply:
        return self._keep(self.session.interrupt(timeout_ms=_milliseconds(LOOK_SECONDS)))

    def _keep(self, reply: Reply) -> Reply:
        # A look can end just after the prompt is written, while it still passes for output.
        if self._output and reply.prompt and not reply.output:
            self._output[-1] = self._output[-1].removesuffix(reply.prompt).removesuffix("\n")
        if reply.output:
            self._output.append(reply.output)
        return reply


def _milliseconds(seconds: float) -> int:
    return min(max(int(seconds * 1000), 0), 86_400_000)
