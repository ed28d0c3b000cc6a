"""PostgreSQL's tables. A partitioned one stands for its partitions."""

from __future__ import annotations

from . import Ask, Column, Key, Table

_OURS = """
    SELECT c.* FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
        AND (n.nspname !~ '^pg_|^information_schema$' OR n.oid = pg_my_temp_schema())"""
# `reltuples` is as old as the last ANALYZE, and the statistics' count as their last reset.
_ESTIMATE = "coalesce(nullif(pg_stat_get_live_tuples({0}.oid), 0), nullif({0}.reltuples, -1))"
_TABLES = f"""
    SELECT c.oid, c.oid::regclass::text, c.relkind IN ('v', 'm'),
        CASE WHEN c.relkind = 'p' THEN (
            SELECT sum({_ESTIMATE.format("leaf")}) FROM pg_partition_tree(c.oid) tree
            JOIN pg_class leaf ON leaf.oid = tree.relid WHERE tree.isleaf)
        WHEN c.relkind IN ('r', 'm') THEN {_ESTIMATE.format("c")} END::bigint,
        obj_description(c.oid, 'pg_class')
    FROM ({_OURS}) c ORDER BY NOT pg_table_is_visible(c.oid), 2"""
_COLUMNS = f"""
    SELECT a.attrelid, quote_ident(a.attname),
        format_type(a.atttypid, a.atttypmod) || coalesce((
            SELECT '(' || string_agg(quote_literal(enumlabel), ',' ORDER BY enumsortorder) || ')'
            FROM pg_enum WHERE enumtypid = a.atttypid), ''),
        a.attnotnull, pg_get_expr(d.adbin, d.adrelid), col_description(a.attrelid, a.attnum),
        CASE WHEN a.attgenerated <> '' THEN 'generated' WHEN a.attidentity <> '' THEN 'auto' END
    FROM ({_OURS}) c JOIN pg_attribute a ON a.attrelid = c.oid
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attrelid, a.attnum"""
_INDEXES = f"""
    SELECT i.indrelid,
        CASE WHEN i.indpred IS NULL THEN '' ELSE 'partial ' END ||
        CASE WHEN i.indisprimary THEN 'pk' WHEN i.indisunique THEN 'unique' ELSE 'index' END,
        ARRAY(SELECT pg_get_indexdef(i.indexrelid, n, true)
            FROM generate_series(1, i.indnkeyatts) n)
    FROM ({_OURS}) c JOIN pg_index i ON i.indrelid = c.oid ORDER BY i.indexrelid"""
_NAMES = """ARRAY(
    SELECT quote_ident(attname) FROM unnest({1}) WITH ORDINALITY AS key(number, place)
    JOIN pg_attribute ON (attrelid, attnum) = ({0}, number) ORDER BY place)"""
_FOREIGN_KEYS = f"""
    SELECT k.conrelid, {_NAMES.format("k.conrelid", "k.conkey")},
        k.confrelid::regclass::text, {_NAMES.format("k.confrelid", "k.confkey")},
        k.confdeltype = 'c'
    FROM ({_OURS}) c JOIN pg_constraint k ON k.conrelid = c.oid
    WHERE k.contype = 'f' AND k.conparentid = 0 ORDER BY k.oid"""
_TRIGGERS = "SELECT tgrelid, tgname FROM pg_trigger WHERE NOT tgisinternal ORDER BY 2"


def tables(ask: Ask) -> list[Table]:
    found = {oid: Table(*facts) for oid, *facts in ask(_TABLES)}
    # A table may be created between two of these queries.
    unlisted = Table("", False, None)
    for oid, *facts in ask(_COLUMNS):
        found.get(oid, unlisted).columns.append(Column(*facts))
    for oid, kind, columns in ask(_INDEXES):
        found.get(oid, unlisted).keys.append(Key(kind, columns))
    for oid, columns, table, its_columns, cascades in ask(_FOREIGN_KEYS):
        key = Key("fk", columns, table, tuple(its_columns), cascades)
        found.get(oid, unlisted).keys.append(key)
    for oid, name in ask(_TRIGGERS):
        found.get(oid, unlisted).triggers.append(name)
    return list(found.values())
