"""A database client's errors are told from its rows, and they or a lost connection stop a block."""

import contextlib
import getpass
import re
import sys

import pytest
import servers
from host import PROJECT, WAITING, until

ENDLESS = "select count(*) from range(1000000000000);"
SQLITE_ERRORS = [
    "create table u (a unique); insert into u values (1), (1);",
    "pragma foreign_keys = 1; create table t (a unique, b references t (a) deferrable "
    "initially deferred); insert into t values (1, 2);",
    ".once d.csv\nvalues (1), (1);\n.import d.csv u",
    ".import nope.csv u",
    ".mode nope",
    ".nope",
    ".read nope",
    ".log off\nselect nope;",
]


@pytest.fixture(scope="module")
def psql():
    with servers.postgres() as arguments:
        yield f"psql {arguments}"


@pytest.fixture(scope="module")
def mariadb():
    with servers.mariadb() as arguments:
        servers.ask(f"mariadb {arguments} -e 'create database shop; create table shop.t (n int)'")
        yield f"mariadb {arguments}"


@pytest.fixture
def mysql(mariadb):
    """MySQL's own client. It talks to MariaDB's server, which starts far sooner than its own."""
    return mariadb.replace("mariadb", f"{servers.MYSQL}/mysql -u {getpass.getuser()}", 1)


@pytest.fixture
def sqlite():
    return "sqlite3"


@pytest.fixture
def new_sqlite():
    return str(PROJECT / "target/test-env/conda-sqlite/bin/sqlite3")


@pytest.fixture
def duckdb():
    (program,) = PROJECT.glob("target/test-env/duckdb-cli/lib/*/site-packages/*/duckdb")
    return str(program)


@pytest.mark.parametrize(
    ("client", "options", "ending", "row"),
    [
        ("psql", "-At", ";", "ERROR:  division by zero"),
        ("psql", "-XAt", " \\g", "FEHLER:  x"),
        ("mariadb", "shop", "\\G", "ERROR 1054 (42S22): x"),
        ("mariadb", "--no-beep shop", "\\G", "ERROR: x"),
        ("sqlite", "", ";", "Error: x"),
        ("sqlite", "", ";", "Parse error: no such column: nope"),
        ("new_sqlite", "-list", ";", "Error near line 1: x"),
        ("duckdb", "-list", ";", "Error: x"),
        ("duckdb", "-list", ";", "Binder Error: x"),
    ],
)
def test_a_row_is_no_error_and_an_error_stops_a_block(request, host, client, options, ending, row):
    host.repl(f"{request.getfixturevalue(client)} {options}")
    host.send(f"create temporary table log (line text);\ninsert into log values ('a\n{row}');")
    for _ in range(2):
        block = f"select line from log{ending}\nselect 6 * 7;"
        reply = host.send(block, stop_on_error=True).expect(has="42", failed=None)
        assert row in reply.body.splitlines(), reply
        host.send("select nope; select line from log;").expect(failed="true")
        block = "select nope;\nselect 6 * 7;"
        host.send(block, stop_on_error=True).expect(has="line 2 of 2 was not sent", failed="true")
    host.send(block).expect(has="42", failed="true")


@pytest.mark.parametrize(
    ("client", "lines"),
    [
        ("psql", ["\\nope", "\\i nope", "create temp table t (n int); copy t from stdin;\nx\n\\."]),
        ("psql", ["table a; table b;", "select generate_series(1, 30000); table a; select 1;"]),
        ("psql", ["set client_min_messages = error; do $$ begin raise 'a\nb'; end $$;"]),
        ("mariadb", ["use nope", "source nope", "set lc_messages = de_DE; select nope;"]),
        ("mysql", ["source nope", ";", "select nope;", "tee nope/log"]),
        ("sqlite", SQLITE_ERRORS),
        ("new_sqlite", SQLITE_ERRORS),
        ("duckdb", [".import", ".cd nope", ".shell false"]),
        ("duckdb", [".mode nope", "select error('x');", ".highlight_errors off\nselect nope;"]),
    ],
)
def test_no_kind_of_error_is_missed(request, host, client, lines):
    host.repl(request.getfixturevalue(client))
    for line in lines:
        host.send(line).expect(failed="true")


