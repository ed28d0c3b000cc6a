"""Who holds the lock that a MySQL or MariaDB connection waits for. It takes `PROCESS` to see."""

from __future__ import annotations

from typing import Any

from .base import describe_session

_TRANSACTIONS = """
    SELECT holder.trx_mysql_thread_id, p.user,
        timestampdiff(second, holder.trx_started, now()), holder.trx_query
    FROM information_schema.innodb_trx holder
    JOIN information_schema.processlist p ON p.id = holder.trx_mysql_thread_id
    WHERE {} ORDER BY holder.trx_started LIMIT 3"""
_IN_MARIADB = """holder.trx_id IN (
    SELECT blocking_trx_id FROM information_schema.innodb_lock_waits
    JOIN information_schema.innodb_trx ON trx_id = requesting_trx_id
    WHERE trx_mysql_thread_id = %s)"""
_IN_MYSQL = """holder.trx_id IN (
    SELECT blocking_engine_transaction_id FROM performance_schema.data_lock_waits
    JOIN performance_schema.threads ON thread_id = requesting_thread_id
    WHERE processlist_id = %s)"""
_ANY_OTHER = "holder.trx_mysql_thread_id <> %s"


def blocker(cursor: Any, waiter: int, is_mariadb: bool) -> str | None:
    cursor.execute("SELECT state FROM information_schema.processlist WHERE id = %s", [waiter])
    state = "".join(found or "" for (found,) in cursor.fetchall())
    if state.startswith("Waiting for ") and state.endswith(" lock"):
        # Without a plugin, MariaDB does not say who holds one on a whole table.
        lock = state.replace("Waiting for", "a")
        others = _holders(cursor, _ANY_OTHER, waiter)
        return f"{lock}. The oldest open transactions: {others}" if others else lock
    holders = _holders(cursor, _IN_MARIADB if is_mariadb else _IN_MYSQL, waiter)
    return f"a lock held by {holders}" if holders else None


def _holders(cursor: Any, condition: str, waiter: int) -> str:
    cursor.execute(_TRANSACTIONS.format(condition), [waiter])
    return "; and ".join(
        describe_session(
            f"connection {number} ({user})", None if query else "idle in transaction", age, query
        )
        for number, user, age, query in cursor.fetchall()
    )
