"""Makes pdb see a cell as a whole program: it neither shows nor steps into the kernel."""

from __future__ import annotations

import sys

from . import hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# These run the user's files for a cell.
_PASSAGES = (
    "replhold._kernel.edits.loading",
    "replhold._kernel.edits.pytest_runs",
    "replhold._kernel.magics.scripts",
)

# The debuggers that have traced the running cell.
_stepping: set[Any] = set()


def install() -> None:
    hooks.when_imported("pdb", _adapt)


def stop_stepping() -> None:
    """Stepping off the end of a cell continues. Other tracers, such as coverage, stay."""
    tracer = getattr(sys.gettrace(), "__self__", None)
    if tracer is not None and isinstance(tracer, getattr(sys.modules.get("bdb"), "Bdb", ())):
        sys.settrace(None)
    while _stepping:
        # From Python 3.14 on, pdb may use `sys.monitoring` instead.
        if stop_trace := getattr(_stepping.pop(), "stop_trace", None):
            stop_trace()


def _is_ours(frame: FrameType) -> bool:
    name = frame.f_globals.get("__name__")
    return str(name).startswith(("replhold.", "_replhold_")) or frame.f_code.co_filename.endswith(
        "_kernel/boot.py"
    )


def _in_cell(frame: FrameType | None) -> bool:
    """Whether this is code that a cell runs, rather than the kernel's own work."""
    first = frame
    while frame is not None and not frame.f_code.co_filename.startswith("<cell "):
        if _is_ours(frame):
            return frame is not first and frame.f_globals["__name__"] in _PASSAGES
        frame = frame.f_back
    return True


def _adapt(pdb: Any) -> None:
    stop_here, get_stack = pdb.Pdb.stop_here, pdb.Pdb.get_stack

    def stop_in_cells(self: object, frame: FrameType) -> bool:
        _stepping.add(self)
        return bool(stop_here(self, frame)) and _in_cell(frame)

    def stack_of_cells(self: object, frame: object, traceback: object) -> tuple[object, int]:
        stack, current = get_stack(self, frame, traceback)
        kept = [entry for entry in stack if not _is_ours(entry[0])]
        if not kept:
            return stack, current
        return kept, max(sum(not _is_ours(entry[0]) for entry in stack[: current + 1]) - 1, 0)

    pdb.Pdb.stop_here, pdb.Pdb.get_stack = stop_in_cells, stack_of_cells
