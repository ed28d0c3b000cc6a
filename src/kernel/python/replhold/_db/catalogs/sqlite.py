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
    SELECT name, type, "notnull", dflt_value, pk, CASE WHEN hidden THEN 'generated' END
    FROM pragma_table_xinfo(?, ?) WHERE hidden <> 1"""
_INDEXES = """
    SELECT list.name, list."unique", list.partial, coalesce(info.name, 'expression')
    FROM pragma_index_list(?1, ?2) list, pragma_index_info(list.name, ?2) info
    WHERE list.origin <> 'pk' ORDER BY list.name, info.seqno"""
_FOREIGN_KEYS = """
    SELECT id, "table", on_delete = 'CASCADE', "from", "to" FROM pragma_foreign_key_list(?, ?)
    ORDER BY id, seq"""
_TRIGGERS = "SELECT lower(tbl_name), name FROM {}.sqlite_master WHERE type = 'trigger' ORDER BY 2"


def tables(ask: Ask, errors: tuple[type[Exception], ...]) -> list[Table]:
    found = []
    for _, schema, _ in ask("PRAGMA database_list"):
        prefix = "" if schema in ("main", "temp") else as_written(schema) + "."
        ((pages,),) = ask(f"PRAGMA {quote(schema)}.page_count")
        ((page_bytes,),) = ask(f"PRAGMA {quote(schema)}.page_size")
        is_small = pages * page_bytes <= _COUNTED_BYTES
        triggers = ask(_TRIGGERS.format(quote(schema)))
        for name, is_view, is_virtual in ask(_TABLES.format(quote(schema))):
            table = Table(prefix + as_written(name), bool(is_view), None)
            table.triggers = [trigger for owner, trigger in triggers if owner == name.lower()]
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
    for column, kind, is_required, default, place, source in ask(_COLUMNS, name, schema):
        facts = (kind, bool(is_required), default, None, source)
        table.columns.append(Column(as_written(column), *facts))
        if place:
            key[place] = as_written(column)
    if key:
        table.keys.append(Key("pk", [key[place] for place in sorted(key)]))


def _add_keys(ask: Ask, table: Table, name: str, schema: str) -> None:
    indexes = itertools.groupby(ask(_INDEXES, name, schema), lambda row: row[:3])
    for (_, is_unique, is_partial), rows in indexes:
        kind = ("partial " if is_partial else "") + ("unique" if is_unique else "index")
        table.keys.append(Key(kind, [as_written(row[3]) for row in rows]))
    keys = itertools.groupby(ask(_FOREIGN_KEYS, name, schema), lambda row: row[:3])
    for (_, its_table, cascades), rows in keys:
        pairs = [row[3:] for row in rows]
        its_columns = tuple(as_written(its) for _, its in pairs if its)
        columns = [as_written(own) for own, _ in pairs]
        table.keys.append(Key("fk", columns, as_written(its_table), its_columns, bool(cascades)))


def _rows(ask: Ask, name: str, schema: str, is_small: bool) -> int | None:
    if is_small:
        return int(ask(f"SELECT count(*) FROM {quote(schema)}.{quote(name)}")[0][0])
    query = f"SELECT max(CAST(stat AS INTEGER)) FROM {quote(schema)}.sqlite_stat1 WHERE tbl = ?"
    estimate: int | None = ask(query, name)[0][0]
    return estimate
