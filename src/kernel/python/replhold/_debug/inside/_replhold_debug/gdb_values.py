"""The values of the expressions that the user has asked for."""

from __future__ import annotations

import functools
from typing import Any

from . import exchange
from .frames import gdb_locals

gdb: Any = __import__("gdb")

_ELEMENTS = 200
_NO_CALLS = "This gdb cannot call functions on this processor. Use gdb 14 or later, or lldb."


def value_of(expression: str) -> Any:
    if "(" in expression and gdb.selected_inferior().pid:
        _forbid_calls_that_would_not_return()
    try:
        return gdb.parse_and_eval(expression)
    except gdb.error as error:
        if "may-call-functions" in str(error) and _forbid_calls_that_would_not_return():
            raise gdb.error(_NO_CALLS) from None
        raise


@functools.lru_cache(maxsize=None)  # noqa: UP033 - gdb's Python may be older than 3.9
def _forbid_calls_that_would_not_return() -> bool:
    """Before 14, gdb cannot restore the registers of some processors, and finds that out only
    after the call. The program is then ruined."""
    try:
        for _ in range(2):
            gdb.parse_and_eval("$mxcsr = $mxcsr ^ 1")
    except gdb.error as error:
        if "extended state" in str(error):
            gdb.execute("set may-call-functions off")
            return True
    return False


def text(value: Any) -> str:
    followed = gdb_locals.followed(gdb, value)
    shown = followed.format_string(max_elements=_ELEMENTS, pretty_structs=False)
    return exchange.cut(shown, exchange.VALUE_CHARS)


def text_or_error(expression: str) -> str:
    try:
        return text(value_of(expression))
    except gdb.error as error:
        return f"<error: {str(error).splitlines()[0]}>"
