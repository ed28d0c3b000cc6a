"""A database of its own for each test, on each engine, with a kernel that has it open as `db`."""

import contextlib
import itertools
import shlex
import subprocess

import pytest
import servers
from host import PATIENCE, python

FILES = ["sqlite", "duckdb"]
SERVERS = ["postgres", "mariadb", "mysql"]
ALL = FILES + SERVERS
# Each takes minutes, unless it is cancelled.
ENDLESS = {
    "sqlite": "with n(i) as (select 1 union all select i + 1 from n) select max(i) from n",
    "duckdb": "select max(hash(i)) from range(1000000000000) n(i)",
    "postgres": "select pg_sleep(600)",
    "mariadb": "select sleep(600)",
    "mysql": "select sleep(600)",
}

_numbers = itertools.count()


class Servers(contextlib.ExitStack):
    """Each is started when a test first needs it."""

    def __init__(self):
        super().__init__()
        self._arguments = {}

    def arguments(self, engine):
        if engine not in self._arguments:
            self._arguments[engine] = shlex.split(self.enter_context(getattr(servers, engine)()))
        return self._arguments[engine]


class Database:
    """It has the table `t (n, word)`, with the rows 1, 2 and 3."""

    def __init__(self, engine, place, host, running):
        self.engine, self.host, self.name = engine, host, f"db{next(_numbers)}"
        if engine in FILES:
            self.path = place.work / "data.db"
            self.url = f"{engine}:///{self.path}"
            self.client = ["sqlite3", "-batch", str(self.path)]
        else:
            self._on_server(running.arguments(engine))
        self.run("import replhold", python=python("3.13", full=True))
        self.ask("create table t (n int primary key, word varchar(20))")
        self.ask("insert into t values (1, 'one'), (2, 'two'), (3, 'three')")
        self.run(f"db = replhold.db({self.url!r})")

    def _on_server(self, arguments):
        if self.engine == "postgres":
            self.place = f"/{self.name}?host={arguments[1]}"
            self.url = f"postgres://postgres@{self.place}"
            program, query = ["psql", "-XAt", *arguments], "-c"
        else:
            self.place = f"/{self.name}?socket={arguments[0].partition('=')[2]}"
            self.url = f"{self.engine}://{'root@' if self.engine == 'mysql' else ''}{self.place}"
            name = servers.MYSQL / "mysql" if self.engine == "mysql" else "mariadb"
            program, query = [name, "--no-defaults", "-N", *arguments], "-e"
        subprocess.run([*program, query, f"create database {self.name}"], check=True)
        self.client = [*program, self.name, query]

    def ask(self, sql):
        """Through a second connection. Only the kernel's process can have one to a DuckDB file."""
        if self.engine == "duckdb":
            connect = f"__import__('duckdb').connect({str(self.path)!r})"
            code = f"for row in {connect}.execute({sql!r}).fetchall(): print(*row, sep='|')"
            return self.run(code).body
        done = subprocess.run([*self.client, sql], capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip().replace("\t", "|")

    def numbers(self):
        return " ".join(self.ask("select n from t order by n").split())

    def run(self, code, **more):
        return self.host.cell(code, **more).expect(status="idle")

    def fails(self, code, *naming, **fields):
        reply = self.host.cell(code).expect(error="DatabaseError", **fields)
        said = reply.body.rpartition("DatabaseError: ")[2]
        assert all(words in said for words in naming), (naming, reply)
        return reply

    def sessions(self, condition):
        """The server's ids of the other connections to this database."""
        if self.engine == "postgres":
            others = "datname = current_database() and pid != pg_backend_pid()"
            return self.ask(
                f"select pid from pg_stat_activity where {others} and {condition}"
            ).split()
        others = "db = database() and id != connection_id()"
        found = f"select id from information_schema.processlist where {others} and {condition}"
        return self.ask(found).split()

    def busy_sessions(self):
        return self.sessions(
            "state = 'active'" if self.engine == "postgres" else "info is not null"
        )

    def drop_connections(self):
        for number in self.sessions("true"):
            is_postgres = self.engine == "postgres"
            self.ask(
                f"select pg_terminate_backend({number}, 20000)" if is_postgres else f"kill {number}"
            )

    def url_with_password(self, password):
        """Makes a user who has it."""
        user = f"user_{self.name}"
        if self.engine == "postgres":
            self.ask(f"create user {user} password '{password}'; grant all on t to {user}")
        else:
            self.ask(f"create user {user}@localhost identified by '{password}'")
            self.ask(f"grant all on {self.name}.* to {user}@localhost")
        return f"{self.engine}://{user}:{password}@{self.place}"


def on(*engines):
    """Runs a test that takes `db` on only these."""
    return pytest.mark.parametrize("db", engines, indirect=True)
