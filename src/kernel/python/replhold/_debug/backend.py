"""What `Debugger` needs of each debugger.

A request is a dict with an `op`:

    op         has                                   gives
    where                                            the present stop
    evaluate   expression                            text
    resume     restart, and perhaps probe or watch   the next stop, with the probe's hits

A probe has file, line, expressions, when and limit. A watch has expression and when. An answer
may have `error` in place of all else. A stop has the members that `Stop` reads, and `is_fatal` if
the program cannot usefully go on.
"""

from __future__ import annotations

import abc
import os
import time
from typing import Any, NamedTuple

from .. import _session
from .._reply import Reply
from .command import Command
from .console import Console
from .errors import DebugError

Data = dict[str, Any]

INSIDE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "inside")
#: For a request that does not run the program. Reading a large program's symbols takes long.
PATIENCE_SECONDS = 120
_HALT_SECONDS = 10


class Target(NamedTuple):
    """What is debugged, and where."""

    command: Command | None
    pid: int | None
    core: str | None
    cwd: str
    env: dict[str, str]
    session_id: str | None


class Backend(abc.ABC):
    name: str
    idle_prompt: str | None = None

    def __init__(self, target: Target, folder: str) -> None:
        self.target = target
        #: For the files that pass between us and the debugger.
        self.folder = folder
        self.console = self._start(target.session_id)
        try:
            self._after_start()
        except BaseException:
            self.console.session.close()
            raise

    def _start(self, session_id: str | None) -> Console:
        command = self.target.command
        line = " ".join([*(command.variables if command else ()), *self._words()])
        place = (self.target.cwd, self.target.env)
        session = _session.shell(line, session_id, *place, timeout_ms=PATIENCE_SECONDS * 1000)
        if session.last is None or session.last.status != "awaiting_input":
            said = session.last.output.strip()[-1000:] if session.last else ""
            session.close()
            raise DebugError(f"{self.name} did not start. It said:\n{said}")
        return Console(session, self.idle_prompt)

    @abc.abstractmethod
    def _words(self) -> list[str]:
        """The session's command, quoted for a shell."""

    @abc.abstractmethod
    def _after_start(self) -> None: ...

    def prepare(self, request: Data) -> None:  # noqa: B027 - gdb has nothing to prepare
        """Before `begin` resumes. If this raises, nothing is under way."""

    @abc.abstractmethod
    def begin(self, request: Data, seconds: float) -> Reply:
        """Sets it going, and waits no longer than that."""

    @abc.abstractmethod
    def is_done(self, reply: Reply) -> bool: ...

    @abc.abstractmethod
    def finish(self) -> Data:
        """The answer, once it is done or the session has ended."""

    def printed(self) -> str:
        """What the program has printed, without the debugger's own words."""
        return self.console.take_output()

    def abandon(self) -> None:
        """Stops the program, and takes out what the request that is under way has set."""
        if not self.is_done(self.console.look()):
            self.halt()
        self.finish()

    def halt(self) -> str:
        """Stops the program where it is. Returns `done` or `ended`."""
        self._await_launch()
        deadline = time.monotonic() + _HALT_SECONDS
        outcome = self.console.wait(self._ask_to_halt(), self.is_done, [], deadline)
        if outcome not in ("done", "ended"):
            raise DebugError(
                "The program is in a call that cannot be interrupted, and stops when that returns. "
                "d.session.stacks() shows where it is, and d.close() ends it."
            )
        return outcome

    def _await_launch(self) -> None:
        """An interrupt that came before it would be lost."""
        if self._is_launching():
            self.console.wait(
                self.console.look(),
                lambda reply: self.is_done(reply) or not self._is_launching(),
                [],
                time.monotonic() + _HALT_SECONDS,
            )

    @abc.abstractmethod
    def _is_launching(self) -> bool:
        """Whether the program has been told to run, and has yet to."""

    def _ask_to_halt(self) -> Reply:
        return self.console.interrupt()

    def detach(self) -> None:
        """Killed, a debugger would leave its breakpoints in the process."""
        self.console.send("detach", PATIENCE_SECONDS)

    def _ended(self) -> DebugError:
        said = self.console.take_output().strip()[-500:]
        return DebugError(f"{self.name} has ended. Call replhold.debug again.\n{said}".strip())


def why_not_attached(reply: Reply) -> DebugError:
    """A session explains the system's refusal in a note."""
    refusals = [note for note in reply.notes if "refused to attach" in note]
    return DebugError(f"Could not attach: {refusals[0] if refusals else reply.output.strip()}")
