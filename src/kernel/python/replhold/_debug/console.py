"""The debugger's session: giving it a command, and waiting for what the program does."""

from __future__ import annotations

import time
from collections.abc import Callable

from .._reply import Reply
from .._session import Session
from .errors import DebugError

_INTERRUPT_SECONDS = 10
# After a wrong guess that it waits, a read would wait for more output, which may never come.
_LOOK_SECONDS = 0.25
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
                reply = self.send(inputs.pop(0), left)
                continue
            if left <= 0:
                return "timeout"
            if reply.status == "awaiting_input":
                time.sleep(_GUESS_PAUSE_SECONDS)
            reply = self.look(min(left, _LOOK_SECONDS))
        return "done"

    def _is_for_input(self, reply: Reply, has_input: bool) -> bool:
        """Where we can only guess, a program that is merely silent is taken to be at work."""
        if reply.status != "awaiting_input" or (reply.prompt and reply.prompt == self._idle_prompt):
            return False
        return reply.sure or bool(reply.prompt) or has_input

    def interrupt(self, is_done: Callable[[Reply], bool]) -> str:
        """Returns `done` or `ended`."""
        deadline = time.monotonic() + _INTERRUPT_SECONDS
        reply = self._keep(self.session.interrupt(timeout_ms=_milliseconds(_INTERRUPT_SECONDS)))
        outcome = self.wait(reply, is_done, [], deadline)
        if outcome not in ("done", "ended"):
            raise DebugError(
                "The program does not stop at Ctrl-C, and is still running. d.session.stacks() "
                "shows where it is, d.run() waits on, and d.close() ends it."
            )
        return outcome

    def _keep(self, reply: Reply) -> Reply:
        self._output.append(reply.output)
        return reply


def _milliseconds(seconds: float) -> int:
    return min(max(int(seconds * 1000), 0), 86_400_000)
