"""A pandas frame as text. pandas alone would wrap it, or drop columns, to fit the terminal."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

_COLUMNS = 30
# A table longer than this, with more columns than that, is mostly padding.
_FOLD_CHARACTERS = 2500
_FOLD_COLUMNS = 12
# Without padding it shows columns until it is this long, and at least as many as above.
_UNPADDED_CHARACTERS = 2200
# Up to this many rows, each value is easier to find beside the name of its column.
_TRANSPOSED_ROWS = 12
_FIRST_ROWS, _LAST_ROWS = 3, 2


class FrameText(NamedTuple):
    text: str
    is_folded: bool


def text(frame: Any) -> FrameText:
    columns = _option("max_columns")
    is_default = columns == 0
    table = _table(frame, _COLUMNS if is_default else columns)
    if is_default and len(table) > _FOLD_CHARACTERS and frame.shape[1] > _FOLD_COLUMNS:
        return FrameText(_unpadded(frame), is_folded=True)
    return FrameText(table, is_folded=False)


def with_every_column(frame: Any) -> str:
    return _table(frame, None)


def _option(name: str) -> Any:
    return sys.modules["pandas"].get_option(f"display.{name}")


def _table(frame: Any, columns: int | None) -> str:
    table = frame.to_string(
        max_rows=_option("max_rows"),
        min_rows=_option("min_rows"),
        max_cols=columns,
        max_colwidth=_option("max_colwidth"),
        show_dimensions="truncate",
    )
    return "\n".join(line.rstrip() for line in table.split("\n") if line.strip())


def _unpadded(frame: Any) -> str:
    height, width = frame.shape
    is_long = height > max(_option("max_rows") or height, _FIRST_ROWS + _LAST_ROWS)
    rows = [*range(_FIRST_ROWS), *range(-_LAST_ROWS, 0)] if is_long else slice(None)
    part = frame.iloc[rows]
    columns = [[str(part.index.name or "index"), *map(str, part.index)]]
    length = 0
    for n, name in enumerate(part.columns):
        if n >= _FOLD_COLUMNS and length > _UNPADDED_CHARACTERS:
            break
        columns.append([str(name), *_values(part.iloc[:, [n]])])
        length += len(" | ".join(columns[-1])) + (len(" | ...") if is_long else 0)
    if is_long:
        for column in columns:
            column.insert(1 + _FIRST_ROWS, "...")
    if len(part) <= _TRANSPOSED_ROWS:
        lines = [f"{name}: {' | '.join(values)}" for name, *values in columns]
    else:
        lines = [" | ".join(row) for row in zip(*columns)]
    missing = width + 1 - len(columns)
    left_out = f", the last {missing} left out" if missing else ""
    return "\n".join([*lines, f"[{height} rows x {width} columns{left_out}]"])


def _values(column: Any) -> list[str]:
    if column.empty:
        return []
    table = column.to_string(index=False, header=False, max_colwidth=_option("max_colwidth"))
    return [line.strip() for line in table.split("\n")]
