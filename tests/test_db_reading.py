"""`db.sql`: rows come back as data, the model sees little of them, and nothing is written."""

import sqlite3

import pytest
from engines import ENDLESS, SERVERS, on
from host import python, until

WRITES = [
    "delete from t",
    "  /* select */ DeLeTe from t -- select",
    "\ufeffupdate t\r\nset n = n + 10",
    "drop table t",
    "create table u (n int)",
    "select 1; delete from t",
    "commit; delete from t",
    "with old as (select 1) delete from t",
    "explain analyze delete from t",
]
ENGINES_OWN = {
    "sqlite": [
        "pragma query_only = 0",
        "explain pragma query_only = 0",
        "pragma main.user_version(7)",
        "pragma wal_checkpoint",
        "vacuum into '{out}'",
        "attach '{out}' as other",
    ],
    "duckdb": [
        "copy t to '{out}'",
        "explain analyze copy t to '{out}'",
        "explain (format json, analyze) copy t to '{out}'",
        "with c as (copy t to '{out}') select * from c",
        "with c as materialized (copy (select 1) to '{out}') select * from c",
        "with gone as (delete from t returning n) select * from gone",
        "export database '{out}'",
        "attach '{out}'",
        "pragma disable_optimizer",
        "from checkpoint()",
        "select nextval('numbers')",
    ],
    "postgres": [
        "copy t to '{out}'",
        "select * into u from t",
        "with gone as (delete from t returning n) select * from gone",
        "select pg_terminate_backend(pg_backend_pid())",
        'select pg_catalog."pg_advisory_lock" (1)',
        "select /* /* nested */ */ 1; delete from t",
        "do $$ begin delete from t; end $$",
    ],
    "mariadb": [
        "set statement tx_read_only = 0 for delete from t",
        "select * from t into outfile '{out}'",
        "/*!50000 delete from t */",
        "/*M!999999 select */ drop table t",
        "analyze table t",
        "analyze delete from t",
        "select 1--1; delete from t",
    ],
    "mysql": [
        "select * from t into dumpfile '{out}'",
        "desc analyze delete t from t",
        "flush tables",
    ],
}
READS = [
    "select 1;",
    "select '; delete from t', n from t -- ; drop table t",
    "/* first */ with a as (select 1 as n) select replace('a', 'b', 'c') from a",
    "explain select * from t",
]
ENGINES_OWN_READS = {
    "sqlite": [
        "pragma table_info(t)",
        "PRAGMA journal_mode",
        "explain query plan delete from t where n = 1",
    ],
    "duckdb": ["from t", "describe t", "summarize t", "pivot t on word", "pragma table_info(t)"],
    "postgres": ["(table t)", "show all", "explain (analyze) table t", "select $a$;$a$, e'\\';'"],
    "mariadb": ["describe t", "show create table t", "analyze select 1", "select '\\';' # ;"],
    "mysql": ["table t", "explain analyze select * from t", 'select "\\";"'],
}
WRITING_FUNCTION = {
    "postgres": "create function f() returns int language sql as 'delete from t; select 1'",
    "mariadb": "create function f() returns int deterministic begin delete from t; return 1; end",
}


def test_rows_stay_in_the_kernel(db):
    db.run("found = db.sql('select * from t order by n')\nfound").expect(
        "3 rows\nn|word\n1|one\n2|two\n3|three", transaction=None
    )
    db.run("found.columns, found.rows[1], len(found)").expect("(['n', 'word'], (2, 'two'), 3)")
    db.run("int(found.df().n.sum()), found.pl()['word'][2]").expect("(6, 'three')")
    large = "select 9007199254740993 as n union all select null"
    db.run(f"int(db.sql({large!r}).df().n.max())").expect("9007199254740993")
    db.run("db.sql('select * from t where n > 3')").expect("0 rows\nn|word")
    many = "select a.n, b.word from t a, t b, t c, t d, t e, t f, t g"
    preview = db.run(f"db.sql({many!r})").expect(has="2187 rows; the first 10")
    assert len(preview.text) < 250

    cut = db.run(f"part = db.sql({many!r}, max_rows=5)\npart.cut, len(part)")
    assert cut.body.startswith("(True, 5)\n[replhold: a result was cut at 5 rows")
    db.run("db.sql('select * from t', max_rows=3).cut").expect("False")


def test_parameters_stay_values(db):
    for mark in "?", "%s":
        query = f"select n, {mark} from t where n = {mark} and word <> '?'"
        db.run(f"""db.sql({query!r}, ["'; drop table t; --", 2]).rows""").expect(
            """[(2, "'; drop table t; --")]"""
        )
    db.run("""db.sql("select n from t where word like 't%' and n > ?", [2]).rows""").expect(
        "[(3,)]"
    )
    db.run("""db.sql("select n from t where word like 'o%'").rows""").expect("[(1,)]")
    for pattern in "t%", "t%%":
        code = (
            f"""db.sql("select n from t where word like '{pattern}' and n %% 2 = %s", [1]).rows"""
        )
        db.run(code).expect("[(3,)]")
    db.fails("db.sql('select ?', 'one')", "as a list")
    db.fails("db.sql('select ?', [1, 2])", "1 ?, and 2 parameters")


@pytest.mark.parametrize("is_holding", [False, True], ids=["idle", "holding"])
def test_reading_cannot_write(db, place, is_holding):
    out = place.work / "out"
    if is_holding:
        db.run("db.write('insert into t values (4, null)')")
    for statement in WRITES + ENGINES_OWN[db.engine]:
        db.fails(f"db.sql({statement.format(out=out)!r})", "Nothing was run")
    for query in READS + ENGINES_OWN_READS[db.engine]:
        db.run(f"len(db.sql({query!r})) > 0").expect("True")
    db.run("len(db.sql('select * from t'))").expect("4" if is_holding else "3")
    assert db.numbers() == "1 2 3" and not out.exists()


