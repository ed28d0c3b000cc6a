"""psql's replies tell the truth about the transaction, as a second connection confirms."""

import itertools

import pytest
import servers
from host import WAITING

NUMBERS = itertools.count()
PSQLRC = r"""
\set QUIET 1
\set PROMPT1 '%[%033[1m%]%n at %/%[%033[0m%]\nλ '
\set PROMPT2 '… '
\set HISTFILE ~/.psql_history
\setenv PSQL_PAGER less
\pset pager always
\pset null 'my null'
"""


@pytest.fixture(scope="module")
def server():
    with servers.postgres() as arguments:
        yield arguments


class Database:
    def __init__(self, server):
        name = f"test{next(NUMBERS)}"
        servers.ask(f"psql -X {server} -c 'create database {name}'")
        self.arguments = f"{server} {name}"
        self.ask("create table t (n int unique deferrable initially immediate)")

    def ask(self, query):
        return servers.ask(f'psql -X {self.arguments} -Atc "{query}"')

    def rows(self):
        return self.ask("select string_agg(n::text, ',' order by n) from t")


@pytest.fixture
def database(server):
    return Database(server)


@pytest.fixture(params=["no psqlrc", "own psqlrc"])
def psql(request, any_host, place, database):
    (place.home / ".psqlrc").write_text(PSQLRC)
    flag = "-X" if request.param == "no psqlrc" else ""
    any_host.repl(f"psql {flag} {database.arguments}").expect(transaction="none")
    return any_host


def test_commit_of_a_failed_transaction_is_a_rollback(psql, database):
    psql.send("begin;\ninsert into t values (1);").expect(transaction="open")
    psql.send("insert into t values (1);").expect(has="duplicate key", transaction="failed")
    psql.send("commit;").expect(transaction="rolled_back")
    psql.read().expect(transaction="none")
    assert database.rows() == ""
    psql.send("begin;\ninsert into t values (2);\ncommit;").expect(transaction="none")
    assert database.rows() == "2"


def test_every_way_to_lose_a_transaction_is_reported(psql, database):
    insert = "insert into t values (1);"
    for text in (
        f"begin;\n{insert}\nrollback;",
        f"begin; {insert} abort;",
        f"begin;\n{insert}\n{insert}\nend;\nselect 1;",
        f"begin;\nset constraints all deferred;\n{insert}\n{insert}\ncommit;",
        f"begin;\n{insert}\n\\connect",
    ):
        psql.send(text).expect(transaction="rolled_back")
    psql.send(f"begin;\n{insert}\nrollback;\nbegin;").expect(has="rolled back", transaction="open")
    assert database.rows() == ""


def test_what_only_looks_like_a_rollback_is_not_one(psql, database):
    psql.send("rollback;").expect(transaction="none")
    psql.send("select 1 / 0;").expect(transaction="none")
    psql.send("begin;\nselect '; rollback;', $x$;abort;$x$; -- ; rollback").expect(
        transaction="open"
    )
    psql.send("insert into t values (1); savepoint s; select 1 / 0;").expect(transaction="failed")
    psql.send("rollback to s; commit;").expect(transaction="none")
    assert database.rows() == "1"


def test_dropped_connection_is_a_rollback(psql, database):
    for statement in "select 1;", "commit;":
        psql.send("begin;\ninsert into t values (1);").expect(transaction="open")
        psql.control("pause").expect(status="paused", transaction="open")
        sessions = "pg_stat_activity where datname = current_database() and pid != pg_backend_pid()"
        database.ask(f"select pg_terminate_backend(pid, 20000) from {sessions}")
        psql.control("resume")
        psql.send(statement).expect(transaction="rolled_back")
    assert database.rows() == ""


def test_slow_long_wide_and_unfinished_queries(psql):
    psql.send("select pg_sleep(0.6), 6 * 7;").expect(has="42")
    psql.send("select generate_series(1, 300);").expect(has="(300 rows)", screen=None)
    psql.send("select repeat('wide ', 100);").expect(has="wide " * 99)
    psql.send("begin;\nselect 1").expect(prompt_type="continuation", transaction="open")
    psql.send(";").expect(has="(1 row)", prompt_type=None)


def test_interrupted_query_fails_its_transaction(psql, database):
    psql.send("begin;")
    psql.send("select pg_sleep(600);", timeout_ms=300).expect(status="running", transaction=None)
    psql.control("interrupt").expect(has="canceling", status=WAITING, transaction="failed")


@pytest.mark.parametrize("ending", ["close", "quit"])
def test_ending_with_an_open_transaction_says_so(psql, database, ending):
    psql.send("begin;\ninsert into t values (1);")
    reply = psql.control("close") if ending == "close" else psql.send("\\q")
    reply.expect(has="open transaction", status="completed", transaction="rolled_back")
    assert database.rows() == ""


def test_leaving_after_a_rollback_loses_nothing_more(psql):
    psql.send("begin;\nrollback;").expect(transaction="rolled_back")
    psql.send("\\q").expect("", status="completed", transaction=None)


def test_own_settings_load_but_history_stays_untouched(host, place, database):
    (place.home / ".psqlrc").write_text(PSQLRC)
    host.repl("bash --norc").expect(transaction=None)
    host.send(f"psql {database.arguments}").expect(prompt="λ ", transaction="none")
    assert host.send("select null;").expect(has="my null").body.endswith("(1 row)")
    host.send("begin;")
    host.send("\\q").expect(transaction="rolled_back", status=WAITING)
    host.send("true").expect(transaction=None)
    assert not (place.home / ".psql_history").exists()


@pytest.mark.parametrize("path, prompt", [("/dev/null", "=# "), ("~/other", "other> ")])
def test_psqlrc_variable_takes_the_place_of_the_usual_file(place, database, path, prompt):
    (place.home / ".psqlrc").write_text(PSQLRC)
    (place.home / "other").write_text("\\set PROMPT1 'other> '")
    place.env["PSQLRC"] = path
    assert f'{prompt}"' in place.cli("exec", f"psql {database.arguments}").stdout


@pytest.mark.parametrize("prompt", ["sql> ", "%/%R%# "])
def test_prompt_that_hides_the_state_leaves_the_field_out(host, database, prompt):
    host.repl(f"psql -X -v PROMPT1='{prompt}' {database.arguments}").expect(transaction=None)
    host.send("begin;").expect(transaction=None)
    host.repl(f"psql {database.arguments}", "later")
    host.send(f"\\set PROMPT1 '{prompt}'\nbegin;", "later").expect(transaction=None)


def test_reset_connection_stops_a_block(host, database):
    host.repl(f"psql -X {database.arguments}")
    block = "begin;\nselect pg_terminate_backend(pg_backend_pid());\ninsert into t values (1);"
    host.send(block).expect(has="line 3 of 3 was not sent", transaction="rolled_back")
    host.send("\\set AUTOCOMMIT off\ninsert into t values (2); rollback;").expect(
        transaction="rolled_back"
    )
    assert database.rows() == ""
