"""`replhold.db`: reads that cannot write, and writes that wait for a commit.

    database ─▶ statements    is it one statement, and of which kind?
        │  ───▶ writing       the steps of a write, a commit and a rollback
        ▼
      link ───▶ guard         Ctrl-C, the statement's timeout, and who holds a lock
        │  ───▶ held          the writes that wait, and their timeout
        ▼
    connector ▶ address       where to connect; the only holder of a password
        ▼
     engines/, catalogs/      each engine's driver, and its account of its tables

`result` and `schema` are what comes back.
"""

from .database import Database, db
from .errors import DatabaseError
from .result import Result, Written
from .schema import Schema

__all__ = ["Database", "DatabaseError", "Result", "Schema", "Written", "db"]
