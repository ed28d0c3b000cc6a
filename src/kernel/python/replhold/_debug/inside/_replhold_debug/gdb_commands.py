"""The gdb command that answers a kernel's requests."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
from collections.abc import Iterator
from typing import Any

from . import exchange, gdb_frames, gdb_probes, gdb_values, places
from .gdb_probes import Probe, Watch
from .places import Refused

gdb: Any = __import__("gdb")

_folder = ""
# How the program last stopped or ended, whoever had set it going.
_event: Any = None
_panic: Any = None
# When the program that gdb has read was built.
_built: int | None = None
# We have sent a SIGSTOP that the program has yet to stop for, as it first stopped by itself.
_is_halt_owed = False
# The process that the kernel has been told of during this request.
_offered = 0


def _note(event: Any) -> None:
    global _event
    _event = event


def _offer_halt(_event: Any) -> None:
    global _offered
    if _offered != (pid := gdb.selected_inferior().pid):
        exchange.offer_halt(_folder, pid, signal.SIGSTOP)
        _offered = pid


def _do(command: str) -> None:
    gdb.execute(command, to_string=True)


def _is_running() -> bool:
    return bool(gdb.selected_inferior().pid)


def _open(request: dict[str, Any]) -> dict[str, Any]:
    _do("set print thread-events off")
    _do("set print inferior-events off")
    _do("handle SIGSTOP nopass")
    # A function that an expression calls may crash.
    _do("set unwindonsignal on")
    if request["stdin"]:
        arguments = gdb.execute("show args", to_string=True).partition('"')[2].rpartition('"')[0]
        _do(f"set args {arguments} < {shlex.quote(request['stdin'])}")
    if request["core"]:
        _do(f"core-file {request['core']}")
    return {}


def _stop_at_panics() -> None:
    global _panic
    if _panic is None:
        with contextlib.suppress(gdb.error):
            gdb.decode_line(places.RUST_PANIC)
            _panic = gdb.Breakpoint(places.RUST_PANIC, internal=True)


def _go_to_main() -> bool:
    """So that libraries are loaded and globals have their first values. False if it never came."""
    try:
        gdb.decode_line("main")
    except gdb.error:
        raise Refused(places.NO_SYMBOLS) from None
    _do("start")
    return _is_running() and isinstance(_event, gdb.BreakpointEvent)


def _resume(request: dict[str, Any]) -> dict[str, Any]:
    global _event
    if request["restart"] and _is_running():
        _do("kill")
    if not _is_running():
        _reread_program()
    _stop_at_panics()
    probe, watch = request.get("probe"), request.get("watch")
    if not _is_running() and (watch or (probe and gdb_probes.why_no_probe(probe))):
        if not _go_to_main():
            return _stop()
    if probe and (cause := gdb_probes.why_no_probe(probe)):
        raise Refused(cause)
    point = Probe(probe) if probe else Watch(watch) if watch else None
    _event = None
    try:
        _go_on()
    except KeyboardInterrupt:
        pass  # It came while gdb had the terminal, and so while the program was stopped.
    finally:
        is_gone = point is not None and not point.is_valid()
        if point is not None and not is_gone:
            point.delete()
    if point is None:
        return _stop()
    result = point.result or {}
    if is_gone and _is_running() and not result and not isinstance(_event, gdb.SignalEvent):
        result = places.OUT_OF_SCOPE
    stop = _stop(has_just_written=result.get("reason") == "watch")
    return {**stop, **result, "hits": getattr(point, "hits", [])}


def _go_on() -> None:
    global _is_halt_owed
    _do("continue" if _is_running() else "run")
    is_asked_for = exchange.take_halt(_folder)
    if _is_halt_owed and _reason() == "SIGSTOP" and not is_asked_for:
        _is_halt_owed = False
        return _go_on()
    _is_halt_owed = is_asked_for and _is_running() and _reason() != "SIGSTOP"


def _reread_program() -> None:
    """`run` would do so too, but only after a line had been looked up in the old build."""
    global _built
    path = gdb.current_progspace().filename
    built, _built = _built, path and os.stat(path).st_mtime_ns
    if built not in (None, _built):
        _do(f"file {shlex.quote(path)}")


def _stop(has_just_written: bool = False) -> dict[str, Any]:
    if not _is_running():
        return _exit()
    reason = _reason()
    stop: dict[str, Any] = {"reason": reason, "is_fatal": reason in places.FATAL}
    stop.update(gdb_frames.describe(has_just_written))
    if reason in ("SIGSEGV", "SIGBUS"):
        with contextlib.suppress(gdb.error):
            address = gdb.parse_and_eval("$_siginfo")["_sifields"]["_sigfault"]["si_addr"]
            stop["message"] = f"address {int(address):#x}"
    gdb_frames.select_users_frame()
    return stop


def _reason() -> str:
    if isinstance(_event, gdb.SignalEvent):
        return str(_event.stop_signal)
    if isinstance(_event, gdb.BreakpointEvent):
        return "panic" if _panic in _event.breakpoints else "breakpoint"
    if _event is None and gdb.selected_inferior().connection.type == "core":
        with contextlib.suppress(gdb.error, ValueError):
            return signal.Signals(int(gdb.parse_and_eval("$_siginfo")["si_signo"])).name
    return "stopped"


def _exit() -> dict[str, Any]:
    if not isinstance(_event, gdb.ExitedEvent):
        raise Refused("The program is not running. Start it with d.run().")
    if hasattr(_event, "exit_code"):
        return {"reason": "exit", "exit_code": _event.exit_code}
    number = gdb.convenience_variable("_exitsignal")
    ending = (
        f"killed by {signal.Signals(int(number)).name}" if number else "its status is not known"
    )
    return {"reason": "exit", "message": ending}


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    if request["op"] == "open":
        _reread_program()
        return _open(request)
    if request["op"] == "evaluate":
        return {"text": _evaluate(request["expression"])}
    if request["op"] == "where":
        return _stop()
    global _offered
    _offered = 0
    gdb.events.cont.connect(_offer_halt)
    try:
        return {**_resume(request), "has_dropped_input": exchange.drop_typed()}
    finally:
        gdb.events.cont.disconnect(_offer_halt)


def _evaluate(expression: str) -> str:
    global _event
    if _is_running() and not gdb_frames.is_users(gdb.selected_frame().find_sal()):
        gdb_frames.select_users_frame()
    event = _event
    try:
        return gdb_values.text(gdb_values.value_of(expression))
    finally:
        _event = event  # A call that crashed has been unwound.


@contextlib.contextmanager
def _saying_nothing_of_stops() -> Iterator[None]:
    """So that what is printed is the program's. gdb has had this setting since 12."""
    with contextlib.suppress(gdb.error):
        _do("set suppress-cli-notifications on")
    try:
        yield
    finally:
        with contextlib.suppress(gdb.error):
            _do("set suppress-cli-notifications off")


class _Request(gdb.Command):  # type: ignore[misc]
    """Answers the request that replhold.debug has left in a file."""

    def invoke(self, _title: str, _is_typed: bool) -> None:
        self.dont_repeat()
        request = exchange.take_request(_folder)
        if request is None:
            return
        try:
            with _saying_nothing_of_stops():
                answer = _answer(request)
        except (Exception, KeyboardInterrupt) as error:
            answer = {"error": str(error) or "gdb was interrupted."}
        exchange.answer(_folder, answer)


class _Folder(gdb.Command):  # type: ignore[misc]
    """Says where replhold.debug leaves its requests."""

    def invoke(self, folder: str, _is_typed: bool) -> None:
        global _folder
        _folder = folder


_Request(exchange.COMMAND, gdb.COMMAND_USER)
_Folder(exchange.OPEN, gdb.COMMAND_USER)
gdb.events.stop.connect(_note)
gdb.events.exited.connect(_note)
