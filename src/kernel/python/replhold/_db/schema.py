"""A map of a database, with as much about each table as a short reply has room for."""

from __future__ import annotations

import fnmatch
import itertools
import os
import re
from collections import Counter
from collections.abc import Container

from .catalogs import Column, Key, Table
from .errors import DatabaseError
from .wording import count

# In characters: for all the tables with their columns' types, and for any map.
_TYPED_OVERVIEW = 2900
_LONGEST = 8000
_DETAILED_TABLES = 3
_REMARK_CHARS = 100
_ADVICE = "; db.schema(pattern) gives "
_SHORT_TYPES = {
    "boolean": "bool",
    "character": "char",
    "character varying": "varchar",
    "double precision": "double",
    "integer": "int",
    "time with time zone": "timetz",
    "time without time zone": "time",
    "timestamp with time zone": "timestamptz",
    "timestamp without time zone": "timestamp",
}


class Schema:
    """It shows as the map."""

    def __init__(self, text: str, tables: dict[str, dict[str, str]]) -> None:
        self.tables = tables
        """For each table, its columns and their types. It has them all, whatever the map shows."""
        self._text = text

    def __repr__(self) -> str:
        return self._text


def describe(title: str, tables: list[Table], pattern: str | None, remark: str) -> Schema:
    heading = f"{title}, {count(len(tables), 'table')}"
    if remark:
        heading += f" ({remark})"
    if pattern:
        tables, how = _matching(tables, pattern)
        heading += f"; {len(tables)} {how}"
    text = "\n".join(map(_printable, _fitting(heading, tables, is_asked_for=bool(pattern))))
    columns = {table.name: {it.name: it.type for it in table.columns} for table in tables}
    return Schema(text, columns)


def _matching(tables: list[Table], pattern: object) -> tuple[list[Table], str]:
    """By the whole of a name, or else by a part of it, or else by a column's name."""
    if not isinstance(pattern, str):
        raise DatabaseError('pattern is a string, such as "order*", or "orders, customers".')
    globs = pattern.lower().replace("%", "*").replace('"', "").replace("`", "").split(",")
    globs = [glob.strip() for glob in globs if glob.strip()]
    parts = [glob if "*" in glob else f"*{glob}*" for glob in globs]

    def matches(name: str, patterns: list[str]) -> bool:
        name = name.lower().replace('"', "").replace("`", "")
        forms = (name, name.rpartition(".")[2])
        return any(fnmatch.fnmatchcase(form, it) for form in forms for it in patterns)

    whole = [table for table in tables if matches(table.name, globs)]
    if all(any(matches(table.name, [glob]) for table in whole) for glob in globs):
        return whole, "matching"
    if partly := [table for table in tables if matches(table.name, parts)]:
        return partly, "matching"
    by_column = [it for it in tables if any(matches(column.name, parts) for column in it.columns)]
    return by_column, "with such a column" if by_column else "matching"


def _fitting(heading: str, tables: list[Table], is_asked_for: bool) -> list[str]:
    if is_asked_for and len(tables) <= _DETAILED_TABLES:
        return [heading, *map(_in_detail, tables)]
    room = _LONGEST if is_asked_for else _TYPED_OVERVIEW
    types = Counter(_short_type(column.type) for table in tables for column in table.columns)
    commonest = max(types, key=lambda name: len(name) * types[name], default="")
    for unsaid, remark, most in [
        ((), "", room),
        ([commonest], f"; unmarked columns are {commonest}", room if "" not in types else 0),
        (types, _ADVICE + "types", _LONGEST),
    ]:
        lines = [heading + remark, *(_in_a_line(table, unsaid) for table in tables)]
        if _length(lines) <= most:
            return lines
    heading, names = heading + _ADVICE + "columns", map(_name_and_size, tables)
    for listing in (" ".join(names), _folded(tables)):
        if len(listing) <= _LONGEST:
            return [heading, listing]
    largest = sorted(tables, key=lambda table: -(table.rows or 0))
    listing = " ".join(map(_name_and_size, largest))[:_LONGEST].rpartition(" ")[0]
    return [heading, f"The largest (.tables has all): {listing}"]


def _length(lines: list[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _name_and_size(table: Table) -> str:
    size = "view" if table.is_view else "" if table.rows is None else f"~{table.rows}"
    return f"{table.name}({size})" if size else table.name


def _folded(tables: list[Table]) -> str:
    """Names alone. Those that start alike are written as a shell would: `order_{item,note}`."""
    listed = []
    names = [table.name for table in tables]
    for _, alike in itertools.groupby(names, lambda name: re.split(r"[._\d]", name)[0]):
        group = list(alike)
        start = os.path.commonprefix(group)
        ends = ",".join(name[len(start) :] for name in group)
        listed.append(f"{start}{{{ends}}}" if len(group) > 1 else start)
    return " ".join(listed)


def _in_a_line(table: Table, unsaid_types: Container[str]) -> str:
    keys = [key for key in table.keys if key.kind in ("pk", "fk")]
    parts = []
    for column in table.columns:
        own = [key for key in keys if key.columns == [column.name]]
        # A foreign key has the type of the column that it refers to.
        is_foreign = any(key.kind == "fk" for key in own)
        kind = _short_type(column.type)
        words = [column.name, "" if is_foreign or kind in unsaid_types else kind, *map(_mark, own)]
        parts.append(" ".join(filter(None, words)))
    parts += [_whole_key(key) for key in keys if len(key.columns) > 1]
    return f"{_name_and_size(table)}: {', '.join(parts)}"


def _in_detail(table: Table) -> str:
    lines = [_name_and_size(table) + _remark(table.comment)]
    names = {column.name for column in table.columns}
    for column in table.columns:
        marks = [_mark(key) for key in table.keys if key.columns == [column.name]]
        lines.append(f"  {' '.join(_facts(column, marks))}{_remark(column.comment)}")
    others = [key for key in table.keys if len(key.columns) > 1 or key.columns[0] not in names]
    lines += [f"  {_whole_key(key)}" for key in others]
    if table.triggers:
        lines.append(f"  triggers: {', '.join(table.triggers)}")
    return "\n".join(lines)


def _facts(column: Column, marks: list[str]) -> list[str]:
    facts = [column.name, column.type, *marks]
    if column.is_required and "pk" not in marks:
        facts.append("not null")
    if column.source:
        facts += [column.source, _cut(column.default or "")]
    elif column.default is not None:
        facts += ["default", _cut(column.default) or "''"]
    return list(filter(None, facts))


def _mark(key: Key) -> str:
    if key.kind != "fk":
        return key.kind
    target = ".".join([str(key.table), *key.table_columns])
    if len(key.table_columns) > 1:
        target = f"{key.table}({','.join(key.table_columns)})"
    return f"->{target} cascade" if key.cascades else f"->{target}"


def _whole_key(key: Key) -> str:
    columns = f"({','.join(key.columns)})"
    return columns + _mark(key) if key.kind == "fk" else key.kind + columns


def _short_type(text: str) -> str:
    """Without its length, its members or its fields."""
    bare = re.sub(r"\(.*\)", "", text.lower(), flags=re.DOTALL)
    element, bracket, rest = bare.partition("[")
    return _SHORT_TYPES.get(element, element) + bracket + rest


def _remark(comment: str | None) -> str:
    return f" -- {_cut(comment)}" if comment else ""


def _cut(text: str) -> str:
    text = " ".join(str(text).split())
    return text if len(text) <= _REMARK_CHARS else text[:_REMARK_CHARS] + "…"


def _printable(text: str) -> str:
    """A name may hold an escape, which the terminal would act on."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
