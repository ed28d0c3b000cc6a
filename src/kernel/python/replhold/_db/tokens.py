"""Splits SQL into words and marks, so that nothing in a string or a comment passes for code."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from .errors import DatabaseError


class Syntax(NamedTuple):
    """How an engine writes strings, names and comments."""

    #: Each is a regular expression.
    string: str
    quoted_name: str
    line_comment: str
    nests_comments: bool = False
    #: It runs what stands in `/*! … */`, or not, depending on its version.
    runs_comments: bool = False


class Token(NamedTuple):
    #: `word`, `name` (one in quotes), `string` or `mark`.
    kind: str
    #: A word or name is in lower case. A string is empty.
    text: str
    start: int
    #: How many brackets are open around it.
    depth: int


_PLAIN = r"'[^']*'?"
_ESCAPED = r"'(?:[^'\\]+|\\.)*'?"
_DOLLARS = r"(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?:(?P=tag)|\Z)"
_DOUBLE = r'"[^"]*"?'
_BACKTICKS = r"`[^`]*`?"

POSTGRES = Syntax(
    string=rf"[eE]'(?:[^'\\]+|\\.|'')*'?|{_PLAIN}|{_DOLLARS}",
    quoted_name=_DOUBLE,
    line_comment=r"--[^\r\n]*",
    nests_comments=True,
)
SQLITE = Syntax(_PLAIN, rf"{_DOUBLE}|{_BACKTICKS}|\[[^\]]*\]?", r"--[^\n]*")


def mysql(sql_mode: str) -> Syntax:
    has_escapes = "NO_BACKSLASH_ESCAPES" not in sql_mode
    string, name = _ESCAPED if has_escapes else _PLAIN, _BACKTICKS
    if "ANSI_QUOTES" in sql_mode:
        name += "|" + _DOUBLE
    else:
        string += "|" + string.replace("'", '"')
    return Syntax(string, name, r"(?:#|--(?=\s|\Z))[^\n]*", runs_comments=True)


@functools.cache
def _pattern(syntax: Syntax) -> re.Pattern[str]:
    return re.compile(
        rf"(?P<space>\s+|{syntax.line_comment})|(?P<comment>/\*)|(?P<string>{syntax.string})"
        rf"|(?P<name>{syntax.quoted_name})|(?P<word>\w[\w$]*)|(?P<mark>%%|%s\b|\?\d+|.)",
        re.DOTALL,
    )


def split(text: str, syntax: Syntax) -> Iterator[Token]:
    pattern, position, depth = _pattern(syntax), 0, 0
    while match := pattern.match(text, position):
        kind, found, start, position = str(match.lastgroup), match[0], position, match.end()
        if kind == "comment":
            position = _end_of_comment(text, position, syntax)
        elif kind == "string":
            yield Token(kind, "", start, depth)
        elif kind == "name":
            yield Token(kind, found[1:-1].lower(), start, depth)
        elif kind != "space":
            depth -= found == ")"
            yield Token(kind, found.lower(), start, depth)
            depth += found == "("


def _end_of_comment(text: str, start: int, syntax: Syntax) -> int:
    if syntax.runs_comments and text.startswith(("!", "M!"), start):
        raise DatabaseError(
            "Nothing was run: only the server can tell whether it runs what is in /*! … */. "
            "Take out those marks."
        )
    depth = 1
    for mark in re.compile(r"\*/|/\*" if syntax.nests_comments else r"\*/").finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(text)
