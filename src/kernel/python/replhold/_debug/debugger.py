"""`replhold.debug`, and the object that it gives."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

from .._kernel import settings
from .._reply import Error, Reply
from .._session import Session
from . import command as commands
from . import goals
from .backend import PATIENCE_SECONDS, Backend, Data, Target
from .console import LOOK_SECONDS
from .errors import DebugError
from .hits import Hits
from .lldb import Lldb
from .scripted import Gdb, Python
from .stops import Stop

#: Short enough that a cell which finds a hang still answers within its own default wait.
TIMEOUT_SECONDS = 20.0

_PANIC = re.compile(r"panicked at .*:\n(.{1,300})")
_NATIVE: dict[str, type[Backend]] = {"gdb": Gdb, "lldb": Lldb}


def debug(
    command: str | os.PathLike[str] | Sequence[object] | None = None,
    *,
    pid: int | None = None,
    core: str | os.PathLike[str] | None = None,
    debugger: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    session_id: str | None = None,
) -> Debugger:
    """Puts a program under a debugger, in a session of its own. It is not yet running.

    `command` is a compiled program, a script, `python -m MODULE`, `pytest` or `unittest`, with its
    arguments. `pid` attaches to a process instead, and `core` opens the program's core file.
    `debugger` may be "gdb" or "lldb".
    """
    folder = os.path.realpath(cwd or ".")
    if isinstance(command, int):
        command, pid = None, command
    if isinstance(command, os.PathLike):
        command = [os.fspath(command)]
    if debugger not in (None, *_NATIVE):
        raise DebugError('debugger is "gdb" or "lldb". Leave it out for Python\'s own.')
    if core is not None:
        core = os.path.join(folder, core)
        if command is None or not os.path.isfile(core):
            raise DebugError(f'Give the program and its core file: ("./program", core="{core}").')
    parsed = None
    if command is not None or pid is None:
        parsed = commands.read(command or "", folder, is_native=bool(debugger or pid or core))
    # Rust's tests would hold back a panic's message, and a backtrace would bury it.
    variables = {"RUST_TEST_NOCAPTURE": "1", "RUST_BACKTRACE": "0", **(env or {})}
    target = Target(parsed, pid and int(pid), core, folder, variables, session_id)
    kind = Python if parsed and parsed.interpreter else _native(debugger)
    scratch = tempfile.mkdtemp(prefix="debug-", dir=settings.folder or None)
    try:
        return Debugger(kind(target, scratch))
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        raise


def _native(chosen: str | None) -> type[Backend]:
    names = [chosen] if chosen else sorted(_NATIVE, reverse=sys.platform == "darwin")
    for name in filter(shutil.which, names):
        return _NATIVE[name]
    how = "xcode-select --install" if sys.platform == "darwin" else f"apt install {names[0]}"
    raise DebugError(f"{' or '.join(names)} is not on the PATH. Install it, as with `{how}`.")


class Debugger:
    """A handle on a debugger's session. It holds no resource, so it survives checkpoints.

    `input` is a line, or several, for a program that reads its terminal. After `timeout` seconds
    the program is stopped where it is, and can go on.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._has_crashed = False
        self._starts_anew = False
        #: The call that is still under way, as when the program waits for input.
        self._pending: Data | None = None
        self._hits = Hits()
        #: Lines that were given, and that the program has yet to ask for.
        self._inputs: list[str] = []
        #: A crash or an exit that ended a trace. `run` gives it, rather than going past it.
        self._unreported: Stop | None = None

    @property
    def session(self) -> Session:
        """The debugger's own, for its commands or for a person to attach to."""
        return self._backend.console.session

    def run(
        self,
        until: str | None = None,
        when: str | None = None,
        *,
        input: str | Iterable[str] = (),
        timeout: float = TIMEOUT_SECONDS,
    ) -> Stop:
        """Starts or continues the program, to the next crash, failed test, breakpoint or exit.

        It also stops at `until`, a FILE:LINE, if `when` holds there.
        """
        if until is not None:
            return self._resume({"probe": goals.probe(until, [], when, 1)}, input, timeout)
        if when is not None:
            raise DebugError("when needs until, the FILE:LINE at which to test it.")
        if self._backend.target.core:
            return self.where()
        stop, self._unreported = self._unreported, None
        return stop or self._resume({}, input, timeout)

    def trace(
        self,
        place: str,
        expressions: str | Iterable[str],
        when: str | None = None,
        limit: int = 1000,
        *,
        input: str | Iterable[str] = (),
        timeout: float = TIMEOUT_SECONDS,
    ) -> Hits:
        """Starts or continues the program, and records `expressions` before each run of FILE:LINE.

        It stops at the limit, or wherever `run` would, and is then no longer set.
        """
        listed = [expressions] if isinstance(expressions, str) else list(expressions)
        if not isinstance(limit, int) or limit < 1 or not listed:
            raise DebugError("Give at least one expression, and a limit of at least 1.")
        stop = self._resume({"probe": goals.probe(place, listed, when, limit)}, input, timeout)
        if self._has_crashed or stop.reason == "exit":
            self._unreported = stop
        return self._hits

    def watch(
        self,
        expression: str,
        when: str | None = None,
        *,
        input: str | Iterable[str] = (),
        timeout: float = TIMEOUT_SECONDS,
    ) -> Stop:
        """Starts or continues the program, to the line that next changes `expression`.

        With `when`, that is the next change after which it holds.
        """
        watch = {"expression": goals.one_line(expression), "when": when and goals.one_line(when)}
        return self._resume({"watch": watch}, input, timeout)

    def evaluate(self, expression: str, *, timeout: float = TIMEOUT_SECONDS) -> str:
        """Its text, in the frame where the program has stopped."""
        request = {"op": "evaluate", "expression": goals.one_line(expression)}
        return str(self._ask(request, timeout)["text"])

    def where(self) -> Stop:
        """The present stop: after commands of your own, in a core file, or on attaching."""
        answer = self._ask({"op": "where"}, PATIENCE_SECONDS)
        self._has_crashed = answer.get("is_fatal", False)
        return Stop(answer, self._backend.target.cwd, "")

    def restart(self) -> None:
        """The next call runs the program from its start, as it is on disk by then."""
        self._require_own_process()
        self._abandon_pending()
        self._starts_anew = True
        self._inputs.clear()
        self._unreported = None

    def close(self) -> None:
        """Ends the session, and the program. One that was attached to goes on."""
        try:
            if self._backend.target.pid:
                self._abandon_pending()
                self._backend.detach()
        except Error:
            pass  # The debugger has ended, and has let go.
        self.session.close()
        shutil.rmtree(self._backend.folder, ignore_errors=True)

    def __enter__(self) -> Debugger:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self._backend.name} in session {self.session.id}>"

    def _require_own_process(self) -> None:
        if self._backend.target.core or self._backend.target.pid:
            raise DebugError("Only a program that replhold.debug has started can be run anew.")

    def _abandon_pending(self) -> None:
        if self._pending is not None:
            self._pending = None
            self._backend.abandon()

    def _ask(self, request: Data, seconds: float) -> Data:
        if self._pending is not None:
            raise DebugError("The program has not stopped. Go on with d.run(), or d.run(input=…).")
        deadline = time.monotonic() + seconds
        try:
            outcome = self._wait(self._backend.begin(request, seconds), [], deadline)
            if outcome == "timeout":
                raise DebugError(f"It took more than {seconds:g} s, and was interrupted.")
            return self._answer()
        except KeyboardInterrupt:
            self._backend.halt()
            raise

    def _resume(self, goal: Data, given: str | Iterable[str], timeout: float) -> Stop:
        backend = self._backend
        if backend.target.core:
            raise DebugError("A core file cannot run. Use d.where() and d.evaluate().")
        if self._pending is not None and goal and goal != self._pending:
            raise DebugError("The program has not stopped. Go on with d.run(), or d.run(input=…).")
        if not isinstance(backend, Python):
            goals.refuse_assignments(goal)
        inputs = given.splitlines() or [""] if isinstance(given, str) else list(map(str, given))
        try:
            if self._pending is None:
                # Going on from a crash could only end the program.
                is_anew = self._starts_anew or (self._has_crashed and bool(goal))
                request = {"op": "resume", "restart": is_anew and not backend.target.pid, **goal}
                self._starts_anew, self._unreported, self._hits = False, None, Hits()
                backend.prepare(request)
                self._pending, deadline = goal, time.monotonic() + timeout
                reply = backend.begin(request, min(timeout, LOOK_SECONDS))
            else:
                deadline = time.monotonic() + timeout
                reply = backend.console.look()
            self._inputs += inputs
            outcome = self._wait(reply, self._inputs, deadline)
        except KeyboardInterrupt:
            self._abandon_pending()
            raise
        return self._conclude(outcome)

    def _wait(self, reply: Reply, inputs: list[str], deadline: float) -> str:
        console, is_done = self._backend.console, self._backend.is_done
        outcome = console.wait(reply, is_done, inputs, deadline)
        if outcome == "timeout" and self._backend.halt() == "ended":
            return "ended"
        return outcome

    def _answer(self) -> Data:
        answer = self._backend.finish()
        if "error" in answer:
            raise DebugError(answer["error"])
        return answer

    def _conclude(self, outcome: str) -> Stop:
        goal = self._pending or {}
        if outcome == "input":
            prompt = self.session.last.prompt if self.session.last else None
            answer: Data = {
                "reason": "input",
                "message": f"{prompt or ''!r}. Answer: d.run(input=…)",
            }
        else:
            self._pending = None
            answer = self._answer()
            self._has_crashed = answer.get("is_fatal", False)
        if self._has_crashed or answer["reason"] == "exit":
            self._inputs.clear()
        if outcome == "timeout" and answer["reason"] in ("SIGINT", "SIGSTOP", "stopped"):
            answer["reason"] = "timeout"
        expressions = goal.get("probe", {}).get("expressions", [])
        if answer["reason"] == "limit" and not expressions:
            answer["reason"] = "breakpoint"
        self._hits += [dict(zip(expressions, texts)) for texts in answer.get("hits", ())]
        printed = self._backend.printed()
        answer["message"] = "; ".join(filter(None, self._remarks(goal, answer, printed)))
        self._hits.stop = Stop(answer, self._backend.target.cwd, printed)
        return self._hits.stop

    def _remarks(self, goal: Data, answer: Data, printed: str) -> Iterator[str]:
        yield answer.get("message", "")
        if answer["reason"] == "panic":
            yield from _PANIC.findall(printed)[-1:]
        if answer.get("has_dropped_input"):
            yield "input that it had not read was dropped"
        watched = goal.get("watch", {}).get("expression", "")
        is_by_place = not isinstance(self._backend, Python) and re.search(r"->|\*|\[\D", watched)
        if answer.get("is_unseen"):
            yield f"{watched} had no value in any frame of yours"
        elif is_by_place and answer["reason"] not in ("watch", "input"):
            yield f"only the memory that {watched} first named was watched"
