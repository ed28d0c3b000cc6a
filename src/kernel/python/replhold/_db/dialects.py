"""Which statements each engine reads with, can hold, or carries out at once.

Statements are listed by what is allowed, so one that we do not know is neither read nor held.
"""

from __future__ import annotations

import re
from typing import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CHANGES_ROWS = _words("insert update delete replace merge")
EXPLAINS = _words("explain describe desc")
CONTROLS = _words("begin start commit end rollback abort savepoint release xa")
#: On any engine. A typo must not be taken for a statement that needs `commit=True`.
VERBS = (
    CHANGES_ROWS
    | EXPLAINS
    | CONTROLS
    | _words(
        """alter analyse analyze attach backup binlog cache call change check checkpoint checksum
        clone close cluster comment connect copy create deallocate declare detach discard disconnect
        do drop execute export fetch flush force from get grant handler help import install kill
        listen load lock move notify optimize pivot pragma prepare purge reassign refresh reindex
        rename repair reset restart revoke security select set show shutdown signal stop summarize
        table truncate uninstall unlisten unlock unpivot use vacuum values with"""
    )
)


class Dialect(NamedTuple):
    title: str
    #: The first words of its queries.
    reads: frozenset[str]
    #: The first words of the other statements that a rollback takes back.
    holds: frozenset[str]
    #: Functions that act outside any transaction, and that a read-only one does not stop.
    acting: re.Pattern[str]
    #: `SELECT … INTO` makes a table or a file.
    selects_into: bool = False
    #: Those that only read, even with an argument.
    pragmas: frozenset[str] = frozenset()
    #: If any other pragma without an argument shows a setting: those that act instead.
    acting_pragmas: frozenset[str] | None = None


POSTGRES = Dialect(
    "PostgreSQL",
    reads=_words("select with values table show"),
    holds=CHANGES_ROWS
    | _words("alter analyze call cluster comment copy create do drop grant import lock notify")
    | _words("reassign refresh reindex reset revoke security set truncate"),
    acting=re.compile(
        r"""pg_(terminate_backend|cancel_backend|reload_conf|rotate_logfile|promote|switch_wal
          |(try_)?advisory_lock(_shared)?|stat_(statements_)?reset\w*|create_restore_point
          |(create|copy|drop)_\w*replication_slot|replication_slot_advance
          |replication_origin_(create|drop|advance)|logical_slot_get_\w+|logical_emit_message
          |wal_replay_(pause|resume)|backup_(start|stop)|(start|stop)_backup
          |file_(write|rename|unlink))
        |lo_export|setval|dblink(_exec|_open|_send_query)?""",
        re.VERBOSE,
    ),
    selects_into=True,
)

MYSQL = Dialect(
    "MySQL",
    reads=_words("select with values table show"),
    holds=CHANGES_ROWS | _words("do"),
    acting=re.compile("get_lock|setval|sys_exec|sys_eval"),
    selects_into=True,
)

SQLITE = Dialect(
    "SQLite",
    reads=_words("select with values"),
    holds=CHANGES_ROWS | _words("alter analyze create drop reindex"),
    acting=re.compile("load_extension|writefile"),
    pragmas=_words("table_info table_xinfo table_list index_list index_info index_xinfo")
    | _words("foreign_key_list foreign_key_check integrity_check quick_check"),
    acting_pragmas=_words("optimize wal_checkpoint incremental_vacuum shrink_memory"),
)

DUCKDB = Dialect(
    "DuckDB",
    reads=_words("select with values table from show summarize pivot unpivot"),
    holds=CHANGES_ROWS | _words("alter analyze comment copy create drop truncate"),
    acting=re.compile(
        r"""(force_)?checkpoint|setval|(en|dis)able_(logging|profiling)|truncate_duckdb_logs
        |dbgen|dsdgen|(postgres|mysql|odbc)_exec(ute)?|start_ui(_server)?
        |(create|destroy)_external_resource|ducklake_(expire|cleanup|delete|merge|rewrite)\w+""",
        re.VERBOSE,
    ),
    pragmas=_words("table_info storage_info database_list database_size show show_tables")
    | _words("show_tables_expanded show_databases functions collations version platform"),
)
