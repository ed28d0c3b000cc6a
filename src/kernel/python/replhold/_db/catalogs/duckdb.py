"""DuckDB's tables, also those of attached databases."""

from __future__ import annotations

from . import Ask, Column, Key, Table, as_written

_PLACE = "database_name, schema_name"
_TABLES = f"""
    SELECT {_PLACE}, table_name, false, estimated_size, comment FROM duckdb_tables()
    WHERE NOT internal
    UNION ALL SELECT {_PLACE}, view_name, true, NULL, comment FROM duckdb_views()
    WHERE NOT internal ORDER BY 1, 2, 3"""
_COLUMNS = f"""
    SELECT {_PLACE}, table_name, column_name, data_type, NOT is_nullable, column_default, comment
    FROM duckdb_columns() WHERE NOT internal ORDER BY column_index"""
_CONSTRAINTS = f"""
    SELECT {_PLACE}, table_name, constraint_type, constraint_column_names, referenced_table,
        referenced_column_names
    FROM duckdb_constraints() ORDER BY constraint_index"""
_INDEXES = f"SELECT {_PLACE}, table_name, is_unique, expressions::text FROM duckdb_indexes()"
_KINDS = {"PRIMARY KEY": "pk", "FOREIGN KEY": "fk", "UNIQUE": "unique"}


def tables(ask: Ask) -> list[Table]:
    ((current_database, current_schema),) = ask("SELECT current_database(), current_schema()")

    def name(database: str, schema: str, table: str) -> str:
        parts = [database, schema, table]
        if database in (current_database, "temp"):
            parts = [table] if schema == current_schema or database == "temp" else [schema, table]
        return ".".join(map(as_written, parts))

    found = {row[:3]: Table(name(*row[:3]), *row[3:]) for row in ask(_TABLES)}
    unlisted = Table("", False, None)
    for row in ask(_COLUMNS):
        found.get(row[:3], unlisted).columns.append(Column(as_written(row[3]), *row[4:]))
    for database, schema, table, kind, columns, its_table, its_columns in ask(_CONSTRAINTS):
        if kind in _KINDS:
            its_name = its_table and name(database, schema, its_table)
            own, its = map(as_written, columns), map(as_written, its_columns or ())
            key = Key(_KINDS[kind], list(own), its_name, tuple(its))
            found.get((database, schema, table), unlisted).keys.append(key)
    for row in ask(_INDEXES):
        key = Key("unique" if row[3] else "index", [row[4].strip("[]")])
        found.get(row[:3], unlisted).keys.append(key)
    return list(found.values())
