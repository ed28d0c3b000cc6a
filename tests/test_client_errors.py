"""A database client's errors are told from its rows, and can stop a block."""

import contextlib

import pytest
import servers
from host import PROJECT, WAITING

ENDLESS = "select count(*) from range(1000000000000);"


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
def sqlite():
    return "sqlite3"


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
        ("sqlite", [".nope", ".read nope", ".log off\nselect nope;"]),
        (
            "sqlite",
            [
                "pragma foreign_keys = 1; create table t (a unique, b references t (a) deferrable "
                "initially deferred); insert into t values (1, 2);"
            ],
        ),
        ("duckdb", [".mode nope", "select error('x');", ".highlight_errors off\nselect nope;"]),
    ],
)
def test_no_kind_of_error_is_missed(request, host, client, lines):
    host.repl(request.getfixturevalue(client))
    for line in lines:
        host.send(line).expect(failed="true")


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


@pytest.mark.parametrize("options", ["", "--raw"])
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
