"""The shop on one engine, with a kernel that has it open as `db`, and as the driver's `bare`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from harness.client import Client, Reply, require
from harness.place import ENVS, Place
from harness.servers import server

from . import shop

ENGINES = {"postgres": "PostgreSQL", "mariadb": "MariaDB", "sqlite": "SQLite", "duckdb": "DuckDB"}
PYTHON = str(ENVS / "3.13-full/bin/python")


@dataclass
class Subject:
    engine: str
    place: Place
    client: Client

    def cell(self, code: str, session_id: str = "python") -> Reply:
        reply = self.client.call(
            "kernel_exec", code=code, session_id=session_id, python=PYTHON, timeout_ms=110_000
        )
        require(reply.status == "idle" and "error" not in reply.fields, reply.text)
        return reply

    def value(self, code: str) -> Any:
        return ast.literal_eval(self.cell(code).body)


@contextmanager
def subject(engine: str) -> Iterator[Subject]:
    has_server = engine in ("postgres", "mariadb")
    with server(engine if has_server else "") as arguments, Place() as place:
        path = place.work / "shop.db"
        if engine == "postgres":
            url = f"postgresql://postgres@/postgres?host={arguments.split()[1]}"
            bare = f"psycopg.connect({url!r}, autocommit=True)"
        elif engine == "mariadb":
            socket = arguments.partition("=")[2]
            url = f"mariadb:///shop?socket={socket}"
            bare = f"pymysql.connect(unix_socket={socket!r}, autocommit=True)"
        else:
            url = f"{engine}:///{path}"
            module = "sqlite3" if engine == "sqlite" else "duckdb"
            options = ", isolation_level=None" if engine == "sqlite" else ""
            bare = f"{module}.connect({str(path)!r}{options})"
        (place.state / "config.toml").write_text(f"[database.shop]\nurl = '{url}'\n")
        (duckdb,) = ENVS.glob("duckdb-cli/lib/*/site-packages/*/duckdb")
        place.env["PATH"] += f":{duckdb.parent}"

        made = Subject(engine, place, place.serve())
        made.cell(f"import replhold, {bare.partition('.')[0]}\nbare = {bare}")
        first = ["create database shop", "use shop"] if engine == "mariadb" else []
        for statement in [*first, *shop.statements(engine)]:
            made.cell(f"bare.cursor().execute({statement!r});")
        made.cell("db = replhold.db('shop')")
        yield made
