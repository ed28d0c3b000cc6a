"""Drivers and frame libraries, which are the user's to install."""

from __future__ import annotations

import importlib
from typing import Any

from .._kernel.errors import describe
from .errors import DatabaseError

# psycopg alone needs the system's libpq, and MySQL 8's logins need RSA.
_PACKAGES = {"psycopg": '"psycopg[binary]"', "pymysql": '"PyMySQL[rsa]"'}


def require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        cause = "is not installed" if error.name == module else f"fails ({describe(error)})"
        line = f"%pip install {_PACKAGES.get(module, module)}"
        raise DatabaseError(f"{module} {cause}. Run this in a cell: {line}") from None
