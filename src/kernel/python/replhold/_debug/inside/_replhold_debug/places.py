"""What the debuggers have in common: which stops are fatal, and what is said of a bad place."""

from __future__ import annotations

import re

#: Going on from one of these only ends the program.
FATAL = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGSYS", "SIGKILL", "panic")
#: Rust's standard library keeps this function for debuggers.
RUST_PANIC = "rust_panic"
NO_SYMBOLS = "The program has no debug symbols. Compile it with -g, or with cargo's dev profile."
OUT_OF_SCOPE = {"reason": "stopped", "message": "the watched local has gone out of scope"}
# A function that calls no other may keep its variables this far below the stack pointer.
_RED_ZONE = 128


class Refused(Exception):
    """A request that cannot be met. Its text is for the user."""


def is_in_frame(address: int, stack_pointer: int, callers: int) -> bool:
    return stack_pointer < callers and stack_pointer - _RED_ZONE <= address < callers


def with_replaced(condition: str, expression: str, other: str) -> str:
    """A watch's condition is tested at the write, where its expression may mean nothing."""
    return re.sub(rf"(?<![\w.>]){re.escape(expression)}(?!\w)", lambda _: other, condition)


def no_code(file: str, line: int, following: int | None) -> str:
    advice = f"The next that has is {following}." if following else "Choose an earlier one."
    return f"Line {line} of {file} has no code. {advice}"


def no_file(file: str) -> str:
    return (
        f"No source file {file} is in the program's debug symbols. Compile it with -g; if it is in "
        "a library that is loaded later, first d.run(until=…) past that."
    )


def not_in_scope(expression: str, cause: str) -> str:
    return (
        f"Cannot watch {expression}: {cause.rstrip('.')}. For a local, first "
        'd.run(until="FILE:LINE") to where it is in scope.'
    )