@on(*SERVERS)
def test_engine_refuses_a_write_that_the_text_hides(db):
    function = WRITING_FUNCTION.get(db.engine, WRITING_FUNCTION["mariadb"])
    db.run(f"db.write({function!r}, commit=True)")
    db.ask("create view v as select f() as n")
    db.fails("db.sql('select * from v')", "transaction")
    db.run("db.write('insert into t values (4, null)')")
    db.fails("db.sql('select * from v')", transaction="open")
    db.run("db.commit()")
    assert db.numbers() == "1 2 3 4"


@on("duckdb")
def test_duckdb_refuses_a_write_that_the_text_hides(db):
    db.ask("create sequence numbers; create view v as select nextval('numbers')")
    db.fails("db.sql('from v')", "read-only mode")


@on("postgres", "mariadb")
def test_a_read_only_connection_can_move_to_another_schema(db):
    other = f"other_{db.name}"
    db.ask(f"create schema {other}; create table {other}.t as select 42 as n")
    move = f"set search_path = {other}" if db.engine == "postgres" else f"use {other}"
    db.run(f"db = replhold.db({db.url!r}, read_only=True)\ndb.sql({move!r})").expect("Done")
    db.run("db.sql('select n from t').rows").expect("[(42,)]")


def test_sqlite_refuses_a_write_that_the_text_hides(host):
    host.cell(
        "import replhold, sqlite3\nown = sqlite3.connect(':memory:')\n"
        "own.execute('create table t (n)')\ndb = replhold.db(own)\n"
        "own.create_function('f', 0, lambda: own.execute('insert into t values (1)').rowcount)"
    ).expect()
    host.cell("db.sql('select f()')").expect(error="DatabaseError")
    host.cell("own.execute('select f(), count(*) from t').fetchall()[0][0]").expect("1")


def test_interrupt_and_timeout_cancel_the_query(db):
    endless = ENDLESS[db.engine]
    if db.engine != "duckdb":
        db.run("db.write('insert into t values (4, null)')")
    db.host.cell(f"db.sql({endless!r})", timeout_ms=300).expect(status="running")
    db.host.control("interrupt", "python").expect(status="idle", error="KeyboardInterrupt")
    assert db.engine not in SERVERS or not db.busy_sessions()
    db.run("len(db.sql('select * from t'))").expect("3" if db.engine == "duckdb" else "4")

    db.run(f"hasty = replhold.db({db.url!r}, statement_timeout=0.3)")
    db.fails(f"hasty.sql({endless!r})", "statement_timeout (0.3s)")
    assert db.engine not in SERVERS or not db.busy_sessions()
    db.run("hasty.sql('select 1').rows").expect("[(1,)]")


@on(*SERVERS)
def test_closing_the_kernel_cancels_the_query(db):
    db.host.cell(f"db.sql({ENDLESS[db.engine]!r})", timeout_ms=0)
    until(db.busy_sessions, "the query starts")
    db.host.control("close", "python").expect(status="completed")
    until(lambda: not db.busy_sessions(), "the query ends", seconds=3)


@on(*SERVERS)
def test_a_huge_result_stops_at_the_limit(db):
    db.ask("create table u as select a.n from t a, t b, t c, t d, t e, t f, t g")
    db.run("db.write('insert into t values (4, null)')")
    db.run("len(db.sql('select a.n from u a, u b, u c', max_rows=1000))").expect(has="1000\n")
    db.run("db.commit()")
    assert db.numbers() == "1 2 3 4"


def test_preview_tells_values_apart(host):
    host.cell("import replhold\ndb = replhold.db(':memory:')").expect()
    values = "null, 'NULL', '', ' a', 'a|b', char(10), char(27) || '[2J', x'00ff', 1.5, 'é'"
    row = host.cell(f"db.sql({f'select {values}'!r})").expect().body.splitlines()[-1]
    assert row == r"NULL|'NULL'|''|' a'|'a|b'|'\n'|'\x1b[2J'|\x00ff|1.5|é"
    long = host.cell("found = db.sql('select ? as a, 2 as b', ['x' * 100_000])\nfound").expect()
    assert long.body.endswith("x…|2") and ".show()" in long.body and len(long.body) < 500
    host.cell("found.show()", max_chars=200_000).expect("a|b\n" + "x" * 100_000 + "|2")


@on("duckdb")
def test_duckdb_reads_the_kernels_frames(db):
    db.run("import pandas\nrows = pandas.DataFrame({'n': [2, 3]})")
    db.run("db.sql('select word from t join rows using (n) order by n').rows").expect(
        "[('two',), ('three',)]"
    )


@pytest.mark.parametrize("version", ["3.9", "3.15"])
def test_sqlite_needs_nothing_and_a_missing_library_is_named(host, place, version):
    name = "Sales 100% #1?.DB"
    with sqlite3.connect(place.work / name) as connection:
        connection.execute("create table t as select 1 as n")
    code = f"import replhold, pathlib\ndb = replhold.db(pathlib.Path({name!r}))\ndb.schema()"
    host.cell(code, python=python(version)).expect("SQLite, 1 table\nt(~1): n")
    host.cell("db.write('delete from t', expect=1, commit=True)").expect("1 row, committed")
    for code, line in {
        "db.sql('select 1').df()": "%pip install pandas",
        "replhold.db('postgres:///none')": '%pip install "psycopg[binary]"',
        "replhold.db('mysql:///none')": '%pip install "PyMySQL[rsa]"',
        "replhold.db('duckdb://')": "%pip install duckdb",
    }.items():
        host.cell(code).expect(has=line, error="DatabaseError")
