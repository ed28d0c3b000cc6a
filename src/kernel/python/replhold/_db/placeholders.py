"""Lets `?` and `%s` stand for a parameter on every engine. The values stay the driver's job."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .errors import DatabaseError
from .statements import Statement


class Bound(NamedTuple):
    """What a driver is given."""

    text: str
    #: Empty if there are none, and a `%` in the text is then just that.
    parameters: list[Any] | dict[str, Any]


def bind(statement: Statement, parameters: object, own: str) -> Bound:
    """`own` is the driver's placeholder."""
    if isinstance(parameters, Mapping):
        return Bound(statement.text, dict(parameters))
    if parameters is None:
        parameters = ()
    if isinstance(parameters, (str, bytes, set)) or not isinstance(parameters, Iterable):
        raise DatabaseError("Nothing was run: give the parameters as a list, such as [value].")
    values = list(parameters)
    marks = [token for token in statement.tokens if token.kind == "mark"]
    marks = [mark for mark in marks if mark.text in ("?", "%s")]
    # PostgreSQL has operators with a `?`, so any `%s` settles it.
    if len(marks) != len(values) or not marks or any(mark.text == own for mark in marks):
        return Bound(statement.text, values)
    starts = [0, *(mark.start + len(mark.text) for mark in marks)]
    ends = [*(mark.start for mark in marks), len(statement.text)]
    pieces = [statement.text[start:end] for start, end in zip(starts, ends)]
    if own == "%s":
        pieces = [piece.replace("%", "%%") for piece in pieces]
    return Bound(own.join(pieces), values)
