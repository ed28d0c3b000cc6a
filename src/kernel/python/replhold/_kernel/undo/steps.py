"""The states that undo can go back to, and when one is taken."""

from __future__ import annotations

from time import monotonic

from .. import settings, shelter, sizes
from ..edits import current
from ..errors import Refused, describe
from .activity import Activity
from .displaced import Displaced
from .snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..channel import Message

DEPTH = 10
# The latest steps are one cell each. Before those, cells that only looked may share one.
_EXACT_DEPTH = 6
#: A snapshot waits this long after a cell. A script's next cell comes sooner, a model's much later.
QUIET_SECONDS = 0.05
_SHARING_SECONDS = 0.1

_steps: list[Snapshot | Displaced] = []
# Of the variables as they are now. It becomes a step when they are about to change.
_present: Snapshot | None = None
_activity: Activity | None = None
_has_tried = False
# When the latest cell began, unless something else has changed the variables since.
_cell_began: float | None = None
_why_none = "Nothing has run yet."


def is_snapshot_due() -> bool:
    return not _has_tried


def take_snapshot() -> None:
    global _present, _activity, _has_tried
    _has_tried = True
    if not settings.max_undo_bytes:
        return _drop_all("It is turned off by max_undo_mb = 0.")
    _trim()
    earlier = [step for step in _steps if isinstance(step, Snapshot)]
    try:
        _present = Snapshot(earlier, settings.max_undo_bytes - _displaced_bytes())
        _activity = Activity()
    except Exception as error:
        # The steps that are left would go back further than anyone asked.
        _drop_all(f"The last snapshot could not be taken: {describe(error)}.")


def snapshot_pids() -> list[int]:
    return [step.pid for step in (*_steps, _present) if isinstance(step, Snapshot)]


def before_cell(number: int, code: str, continues: bool) -> None:
    """`continues` if it is to be undone together with the cell before it."""
    global _present, _has_tried, _cell_began
    if _present is not None and _activity is not None and _activity.has_gone_on():
        _outdate_present()
    now = monotonic()
    may_share = _cell_began is not None and (continues or now - _cell_began < _SHARING_SECONDS)
    if not _has_tried and not may_share:
        take_snapshot()
    if _present is not None and continues and _steps:
        _present.close()
    elif _present is not None:
        _present.watch_memory()
        _add(_present)
    if _steps and isinstance(_steps[-1], Snapshot):
        _steps[-1].later_cells[number] = code
    _present, _has_tried, _cell_began = None, False, monotonic()


def after_setting_variables() -> None:
    if _steps and isinstance(_steps[-1], Snapshot):
        _steps[-1].has_seen_setting = True


def after_restore(displaced: Displaced) -> bool:
    """Returns whether it can be undone."""
    _outdate_present()
    if displaced.size > settings.max_undo_bytes or not settings.max_undo_bytes:
        displaced.close()
        _drop_all(f"What the restore replaced took more than {_limit()}.")
        return False
    _add(displaced)
    _trim()
    return True


def undo(new_history: str) -> Message:
    if _steps and isinstance(_steps[-1], Snapshot) and not _steps[-1].is_alive():
        _drop_all(f"The snapshot is gone: it took more than {_limit()}, or it was killed.")
    if not _steps:
        raise Refused(
            f"There is nothing to undo. {_why_none} The variables are unchanged; "
            "a checkpoint may have an earlier state."
        )
    step = _steps[-1]
    if isinstance(step, Displaced):
        text, history = step.put_back(new_history)
    else:
        with shelter.standard_library():
            from . import rewind
        text, history = rewind.to(step), "cut_back"
    _steps.pop().close()
    _outdate_present()
    current.after_going_back()
    return {"kind": "changed", "text": text, "cell": step.position.cell, "history": history}


def _add(step: Snapshot | Displaced) -> None:
    global _why_none
    if not _steps and _why_none.startswith("Nothing has run"):
        _why_none = "This is how the kernel started."
    _steps.append(step)


def _trim() -> None:
    global _why_none
    if len(_steps) > DEPTH:
        _merge_one_look()
    while len(_steps) > DEPTH or _displaced_bytes() > settings.max_undo_bytes:
        _steps.pop(0).close()
        _why_none = f"It keeps {DEPTH} steps, within {_limit()}."


def _merge_one_look() -> None:
    """So that looking at a mistake does not push out the state before it.

    The latest such step goes, since an earlier one may have changed something in place.
    """
    for index in reversed(range(1, len(_steps) - _EXACT_DEPTH)):
        before, step = _steps[index - 1], _steps[index]
        if isinstance(before, Snapshot) and isinstance(step, Snapshot):
            if not step.has_seen_setting:
                before.later_cells.update(step.later_cells)
                return _steps.pop(index).close()


def _outdate_present() -> None:
    global _present, _has_tried, _cell_began
    if _present is not None:
        _present.close()
    _present, _has_tried, _cell_began = None, False, None


def _drop_all(reason: str) -> None:
    global _why_none
    _why_none = reason
    while _steps:
        _steps.pop().close()


def _displaced_bytes() -> int:
    return sum(step.size for step in _steps if isinstance(step, Displaced))


def _limit() -> str:
    return f"max_undo_mb ({sizes.byte_count(settings.max_undo_bytes)})"
