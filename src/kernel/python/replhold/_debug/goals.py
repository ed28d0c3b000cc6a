"""Checks the places and expressions that a call names, before a debugger sees them."""

from __future__ import annotations

import re

from .backend import Data
from .errors import DebugError

_ASSIGNMENT = re.compile(r"(?<![=!<>.])=(?![=>])|<<=|>>=|\+\+|--")
_LITERAL = re.compile(r""""(\\.|[^"\\])*"|'(\\.|[^'\\])*'""")


def refuse_assignments(goal: Data) -> None:
    """In C, `i = 2` for `i == 2` would be true each time, and would change the program."""
    for point in goal.values():
        for expression in filter(None, [point["when"], *point.get("expressions", ())]):
            if _ASSIGNMENT.search(_LITERAL.sub("", expression)):
                raise DebugError(f"{expression!r} would change the program. To compare, use ==.")


def probe(place: object, expressions: list[str], when: str | None, limit: int) -> Data:
    match = re.fullmatch(r"(.+):(\d+)", str(place).strip())
    if match is None or int(match[2]) == 0:
        raise DebugError(f'Give the place as FILE:LINE, such as "main.c:12", not {place!r}.')
    return {
        "file": match[1].removeprefix("./"),
        "line": int(match[2]),
        "expressions": list(dict.fromkeys(map(one_line, expressions))),
        "when": when and one_line(when),
        "limit": limit,
    }


def one_line(expression: object) -> str:
    """A second line would be a command of the debugger's."""
    if not isinstance(expression, str) or len(expression.strip().splitlines()) != 1:
        raise DebugError(
            f"An expression is one line of the program's language, not {expression!r}."
        )
    return expression.strip()
