"""Lets `session_control stacks` ask this Python where its threads are. It runs on 3.6 and later.

There are two ways. An ordinary handler holds the interpreter's lock, so it can safely read every
thread, but it waits for the main thread to leave C. `faulthandler` answers at once, but can crash
a thread that is running Python, so it gives only the stack of the thread that is signalled.
"""

import _signal  # type: ignore[import-not-found]  # `signal` would add milliseconds to every start.
import os
import sys
from os import close, getpid, write  # Bound now, because tests patch `os`.
from os import open as open_file

_APPENDING = os.O_WRONLY | os.O_CREAT | os.O_APPEND
_MOST_FRAMES = 2000


def install(setting: str) -> None:
    asking, forcing, descriptor, path = setting.split(":", 3)

    def answer(_number: int, frame: object) -> None:
        try:
            report = _report(frame).encode("utf-8", "replace")
            file = open_file(path, _APPENDING, 0o600)
            try:
                write(file, report)
            finally:
                close(file)
        except Exception:
            pass  # It would be raised in the program's own code.

    _signal.signal(int(asking), answer)
    if forcing and not os.path.exists("/proc/self/fd/" + descriptor):
        import faulthandler

        file = open_file(path, _APPENDING, 0o600)
        try:
            os.dup2(file, int(descriptor), inheritable=False)
        finally:
            close(file)
        faulthandler.register(int(forcing), int(descriptor), all_threads=False)


def _report(interrupted: object) -> str:
    """Imports nothing and takes no lock, since the program may be stuck holding it."""
    known = getattr(sys.modules.get("threading"), "_active", {})
    here = sys._getframe()
    rows = []
    for ident, innermost in sys._current_frames().items():
        is_main = innermost is here
        thread = known.get(ident)
        name = "main" if is_main else getattr(thread, "name", "")
        rows.append(f"thread\t{getattr(thread, 'native_id', ident)}\t{name}")
        frame = interrupted if is_main else innermost
        for _ in range(_MOST_FRAMES):
            if not isinstance(frame, type(here)):
                break
            code = frame.f_code
            rows.append(f"frame\t{frame.f_lineno}\t{code.co_name}\t{code.co_filename}")
            frame = frame.f_back
        else:
            rows.append("more")
    # A frame that refers to itself would keep the program's frames alive until a collection.
    del here, innermost
    pid = getpid()
    return "".join(f"{pid}\t{row}\n" for row in [*rows, "end"])
