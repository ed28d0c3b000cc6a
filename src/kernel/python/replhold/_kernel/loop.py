"""The kernel's life: set up, then answer requests in turn until the channel closes."""

from __future__ import annotations

import os
import signal
import sys

from . import (
    cells,
    channel,
    interrupts,
    namespace,
    notes,
    running,
    secrets,
    shelter,
    startup,
    terminal,
    transactions,
)
from .edits import current
from .errors import Refused, describe
from .undo import steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .channel import Message

_EXIT_SECONDS = 3

_snapshots_told: list[int] = []


def serve(descriptor: int) -> None:
    holder = channel.Channel(descriptor)
    startup.install()
    transactions.install(holder)
    version = ".".join(map(str, sys.version_info[:3]))
    holder.send({"id": 0, "kind": "ready", "python": sys.executable, "version": version})
    # After `ready`, since large ones may take longer than a start may.
    if shared := os.environ.pop("REPLHOLD_SHARED", ""):
        _take_shared(shared)
    while (line := _wait(holder)) is not None:
        interrupts.forget()
        _answer(holder, line)
    # A normal exit flushes the user's files, but would wait for their threads for ever.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_EXIT_SECONDS)


def _take_shared(path: str) -> None:
    with shelter.standard_library():
        from .checkpoint import restore
    if trouble := restore.take_shared(path):
        terminal.write(f"Shared variables could not be loaded: {trouble}\n")


def _wait(holder: channel.Channel) -> bytes | None:
    while True:
        is_snapshot_due = steps.is_snapshot_due()
        has_waited = _run_tasks(holder, steps.QUIET_SECONDS if is_snapshot_due else None)
        shelter.use_rebound_builtins()
        try:
            if not is_snapshot_due or holder.has_request(0 if has_waited else steps.QUIET_SECONDS):
                return holder.receive()
        except _BaseException as error:
            shelter.use_original_builtins()
            if isinstance(error, OSError) and _is_closed(holder.descriptor):
                return None
            # From a cell's signal handler, such as that of an alarm it left set.
            running.report(error)
            continue
        finally:
            shelter.use_original_builtins()
        steps.take_snapshot()
        _tell_of_snapshots(holder)
        cells.rehearse()


def _run_tasks(holder: channel.Channel, seconds: float | None) -> bool:
    """Until a request comes or the time is up. Returns False if there is no event loop."""
    tasks = sys.modules.get("replhold._kernel.tasks")
    if tasks is None or holder.unread:
        return False
    try:
        tasks.run_until_readable(holder.descriptor, seconds)
    except Exception:
        return False  # A cell broke the event loop. Requests matter more than its tasks.
    return True


def _tell_of_snapshots(holder: channel.Channel) -> None:
    """So that the holder does not take them for processes that a cell has started."""
    pids = steps.snapshot_pids()
    if pids != _snapshots_told:
        _snapshots_told[:] = pids
        holder.send({"kind": "snapshots", "pids": pids})


_BaseException = BaseException  # The cells' builtins are in force where this is looked up.


def _is_closed(descriptor: int) -> bool:
    try:
        os.fstat(descriptor)
    except OSError:
        return True
    return False


def _answer(holder: channel.Channel, line: bytes) -> None:
    request = channel.parse(line)

    def send(response: Message) -> None:
        holder.send({"id": request["id"], **response})

    try:
        if request.get("automatic") and secrets.may_be_held:
            raise Refused("Its variables may hold a password.")
        if request["op"] == "checkpoint" and request.get("background"):
            with shelter.standard_library():
                from .checkpoint import background

            background.start(request, lambda: send({"kind": "done", "text": ""}))
            return cells.rehearse()
        if request["op"] == "execute":
            steps.before_cell(request["cell"], request["code"], request["continues"])
            _tell_of_snapshots(holder)
        response = _respond(request)
        response.update(_remarks())
    except Refused as refusal:
        response = _refusal(str(refusal))
    except KeyboardInterrupt:
        response = _refusal("Interrupted before it finished. The variables are unchanged.")
    except BaseException as error:
        response = _refusal(
            f"The kernel failed at this request: {describe(error)}. A cell may have "
            "changed something that it relies on; if this repeats, restart it with kernel_state."
        )
    if response["kind"] != "cell_ended":
        terminal.flush()
    send(response)


def _remarks() -> Message:
    if background := sys.modules.get("replhold._kernel.checkpoint.background"):
        background.tell_of_oversize()
    return {"stale": current.stale(), "notes": notes.take(), "variables": namespace.newest_names()}


def _refusal(reason: str) -> Message:
    return {"kind": "refused", "reason": reason}


def _respond(request: Message) -> Message:
    operation = request["op"]
    if operation == "execute":
        return {"kind": "cell_ended", **cells.execute(request)}
    if operation == "vars":
        with shelter.standard_library():
            from . import variables
        return {"kind": "done", "text": variables.describe(request)}
    if operation == "checkpoint":
        with shelter.standard_library():
            from .checkpoint import save
        return {"kind": "done", "text": save.now(request)}
    if operation == "restore":
        with shelter.standard_library():
            from .checkpoint import restore
        return restore.restore(request)
    if operation == "undo":
        return steps.undo(request["new_history"])
    raise Refused(f"This kernel is too old for {operation!r}. Checkpoint it, restart and restore.")
