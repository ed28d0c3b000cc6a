"""Each engine's account of its tables. Names are as they must be written in a query."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable
from typing import Any, NamedTuple

Ask = Callable[..., list[tuple[Any, ...]]]


class Column(NamedTuple):
    name: str
    type: str
    is_required: bool
    default: str | None
    comment: str | None
    #: `generated` or `auto`, if the engine gives it its values.
    source: str | None = None


class Key(NamedTuple):
    #: `pk`, `fk`, `unique` or `index`. The last two may have `partial` before them.
    kind: str
    columns: list[str]
    #: What a foreign key refers to. Without columns, that is the table's primary key.
    table: str | None = None
    table_columns: tuple[str, ...] = ()
    #: Deleting the row that it refers to deletes this one.
    cascades: bool = False


@dataclasses.dataclass
class Table:
    name: str
    is_view: bool
    #: An estimate, if the engine has one.
    rows: int | None
    comment: str | None = None
    columns: list[Column] = dataclasses.field(default_factory=list)
    keys: list[Key] = dataclasses.field(default_factory=list)
    triggers: list[str] = dataclasses.field(default_factory=list)


def quote(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, 2 * mark) + mark


def as_written(name: str, mark: str = '"') -> str:
    return name if re.fullmatch(r"[^\W\d]\w*", name) else quote(name, mark)
