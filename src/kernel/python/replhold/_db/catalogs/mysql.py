"""MySQL's and MariaDB's tables: those of the current database, or with none, of all."""

from __future__ import annotations

import itertools

from ..wording import count
from . import Ask, Column, Key, Table, as_written

_SYSTEM = "('information_schema', 'mysql', 'performance_schema', 'sys')"
_TABLES = """
    SELECT table_schema, table_name, table_type LIKE '%VIEW', table_rows, table_comment
    FROM information_schema.tables WHERE {} ORDER BY 1, 2"""
_COLUMNS = """
    SELECT table_schema, table_name, column_name, column_type, is_nullable = 'NO',
        nullif(column_default, 'NULL'), column_comment,
        CASE WHEN extra LIKE '%auto_increment%' THEN 'auto'
            WHEN extra LIKE '% GENERATED%' THEN 'generated' END
    FROM information_schema.columns WHERE {} ORDER BY ordinal_position"""
_INDEXES = """
    SELECT table_schema, table_name, index_name, non_unique, coalesce(column_name, 'expression')
    FROM information_schema.statistics WHERE {} ORDER BY 1, 2, 3, seq_in_index"""
_FOREIGN_KEYS = """
    SELECT table_schema, table_name, constraint_name, referenced_table_schema,
        referenced_table_name, column_name, referenced_column_name
    FROM information_schema.key_column_usage WHERE {} AND referenced_table_name IS NOT NULL
    ORDER BY 1, 2, 3, ordinal_position"""
_CASCADES = """
    SELECT table_schema, table_name, constraint_name FROM (
        SELECT constraint_schema AS table_schema, table_name, constraint_name, delete_rule
        FROM information_schema.referential_constraints) rules
    WHERE {} AND delete_rule = 'CASCADE'"""
_TRIGGERS = """
    SELECT * FROM (SELECT trigger_schema AS table_schema, event_object_table, trigger_name
        FROM information_schema.triggers) triggers WHERE {} ORDER BY 3"""
_OTHER_DATABASES = f"""
    SELECT count(*) FROM information_schema.schemata
    WHERE schema_name <> database() AND schema_name NOT IN {_SYSTEM}"""


def other_databases(ask: Ask) -> str:
    ((number,),) = ask(_OTHER_DATABASES)
    return f"{count(number, 'other database')} not shown" if number else ""


def tables(ask: Ask) -> list[Table]:
    ((current,),) = ask("SELECT database()")
    ours = "table_schema = database()" if current else f"table_schema NOT IN {_SYSTEM}"

    def name(schema: str, table: str) -> str:
        return _written(table) if schema == current else f"{_written(schema)}.{_written(table)}"

    found = {
        (schema, table): Table(
            name(schema, table), bool(is_view), rows, None if is_view else remark
        )
        for schema, table, is_view, rows, remark in ask(_TABLES.format(ours))
    }
    # A table may be created between two of these queries.
    unlisted = Table("", False, None)
    for row in ask(_COLUMNS.format(ours)):
        found.get(row[:2], unlisted).columns.append(Column(_written(row[2]), *row[3:]))
    for index, rows in itertools.groupby(ask(_INDEXES.format(ours)), lambda row: row[:4]):
        kind = "pk" if index[2] == "PRIMARY" else "index" if int(index[3]) else "unique"
        found.get(index[:2], unlisted).keys.append(Key(kind, [_written(row[4]) for row in rows]))
    cascading = set(ask(_CASCADES.format(ours)))
    for key, rows in itertools.groupby(ask(_FOREIGN_KEYS.format(ours)), lambda row: row[:5]):
        columns, its_columns = zip(*((_written(row[5]), _written(row[6])) for row in rows))
        foreign = Key("fk", list(columns), name(*key[3:]), its_columns, key[:3] in cascading)
        found.get(key[:2], unlisted).keys.append(foreign)
    for row in ask(_TRIGGERS.format(ours)):
        found.get(row[:2], unlisted).triggers.append(row[2])
    return list(found.values())


def _written(name: str) -> str:
    return as_written(name, "`")
