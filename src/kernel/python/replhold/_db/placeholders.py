"""Lets `?` and `%s` stand for a parameter on every engine. Quoting stays the driver's job."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .._kernel.libraries import is_instance, library_of
from .errors import DatabaseError
from .statements import Statement
from .wording import count


class Bound(NamedTuple):
    """What a driver is given."""

    text: str
    #: Empty if there are none, and a `%` in the text is then just that.
    parameters: list[Any] | dict[str, Any]


class Style(NamedTuple):
    """What a driver takes."""

    placeholder: str
    #: Otherwise a dict is sent as JSON.
    takes_dicts: bool = False


def bind(statement: Statement, parameters: object, style: Style) -> Bound:
    if isinstance(parameters, Mapping):
        return Bound(statement.text, {key: _plain(it, style) for key, it in parameters.items()})
    if parameters is None:
        parameters = ()
    if isinstance(parameters, (str, bytes, set)) or not isinstance(parameters, Iterable):
        raise DatabaseError("Nothing was run: give the parameters as a list, such as [value].")
    values = [_plain(value, style) for value in parameters]
    marks = [token for token in statement.tokens if token.kind == "mark"]
    # PostgreSQL has operators with a `?`, so any `%s` settles it.
    mark = "%s" if any(token.text == "%s" for token in marks) else "?"
    places = [token.start for token in marks if token.text == mark]
    if not values or not places:
        return Bound(statement.text, values)
    if len(places) != len(values):
        advice = " Beside an operator with a ?, write %s for each." if mark == "?" else ""
        raise DatabaseError(
            f"Nothing was run: it has {count(len(places), mark)}, and "
            f"{count(len(values), 'parameter')}.{advice if style.placeholder == '%s' else ''}"
        )
    starts, ends = [0, *(place + len(mark) for place in places)], [*places, len(statement.text)]
    # Those who write `%s` may know to double a `%`, and may not.
    percent = re.compile("%%?" if mark == "%s" else "%")
    escaped = "%%" if style.placeholder == "%s" else "%"
    pieces = (percent.sub(escaped, statement.text[start:end]) for start, end in zip(starts, ends))
    return Bound(style.placeholder.join(pieces), values)


def _plain(value: Any, style: Style) -> object:
    """A driver would store a frame's integer as bytes, and its missing value as text."""
    if library_of(value) in ("numpy", "pandas"):
        value = _from_frame(value)
    if isinstance(value, float) and math.isnan(value):
        raise DatabaseError(
            "Nothing was run: a parameter is NaN, which in a frame stands for a missing value. "
            "Pass None for NULL, or the string 'NaN'."
        )
    if type(value) in (list, tuple):
        return type(value)(_plain(item, style) for item in value)
    return json.dumps(value) if isinstance(value, dict) and not style.takes_dicts else value


def _from_frame(value: Any) -> object:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if is_instance(value, "numpy", "datetime64") or is_instance(value, "numpy", "timedelta64"):
        # In nanoseconds it would become an integer.
        return value.astype(f"{type(value).__name__}[us]").item()
    for method in ("tolist", "to_pydatetime", "to_pytimedelta"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value
