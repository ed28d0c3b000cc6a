"""pdb, with one more command, and with stops of ours beside its own.

Every stop goes through `interaction`, which answers the request that is under way and then gives
pdb's usual prompt.
"""

from __future__ import annotations

import contextlib
import os
import pdb
import signal
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any

from . import exchange, python_frames
from .frames import whose
from .places import Refused
from .python_probes import Point, Probe, Watch

_STREAMS = ("stdin", "stdout", "stderr")
# Few programs handle it, and it harms none that has taken this one's place through `exec`.
_HALT = signal.SIGCONT


class Debugger(pdb.Pdb):
    def __init__(self, folder: str) -> None:
        # pdb's own handler of Ctrl-C stops only at the next line, which a hung program never has.
        super().__init__(skip=[f"{__package__}.*", "runpy", "importlib.*"], nosigint=True)
        self._folder = folder
        self._pid = os.getpid()
        self._terminal = [os.dup(number) for number in range(3)]
        self._streams = [getattr(sys, name) for name in _STREAMS]
        self._point: Point | None = None
        self._is_awaited = False
        #: Why it stops next, if not at one of pdb's own breakpoints or steps.
        self._cause: dict[str, Any] | None = None
        self._stop: dict[str, Any] = {}
        self._stack: list[tuple[types.FrameType, int]] = []
        #: The thread in which pdb's own breakpoints and steps are followed, if it has any.
        self._followed: int | None = None
        self._turn = threading.RLock()
        #: The thread that is at the prompt, if one is.
        self._prompting: int | None = None
        #: The kernel has been told of this stop, and what is printed passes for the program's.
        self._is_quiet = False
        signal.signal(signal.SIGINT, self._on_interrupt)
        signal.signal(_HALT, self._on_halt)
        os.register_at_fork(after_in_child=self._leave_to_parent)
        if sys.version_info < (3, 12):
            # A thread that is already running cannot be given a trace function.
            threading.settrace(self.trace_dispatch)

    def _leave_to_parent(self) -> None:
        self._point = self._followed = None
        sys.settrace(None)
        threading.settrace(None)
        if signal.getsignal(signal.SIGINT) == self._on_interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if signal.getsignal(_HALT) == self._on_halt:
            signal.signal(_HALT, signal.SIG_DFL)

    # Stopping.

    def stop_at(self, frame: types.FrameType, **cause: Any) -> None:
        self._stop_with(cause, frame, None)

    def stop_after(self, error: BaseException, trace: types.TracebackType | None, of: str) -> None:
        """`of` is the test or the thread that has failed, if it is not the whole program."""
        while members := python_frames.members_of_group(error):
            of = ", ".join(filter(None, [of, f"1 of {len(members)} in an exception group"]))
            error, trace = members[0], members[0].__traceback__ or trace
        message = ": ".join(filter(None, [of, python_frames.describe_error(error)]))
        cause = {"reason": type(error).__name__, "message": message, "is_fatal": True}
        if trace is not None:
            self._stop_with(cause, None, trace)

    def _stop_with(self, cause: dict[str, Any], frame: Any, trace: Any) -> None:
        if os.getpid() != self._pid or threading.get_ident() == self._prompting:
            return
        with self._turn:
            self._cause = cause
            self.reset()
            *_, (self.botframe, _) = python_frames.outwards(frame or sys._getframe())
            self.interaction(frame, trace)

    def _on_interrupt(self, _number: int, frame: types.FrameType | None) -> None:
        if self._prompting == threading.get_ident():
            raise KeyboardInterrupt
        self._stop_wherever(frame)

    def _on_halt(self, _number: int, frame: types.FrameType | None) -> None:
        if exchange.take_halt(self._folder):
            self._stop_wherever(frame)

    def _stop_wherever(self, frame: types.FrameType | None) -> None:
        if self._prompting is not None:
            return
        callers = [it for it, _ in python_frames.outwards(frame)]
        # It may have come while our trace function ran, above the program's frame.
        ours = [it for it in callers if it.f_code is Debugger.trace_dispatch.__code__]
        self.stop_at((ours[-1].f_back if ours else None) or callers[0], reason="stopped")

    def interaction(self, frame: Any, trace: Any) -> None:
        with self._turn, self._on_terminal():
            sys.settrace(None)
            _trace_other_threads(None)
            self._prompting = self._followed = threading.get_ident()
            cause, self._cause = self._cause or {"reason": "breakpoint"}, None
            self._stop = cause
            self._stack = python_frames.of_traceback(trace) or list(python_frames.outwards(frame))
            if self._point is not None:
                self._point.close()
                self._point = None
            if self._is_awaited:
                self._is_awaited, self._is_quiet = False, True
                answer = {**self._describe(), "has_dropped_input": exchange.drop_typed()}
                exchange.answer(self._folder, answer)
            try:
                super().interaction(frame, trace)
            finally:
                self._prompting = None
            self._trace_on()

    def setup(self, frame: Any, trace: Any) -> None:
        """Selects the user's nearest frame, where a library has raised or waits."""
        super().setup(frame, trace)
        files = [it.f_code.co_filename for it, _ in self.stack[: self.curindex + 1]]
        users = [index for index, file in enumerate(files) if python_frames.is_users(file)]
        if users and self._stop["reason"] != "breakpoint":
            self.curindex = users[-1]
            self.curframe = self.stack[self.curindex][0]
            if sys.version_info < (3, 14):
                self.curframe_locals = self.curframe.f_locals

    def print_stack_entry(self, *arguments: Any, **options: Any) -> None:
        if not self._is_quiet:
            super().print_stack_entry(*arguments, **options)

    def onecmd(self, line: str) -> bool:
        # From Python 3.13 on, a stop's first command is pdb's own, which prints the place.
        self._is_quiet &= line.startswith("_pdbcmd_")
        return super().onecmd(line)

    def default(self, line: str) -> None:
        super().default(line)
        if sys.version_info < (3, 13):
            _keep_assignments(self.curframe)

    def get_stack(self, frame: Any, trace: Any) -> tuple[list[Any], int]:
        stack, _ = super().get_stack(frame, trace)
        shown = [entry for entry in stack if not self._is_ours(entry[0])] or stack
        return shown, len(shown) - 1

    def _is_ours(self, frame: types.FrameType) -> bool:
        name = frame.f_globals.get("__name__", "")
        return whose.is_ours(frame.f_code.co_filename) or self.is_skipped_module(name)

    def _describe(self) -> dict[str, Any]:
        stop, stack = dict(self._stop), self._stack
        if writer := stop.pop("writer", None):
            stack = [writer, *python_frames.outwards(writer[0].f_back)]
        return {**stop, **python_frames.describe(stack)}

    @contextlib.contextmanager
    def _on_terminal(self) -> Iterator[None]:
        """The program may have been given a file to read, and pytest captures what it prints."""
        streams = [getattr(sys, name) for name in _STREAMS]
        for stream in (*streams[1:], *self._streams[1:]):
            with contextlib.suppress(Exception):
                stream.flush()
        descriptors = [os.dup(number) for number in range(3)]
        self._use(self._terminal, self._streams)
        try:
            yield
        finally:
            self._streams[1].flush()
            self._use(descriptors, streams)
            for descriptor in descriptors:
                os.close(descriptor)

    @staticmethod
    def _use(descriptors: list[int], streams: list[Any]) -> None:
        for number, name in enumerate(_STREAMS):
            os.dup2(descriptors[number], number)
            setattr(sys, name, streams[number])

    # Going on.

    def set_continue(self) -> None:
        super().set_continue()
        if not self.breaks:
            self._followed = None

    def _trace_on(self) -> None:
        if self._point is None and self._followed is None:
            return
        for innermost in sys._current_frames().values():
            for caller, _ in python_frames.outwards(innermost):
                caller.f_trace = self.trace_dispatch
        if self._point is not None:
            _trace_other_threads(self.trace_dispatch)
        sys.settrace(self.trace_dispatch)

    def trace_dispatch(self, frame: types.FrameType, event: str, arg: Any) -> Any:
        if (point := self._point) is not None:
            try:
                cause = point.see(frame, event)
            except Refused as refusal:
                cause = {"reason": "stopped", "error": str(refusal)}
            if cause is not None:
                self.stop_at(frame, **cause)
                return self.trace_dispatch
        is_wanted = False
        if self._followed == threading.get_ident():
            is_wanted = super().trace_dispatch(frame, event, arg) is not None
        if is_wanted or ((point := self._point) is not None and point.wants(frame)):
            return self.trace_dispatch
        return None

    def do_quit(self, arg: str) -> bool:
        """Ends the program, which would otherwise see an exception of pdb's."""
        self._streams[1].flush()
        os._exit(1)

    do_q = do_exit = do_EOF = do_quit

    # Requests.

    def do_replhold(self, _title: str) -> bool:
        """Answers the request that replhold.debug has left in a file."""
        request = exchange.take_request(self._folder)
        if request is None:
            return False
        try:
            if request["op"] == "resume":
                self._resume(request)
                return True
            answer = self._describe() if request["op"] == "where" else self._evaluate(request)
        except Refused as refusal:
            answer = {"error": str(refusal)}
        exchange.answer(self._folder, answer)
        return False

    def _resume(self, request: dict[str, Any]) -> None:
        assert self.curframe is not None
        if "probe" in request:
            self._point = Probe(request["probe"], self._folder)
        elif "watch" in request:
            self._point = Watch(request["watch"], self.curframe, self._folder)
        self._is_awaited = True
        exchange.take_halt(self._folder)
        exchange.offer_halt(self._folder, self._pid, _HALT)
        self.set_continue()

    def _evaluate(self, request: dict[str, Any]) -> dict[str, Any]:
        assert self.curframe is not None
        try:
            value = eval(request["expression"], python_frames.scope(self.curframe))
            return {"text": python_frames.text(value)}
        except (Exception, KeyboardInterrupt) as error:
            return {"error": f"{type(error).__name__}: {python_frames.describe_error(error)}"}


def _trace_other_threads(function: Any) -> None:
    if sys.version_info >= (3, 12):
        threading.settrace_all_threads(function)


def _keep_assignments(frame: types.FrameType | None) -> None:
    """pdb has assigned to a copy of the variables, which the next look at them would overwrite."""
    with contextlib.suppress(ImportError, AttributeError):
        import ctypes

        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