def test_a_row_is_no_error_of_a_dot_command(host, new_sqlite):
    host.repl("bash --norc")
    host.send(f"{new_sqlite} -list")
    host.send("select 'line 4: cannot open';").expect("line 4: cannot open", failed=None)
    host.send(".import nope.csv t").expect(has="cannot open", failed="true")


def test_a_failed_backup_stops_a_block(host, place, psql):
    (place.work / "file").touch()
    backups = [
        "\\copy t to program 'cat > nope/t.csv'",
        "\\copy t to 'no folder/t.csv'",
        "\\copy t to 'file/t.csv'",
    ]
    if sys.platform == "linux":
        backups += ["\\copy t to '/dev/full'", "table t \\g /dev/full", "\\o /dev/full\ntable t;"]
    host.repl(psql)
    host.send("create temp table t as select 42 as n;")
    for backup in backups:
        host.send(f"{backup}\ndelete from t;", stop_on_error=True).expect(failed="true")
    host.send("\\o\ntable t;").expect(has="42")


def test_each_failed_line_is_named_once(host, psql):
    host.repl(psql)
    block = "copy nope from stdin;\n1\n\\.\ninsert into nope values (1);"
    host.send(block).expect(has="lines 1, 2-4 failed")


@pytest.mark.parametrize(
    ("setting", "before", "first", "transaction"),
    [
        ("interactive", "begin; insert into t values (1);", "delete from t;", "rolled_back"),
        ("off", "", "begin;", "none"),
    ],
)
def test_psqls_lost_connection_stops_a_block(host, psql, setting, before, first, transaction):
    host.repl(psql)
    host.send(f"\\set ON_ERROR_ROLLBACK {setting}\ncreate table if not exists t (n int);{before}")
    backend = re.search(r"\d+", host.send("select pg_backend_pid();").body)[0]
    servers.ask(f"{psql} -c 'select pg_terminate_backend({backend}, 10000)'")
    rest = "\ninsert into t values (2);\ncommit;"
    stopped = "lines 2-3 of 3 were not sent: the connection was lost"
    reply = host.send(first + rest).expect(has=stopped, failed="true", transaction=transaction)
    if "?" in reply.fields["prompt"]:
        # It resets only now, and so loses the first line of a second try.
        host.send("begin;" + rest).expect(has=stopped, failed="true")
    assert servers.ask(f"{psql} -Atc 'select count(*) from t'") == "0"
    host.send("select 41;\nselect 42;").expect(has="42", failed=None)


@pytest.mark.parametrize("client", ["mariadb", "mysql"])
@pytest.mark.parametrize(
    ("options", "remark", "rows"),
    [("", "send `connect`", "0"), ("--reconnect", "sent its statement again", "1")],
)
def test_mariadbs_lost_connection_stops_a_block(
    request, host, mariadb, client, options, remark, rows
):
    host.repl(f"{request.getfixturevalue(client)} {options} shop")
    reply = host.send("delete from t; begin; insert into t values (1); select connection_id();")
    connection = re.search(r"\| +(\d+) \|", reply.body)[1]
    servers.ask(f"{mariadb} -e 'kill {connection}'")
    count = f"{mariadb} -Ne 'select count(*) from %s'"
    listed = f"information_schema.processlist where id = {connection}"
    until(lambda: servers.ask(count % listed) == "0", "the connection ends")
    reply = host.send("insert into t values (2);\ninsert into t values (3);\ncommit;")
    reply.expect(has="lines 2-3 of 3 were not sent", failed="true").expect(
        has=remark, failed="true"
    )
    assert servers.ask(count % "shop.t") == rows
    assert "lost" not in host.send("connect\nselect 6 * 7;").expect(has="42", failed=None).body


def test_a_row_is_no_lost_connection(host, mariadb):
    host.repl(mariadb)
    block = "select 'a\\nERROR 2006 (HY000): x' as a\\G\nselect 6 * 7;"
    assert "lost" not in host.send(block).expect(has="42", failed=None).body


