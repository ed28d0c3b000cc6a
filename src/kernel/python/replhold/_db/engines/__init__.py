"""Each engine's driver, behind the interface in `base`."""

from __future__ import annotations

from typing import Any

from ..address import Address
from ..errors import DatabaseError
from .base import Engine, describe
from .duckdb import Duckdb
from .mysql import Mysql
from .postgres import Postgres
from .sqlite import Sqlite

__all__ = ["borrow", "connect", "describe"]

_BY_NAME: dict[str, type[Engine]] = {
    "postgres": Postgres,
    "mysql": Mysql,
    "sqlite": Sqlite,
    "duckdb": Duckdb,
}


def connect(address: Address, read_only: bool) -> Engine:
    return _BY_NAME[address.engine].connect(address, read_only)


def borrow(connection: Any) -> Engine:
    # SQLAlchemy's `raw_connection()` wraps the driver's. The wrapper must live, or its pool would
    # hand the connection to another.
    inner = getattr(connection, "driver_connection", connection)
    for kind in _BY_NAME.values():
        if kind.can_use(inner):
            engine = kind(inner)
            engine.lender = connection
            return engine
    given = f"{type(connection).__module__}.{type(connection).__name__}"
    raise DatabaseError(
        f"replhold.db cannot keep a {given} from writing. Give a name, a URL, a file, or a "
        "connection of psycopg 3, PyMySQL, sqlite3 or duckdb."
    )
