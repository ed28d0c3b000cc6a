"""SQLite's tables, also those of attached files."""

from __future__ import annotations

import contextlib
import itertools

from . import Ask, Column, Key, Table, as_written, quote

# SQLite keeps no count, and counting reads every page. In a larger file we go by ANALYZE.
_COUNTED_BYTES = 500_000_000
_TABLES = """
    SELECT name, type = 'view', sql LIKE 'CREATE VIRTUAL %' FROM {}.sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name"""
_COLUMNS = """
    SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_xinfo(?, ?) WHERE hidden <> 1"""
_INDEXES = """
    SELECT list.name, list."unique" AND NOT list.partial, coalesce(info.name, 'expression')
    FROM pragma_index_list(?1, ?2) list, pragma_index_info(list.name, ?2) info
    WHERE list.origin <> 'pk' ORDER BY list.name, info.seqno"""
_FOREIGN_KEYS = (
    'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?, ?) ORDER BY id, seq'
)


def tables(ask: Ask, errors: tuple[type[Exception], ...]) -> list[Table]:
    found = []
    for _, schema, _ in ask("PRAGMA database_list"):
        prefix = "" if schema in ("main", "temp") else as_written(schema) + "."
        ((pages,),) = ask(f"PRAGMA {quote(schema)}.page_count")
        ((page_bytes,),) = ask(f"PRAGMA {quote(schema)}.page_size")
        is_small = pages * page_bytes <= _COUNTED_BYTES
        for name, is_view, is_virtual in ask(_TABLES.format(quote(schema))):
            table = Table(prefix + as_written(name), bool(is_view), None)
            found.append(table)
            # A view may have lost its table, and a virtual table its module.
            with contextlib.suppress(*errors):
                _add_columns(ask, table, name, schema)
                _add_keys(ask, table, name, schema)
                if not is_view and not is_virtual:
                    table.rows = _rows(ask, name, schema, is_small)
    return found


def _add_columns(ask: Ask, table: Table, name: str, schema: str) -> None:
    key = {}
    for column, kind, is_required, default, place in ask(_COLUMNS, name, schema):
        table.columns.append(Column(as_written(column), kind, bool(is_required), default, None))
        if place:
            key[place] = as_written(column)
    if key:
        table.keys.append(Key("pk", [key[place] for place in sorted(key)]))


def _add_keys(ask: Ask, table: Table, name: str, schema: str) -> None:
    for index, rows in itertools.groupby(ask(_INDEXES, name, schema), lambda row: row[:2]):
        columns = [as_written(row[2]) for row in rows]
        table.keys.append(Key("unique" if index[1] else "index", columns))
    for key, rows in itertools.groupby(ask(_FOREIGN_KEYS, name, schema), lambda row: row[:2]):
        pairs = [row[2:] for row in rows]
        its_columns = tuple(as_written(its) for _, its in pairs if its)
        columns = [as_written(own) for own, _ in pairs]
        table.keys.append(Key("fk", columns, as_written(key[1]), its_columns))


def _rows(ask: Ask, name: str, schema: str, is_small: bool) -> int | None:
    if is_small:
        return int(ask(f"SELECT count(*) FROM {quote(schema)}.{quote(name)}")[0][0])
    query = f"SELECT max(CAST(stat AS INTEGER)) FROM {quote(schema)}.sqlite_stat1 WHERE tbl = ?"
    estimate: int | None = ask(query, name)[0][0]
    return estimate