def test_rediss_lost_connection_stops_a_block(host):
    with servers.redis() as arguments:
        host.repl(f"redis-cli {arguments}")
        for before, first in ("multi\nset c 1", "set a 1"), ("ping", "multi"):
            host.send(before)
            servers.ask(f"redis-cli {arguments} client kill type normal")
            reply = host.send(f"{first}\nset b 1\nexec")
            assert "lines 2-3 of 3 were not sent" in reply.body, reply
            assert (reply.fields.get("transaction") == "rolled_back") == (first != "multi")
            assert servers.ask(f"redis-cli {arguments} dbsize") == "0"
        # Its prompt still says (TX).
        host.send("ping").expect("PONG", transaction=None)
        host.send("multi\nset d 1").expect(transaction="open")


@pytest.mark.parametrize(
    ("client", "options", "startup", "on", "off"),
    [
        ("psql", "-X -v ON_ERROR_STOP=1", None, "\\set ON_ERROR_STOP", "\\unset ON_ERROR_STOP"),
        ("psql", "", ".psqlrc", "\\set ON_ERROR_STOP on", "\\set ON_ERROR_STOP 0"),
        ("sqlite", "-bail", None, ".bail on", ".bail off"),
        ("duckdb", "", ".duckdbrc", ".bail on", ".bail off"),
    ],
)
def test_the_clients_own_setting_stops_a_block(
    request, host, place, client, options, startup, on, off
):
    if startup:
        (place.home / startup).write_text(f"{on}\n")
    host.repl(f"{request.getfixturevalue(client)} {options}")
    block = "select nope;\nselect 6 * 7;"
    host.send(block).expect(has="line 2 of 2 was not sent")
    host.send(f"{off}\n{block}").expect(has="42")
    host.send(f"{on}\n{block}").expect(has="line 3 of 3 was not sent")


@pytest.fixture(scope="module")
def german_psql():
    """Its server stops only once the sessions are closed, so it must outlast the test."""
    with contextlib.ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LANGUAGE", "de")
            patch.setenv("LC_ALL", "C.UTF-8")
            arguments = stack.enter_context(servers.postgres())
        yield f"psql {arguments}"


def test_a_server_may_speak_another_language(host, german_psql):
    host.repl(german_psql)
    line = "select 1 / 0; select 1;"
    if "FEHLER" not in host.send(line).expect(failed="true").body:
        pytest.skip("this PostgreSQL has no translations")
    # The same error again leaves psql's variables as they were.
    host.send(line).expect(failed="true")
    host.send("do $$ begin raise notice 'x'; end $$; select 1;").expect(failed=None)


@pytest.mark.parametrize("options", ["", "--raw", "--csv", "--json"])
def test_redis_errors_are_told_from_values(host, options):
    with servers.redis() as arguments:
        host.repl(f"redis-cli {options} {arguments}")
        host.send("set a '(error) ERR x'\nget a\nset a 'ERR x'\nget a").expect(failed=None)
        host.send("incr a\nping", stop_on_error=True).expect(has="not sent", failed="true")
        host.send("multi\nping\nincr a\nexec").expect(failed="true", transaction="none")
        host.send("multi\nnope\nexec").expect(failed="true", transaction="rolled_back")
        host.send("get 'a").expect(failed="true")


def test_a_copys_prompt_is_sure(any_host, psql):
    any_host.repl(psql)
    any_host.send("create temp table t (a text);\ncopy t from stdin;").expect(sure=None)
    any_host.send("rollback;").expect("", prompt=">> ", sure=None, transaction=None)
    any_host.send("\\.").expect("COPY 1", transaction="none")


def test_duckdb_is_clean_after_an_interrupt(any_host, duckdb):
    prompt = any_host.repl(f"{duckdb} -list -noheader").fields["prompt"]
    any_host.send(ENDLESS, timeout_ms=200).expect(status="running")
    any_host.control("interrupt").expect("", status=WAITING, prompt=prompt)
    any_host.send("select 42;").expect("42", prompt=prompt)


def test_duckdbs_progress_bar_stays_out_of_the_next_reply(host, duckdb):
    host.repl(f"{duckdb} -list -noheader")
    host.send("set progress_bar_time = 0;")
    host.send(ENDLESS, wait_for="remaining").expect(status="running")
    host.control("interrupt").expect(status=WAITING, prompt="memory D ")
    host.send("select 42;").expect("42")


def test_mariadbs_use_is_quiet(host, mariadb):
    host.repl(mariadb)
    host.send("use shop").expect("Database changed")
