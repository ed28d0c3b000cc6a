"""The marks themselves. `src/terminal/marks.rs` has their format."""

import builtins
import os
import sys

from . import is_sessions_terminal, own_input

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_token = os.environ.get("REPLHOLD_MARK", "")
_instance = os.urandom(2).hex()
_count = 0
_is_sessions_terminal = is_sessions_terminal()
_last_error: "tuple[object, object]" = (None, None)


def next_prompt() -> None:
    global _count
    _count += 1


def mark(step: str, facts: str = "") -> str:
    return f"\x1b]7788;{_token};{os.getpid()}.{_instance};{_count};{step};{facts}\x07"


def in_prompt(prompt: str, step: str, facts: str) -> str:
    """`prompt`, with marks that a line editor gives no width. libedit drops any at the end."""
    upper, newline, last = prompt.rpartition("\n")
    # A prompt of one line is known again by its text.
    start = f"\x01{mark('start')}\x02" if newline and facts and step == "ready" else ""
    return f"{start}{upper}{newline}\x01{mark(step, facts)}\x02{last}"


def failure() -> str:
    """The fact of whether a REPL has shown an error since this was last asked."""
    global _last_error
    error, trace = getattr(sys, "last_value", None), getattr(sys, "last_traceback", None)
    # The same exception may be raised again.
    is_new = error is not _last_error[0] or trace is not _last_error[1]
    _last_error = error, trace
    return f"failed={is_new and isinstance(error, Exception):d}"


def debuggers_failure(debugger: "Any") -> str:
    """The same for pdb, which reports each error through one method."""
    if "error" not in vars(debugger):
        report = debugger.error

        def noting(*arguments: object, **options: object) -> object:
            debugger._replhold_has_failed = True
            return report(*arguments, **options)

        debugger.error = noting
    return f"failed={vars(debugger).pop('_replhold_has_failed', False):d}"


def is_on_terminal() -> bool:
    try:
        numbers = (sys.stdin.fileno(), sys.stdout.fileno())
    except (AttributeError, OSError, ValueError):
        return False
    return _is_sessions_terminal and numbers == (0, 1) and os.isatty(0) and os.isatty(1)


def ask(prompt: object, step: str = "ready", facts: str = "") -> str:
    """`input`, declared, unless the program has put another in its place."""
    current: object = builtins.input
    is_kernels = getattr(current, "_replhold_wraps", None) is _input
    if current is not own_input and current is not _input and not is_kernels:
        return builtins.input(prompt)
    return _input(prompt, step=step, facts=facts)


def _input(prompt: object = "", *, step: str = "ready", facts: str = "") -> str:
    if not is_on_terminal():
        return own_input(prompt)
    next_prompt()
    left = mark("left").encode()
    try:
        return own_input(in_prompt(str(prompt), step, facts))
    except BaseException as error:
        # A timeout or a signal has ended the wait, though nobody may have typed anything.
        os.write(1, left)
        # From 3.11 on, this keeps our frame out of the traceback.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        raise


def replace_input() -> None:
    """For a REPL or a kernel, where `input` is to be declared wherever it is called."""
    if builtins.input is own_input:
        for name in "__module__", "__name__", "__qualname__", "__doc__":
            setattr(_input, name, getattr(own_input, name))
        vars(builtins)["input"] = _input
