"""Rows as text: no padding and no borders, and never a value that could be taken for another."""

from __future__ import annotations

import datetime
import decimal
import json
from collections.abc import Iterator, Sequence

# A result of up to this many characters is shown whole, since a second call would cost more.
_WHOLE = 1400
_WHOLE_REPORT = 6000
# Of a longer one: at most so many rows, characters, and characters of one value.
_ROWS = 10
_PART = 700
_VALUE, _NARROWEST_VALUE = 60, 12

Rows = Sequence[Sequence[object]]


def text(heading: str, columns: list[str], rows: Rows, is_report: bool = False) -> str:
    room = _WHOLE_REPORT if is_report else _WHOLE
    whole = _within(lines(columns, rows, room + 1, is_report), room)
    if len(whole) == 1 + len(rows):
        return "\n".join([heading, *whole])
    # A lone value has the room of a whole row.
    width = max(_PART // max(len(columns) * min(len(rows), _ROWS), 1), _VALUE)
    width = max(min(width, _WHOLE // max(len(columns), 1)), _NARROWEST_VALUE)
    names, *body = lines(columns, rows[:_ROWS], width)
    body = _within(iter(body), room if is_report else _PART) or body[:1]
    part = f"; the first {len(body)}" if len(body) < len(rows) else ""
    return "\n".join([f"{heading}{part} (.show() prints all)", names, *body])


def lines(
    columns: list[str], rows: Rows, width: int | None = None, is_report: bool = False
) -> Iterator[str]:
    yield "|".join(_string(name, None) for name in columns)
    for row in rows:
        if is_report:
            yield "|".join(_in_report(value, width) for value in row)
        else:
            yield "|".join(_value(value, width) for value in row)


def _within(all_lines: Iterator[str], room: int) -> list[str]:
    taken = []
    for line in all_lines:
        room -= len(line) + 1
        if room < 0:
            break
        taken.append(line)
    return taken


def _in_report(value: object, width: int | None) -> str:
    """A plan or a table's definition is read best with its own lines and indents."""
    if isinstance(value, str) and value.replace("\n", "").isprintable():
        return value
    return _value(value, width)


def _value(value: object, width: int | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (int, float)):
        return repr(value)
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, datetime.timedelta) and value.days < 0:
        return f"-{-value}"
    if isinstance(value, (bytes, bytearray, memoryview)):
        return _string("\\x" + value[:width].hex(), width)
    if isinstance(value, (dict, list, tuple)):
        try:
            value = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
        except TypeError:
            pass  # A DuckDB map, with keys that JSON does not have.
    return _string(str(value), width)


def _string(value: str, width: int | None) -> str:
    shown, end = value[:width], "…" if width is not None and len(value) > width else ""
    whole = shown + end
    is_plain = whole.isprintable() and whole == whole.strip() and "|" not in whole
    if is_plain and whole not in ("", "NULL") and not whole.startswith(("'", '"')):
        return whole
    return repr(shown) + end
