"""What a statement gives back. It is plain data, so checkpoints keep it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, overload

from . import preview
from .libraries import require
from .wording import count

Row = tuple[Any, ...]


class Result:
    """A query's rows. It shows as a preview."""

    def __init__(
        self, columns: list[str], rows: list[Row], cut: bool = False, is_report: bool = False
    ) -> None:
        self.columns = columns
        self.rows = rows
        """Tuples of the driver's own values."""
        self.cut = cut
        """Whether the query had more rows than `max_rows`."""
        self._is_report = is_report

    def df(self) -> Any:
        """A pandas frame. Decimals become floats, as in `pandas.read_sql`."""
        pandas = require("pandas")
        frame = pandas.DataFrame.from_records(self.rows, columns=self.columns, coerce_float=True)
        # Beside a NULL, integers would become floats, and large ones would lose digits.
        for index, kind in enumerate(frame.dtypes):
            values = (row[index] for row in self.rows)
            if kind == "float64" and all(type(value) in (int, type(None)) for value in values):
                frame.isetitem(index, pandas.array([row[index] for row in self.rows]))
        return frame

    def pl(self) -> Any:
        """A polars frame."""
        frame = require("polars").DataFrame
        return frame(
            self.rows,
            schema=_distinct(self.columns),
            orient="row",
            infer_schema_length=None,
            strict=False,
        )

    def show(self, rows: int | None = None) -> None:
        """Prints this many rows, or all, with every value whole."""
        print("\n".join(preview.lines(self.columns, self.rows[:rows])))

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Result: ...
    def __getitem__(self, index: int | slice) -> Row | Result:
        if isinstance(index, slice):
            return Result(self.columns, self.rows[index])
        return self.rows[index]

    def __repr__(self) -> str:
        if not self.columns:
            return "Done"
        heading = count(len(self.rows), "row") + (", cut at max_rows" if self.cut else "")
        return preview.text(heading, self.columns, self.rows, self._is_report)


class Written:
    """What a write, a commit or a rollback has done."""

    def __init__(self, summary: str, count: int | None, returned: Result | None = None) -> None:
        self.count = count
        """The rows affected, or None for a statement that has no such count."""
        self.returned = returned
        """The rows of a `RETURNING` clause."""
        self._summary = summary

    def __repr__(self) -> str:
        if self.returned is None:
            return self._summary
        return preview.text(self._summary, self.returned.columns, self.returned.rows)


def _distinct(names: list[str]) -> list[str]:
    """A join may repeat a name, which polars does not allow."""
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_"
        distinct.append(name)
    return distinct
