"""What gdb and lldb have in common: whose a frame is, and what is said of a bad place."""

from __future__ import annotations

import re

#: Going on from one of these only ends the program.
FATAL = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGSYS", "SIGKILL", "panic")
#: Rust's standard library keeps this function for debuggers.
RUST_PANIC = "rust_panic"
NO_SYMBOLS = "The program has no debug symbols. Compile it with -g, or with cargo's dev profile."

_SYSTEM_BINARY = re.compile(r"/(usr/)?lib(32|64|exec)?/|/System/|/nix/store/.*-(glibc|gcc)-")
_LIBRARY_SOURCE = re.compile(
    r"^/(usr/(include|lib)|rustc|rust/deps)/|^(\.\.?/)*(library|sysdeps|nptl|csu)/"
    r"|/(\.cargo/(registry|git)|lib/rustlib|include/c\+\+|[^/]*\.sdk)/"
)


def is_users(source: str | None, binary: str | None) -> bool:
    if not source or _LIBRARY_SOURCE.search(source):
        return False
    return not _SYSTEM_BINARY.match(binary or "")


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
