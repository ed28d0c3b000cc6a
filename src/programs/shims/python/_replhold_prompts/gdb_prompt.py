"""gdb, through the Python inside it."""

import atexit
import os
import sys

from . import gdb_stops, is_sessions_terminal, marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MARK_START = "\x01\x1b]7788;"
# These come before the user's own files, which may say otherwise.
_QUIET_SETTINGS = ("debuginfod enabled off", "print thread-events off")


def _unmarked(prompt: str) -> str:
    first, *marked = prompt.split(_MARK_START)
    return first + "".join(part.partition("\x02")[2] for part in marked)


class _Hook:
    def __init__(self, own: "Any") -> None:
        self.own = own

    def __call__(self, current: str) -> str:
        prompt = _unmarked(current)
        if self.own is not None:
            prompt = self.own(prompt) or prompt
        marks.next_prompt()
        return marks.in_prompt(prompt, "ready", "program=gdb")


def adapt(gdb: "Any") -> None:
    if "_gdb" not in sys.builtin_module_names or not is_sessions_terminal():
        return

    # The user's own files may set a hook at any time.
    def wrap_hook(*_: object) -> None:
        if not isinstance(gdb.prompt_hook, _Hook):
            gdb.prompt_hook = _Hook(gdb.prompt_hook)

    gdb.events.before_prompt.connect(wrap_hook)
    if os.isatty(1):
        teller = gdb_stops.Teller(gdb)
        gdb.events.before_prompt.connect(lambda *_: teller.tell_if_new())
    # After SIGTERM the next Python code to run raises, and these streams are flushed by such code.
    atexit.register(vars(sys).update, stdout=None, stderr=None)
    for setting in _QUIET_SETTINGS:
        try:
            gdb.execute(f"set {setting}", to_string=True)
        except gdb.error:
            # This gdb was built without the feature.
            continue
