"""What pdb and its subclasses, ipdb among them, tell of each stop."""

import itertools
import os
import sys
import types

from . import stops, values
from .frames import whose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_STEPS = ("s", "step", "n", "next", "unt", "until", "r", "return", "j", "jump")
_DEFINITIONS = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)


def tell_if_new(debugger: "Any") -> None:
    """Called at each of its prompts."""
    try:
        if _is_new(debugger):
            stops.tell(_gather(debugger))
    except Exception:
        # A subclass may keep its state in some other way. Its prompt must come all the same.
        return


def _is_new(debugger: "Any") -> bool:
    """It calls `forget` between stops. Keeping its stack to compare would keep objects alive."""
    if "forget" not in vars(debugger):
        forget = debugger.forget

        def forgetting() -> object:
            debugger._replhold_has_told = False
            return forget()

        debugger.forget = forgetting
    has_told = vars(debugger).get("_replhold_has_told", False)
    debugger._replhold_has_told = True
    return not has_told


def _outwards(frame: "types.FrameType | None") -> "Iterator[types.FrameType]":
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_on_a_stack(wanted: types.FrameType) -> bool:
    """Not so after a crash. ipdb prompts from a thread of its own, so any stack counts."""
    return any(wanted in _outwards(innermost) for innermost in sys._current_frames().values())


def _is_users(frame: types.FrameType) -> bool:
    return whose.is_users_python(frame.f_code.co_filename)


def _place(frame: types.FrameType, line: "int | None") -> "dict[str, object]":
    file = frame.f_code.co_filename
    file = file if file.startswith("<") else os.path.abspath(file)
    return {"function": frame.f_code.co_name, "file": file, "line": line or 0}


def _gather(debugger: "Any") -> "dict[str, Any]":
    stack = debugger.stack[debugger.curindex :: -1]
    top, line = stack[0]
    is_live = _is_on_a_stack(top)
    is_step = is_live and (debugger.lastcmd or "").partition(" ")[0] in _STEPS
    is_asked_for = is_step or (is_live and debugger.get_break(top.f_code.co_filename, line))
    users = [index for index, (frame, _) in enumerate(stack) if _is_users(frame)]
    up = users[0] if users and not is_asked_for else 0
    shown = [up, *(index for index in users if index > up)][: stops.FRAMES]
    frame = stack[up][0]
    # Before Python 3.13, reading `f_locals` again would undo assignments made at this stop.
    variables = vars(debugger).get("curframe_locals") if up == 0 else None
    stop = {
        "frames": [_place(*stack[index]) for index in shown],
        "locals": _locals(frame, frame.f_locals if variables is None else variables),
        "threads": _other_threads(),
        "frame_id": f"{os.getpid()} {id(frame)} {id(frame.f_code)}",
        "is_step": is_step,
    }
    if up:
        called = stack[up - 1][0]
        name = f"{called.f_globals.get('__name__')}.{called.f_code.co_name}"
        stop["inside"] = {"function": name, "up": up}
    return stop


def _locals(frame: types.FrameType, variables: "Any") -> "list[tuple[str, str]]":
    if variables is frame.f_globals:
        # A kernel or a REPL may hold thousands that this code has nothing to do with.
        names = [name for name in frame.f_code.co_names if name in variables]
        names = [name for name in names if not issubclass(type(variables[name]), _DEFINITIONS)]
    else:
        names = [name for name in variables if type(name) is str]
    shown = (name for name in names if not name.startswith(("__", ".", "@")))
    # A kernel knows the passwords that its cells have read.
    mask = getattr(sys.modules.get("replhold._kernel.secrets"), "mask", str)
    return [
        (name, mask(values.text_of(variables[name])))
        for name in itertools.islice(shown, stops.LOCALS)
    ]


def _other_threads() -> "list[tuple[str, dict[str, object]]]":
    threading = sys.modules.get("threading")
    if threading is None:
        return []
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    found = []
    # Our own frame, in a variable of its own, would make a cycle that keeps the debuggee's alive.
    others = sys._current_frames()
    del others[threading.get_ident()]
    for ident, innermost in others.items():
        frame = next(filter(_is_users, _outwards(innermost)), None)
        is_stopped = any(it.f_code.co_name == "interaction" for it in _outwards(innermost))
        if frame is not None and not is_stopped:
            # By default a name ends in its target's, which the place gives too.
            name = names.get(ident, str(ident)).partition(" (")[0]
            found.append((name, _place(frame, frame.f_lineno)))
    return sorted(found, key=lambda thread: thread[0])[: stops.THREADS]
