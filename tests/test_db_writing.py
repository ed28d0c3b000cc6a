"""`db.write`: nothing is committed unasked, and nothing is lost unsaid."""

import os
import signal
import subprocess

import pytest
from engines import ENDLESS, FILES, SERVERS, on
from host import until

INSERT = "db.write('insert into t values (4, null)')"
WITH_SAVEPOINTS = ["sqlite", *SERVERS]
BY_ITSELF = {
    "sqlite": ["vacuum", "pragma user_version = 7", "attach ':memory:' as other"],
    "duckdb": ["checkpoint", "copy t to 'out.csv'", "attach ':memory:' as other"],
    "postgres": ["vacuum t", "create index concurrently on t (word)", "copy t to '/dev/null'"],
    "mariadb": ["create table u (n int)", "truncate u", "insert into old values (1)"],
    "mysql": ["alter table old add m int", "update old set n = 2", "drop table old"],
}


def listed(host):
    return host.call("session_list").body


def test_write_is_held_until_it_is_committed(db):
    db.run("db.write('delete from t where n < ?', [3], expect=2)").expect(
        "2 rows, held. commit() within 5m, or rollback()", transaction="open"
    )
    db.run("db.sql('select n from t').rows").expect("[(3,)]", transaction="open")
    assert db.numbers() == "1 2 3"
    assert "transaction=open transaction_age=" in listed(db.host)
    db.host.state("history").expect(transaction="open")
    db.run("db.rollback()").expect("Rolled back 1 write (2 rows)", transaction="rolled_back")
    db.run("len(db.sql('select n from t'))").expect("3", transaction=None)

    db.run("db.write('update t set word = word').count").expect("3")
    db.run(INSERT).expect(has="2 writes (4 rows) in all")
    db.run("db.commit()").expect("Committed 2 writes (4 rows)", transaction=None)
    db.run("db.write('delete from t where n = 1', commit=True)").expect(
        "1 row, committed", transaction=None
    )
    assert db.numbers() == "2 3 4" and "transaction" not in listed(db.host)
    db.run("db.commit()").expect(has="nothing was committed")


def test_wrong_count_or_error_takes_back_that_write(db):
    db.fails("db.write('delete from t', expect=1, commit=True)", "3 rows", transaction=None)
    db.run(INSERT)
    db.fails("db.write('delete from nope')", "Still held: 1 write", transaction="open")
    db.fails("db.sql('select nope')", "Still held: 1 write", transaction="open")
    for statement in "commit", "END", "start transaction", "delete from t; commit":
        db.fails(f"db.write({statement!r})", "Nothing was run", transaction="open")
    wrong = "db.write('delete from t', expect=1)"
    if db.engine == "duckdb":
        db.fails(wrong, "4 rows", "no savepoints", "1 write", transaction="rolled_back")
        db.fails("db.commit()", "Nothing was committed")
        assert db.numbers() == "1 2 3"
        return
    db.fails(wrong, "4 rows", "Still held", transaction="open")
    db.fails("db.write('insert into t values (5, null), (1, null)')", "Still held")
    db.run("db.commit()")
    assert db.numbers() == "1 2 3 4"


@on("sqlite", "duckdb", "postgres", "mariadb")
def test_write_may_return_rows(db):
    db.run("db.write('delete from t where n = 2 returning word', expect=1)").expect(
        has="\nword\ntwo"
    )
    if db.engine != "mariadb":
        code = "db.write('with a as (select 1 as n) delete from t where n in (select n from a)')"
        db.run(code + ".count").expect("1")


def test_what_commits_itself_needs_leave_and_no_held_write(db):
    if db.engine in ("mariadb", "mysql"):
        db.ask("create table old (n int) engine = MyISAM")
    for statement in BY_ITSELF[db.engine]:
        db.fails(f"db.write({statement!r})", "commit=True", transaction=None)
        db.fails(f"db.write({statement!r}, expect=1, commit=True)", "could not be taken back")
        db.run(INSERT)
        db.fails(f"db.write({statement!r}, commit=True)", "First commit", transaction="open")
        db.run("db.rollback()")
        db.run(f"db.write({statement!r}, commit=True)").expect(has="committed", transaction=None)
    db.fails("db.write('vacum', commit=True)", "no statement starts with VACUM")
    assert db.numbers() == "1 2 3"


@on("sqlite", "duckdb", "postgres")
def test_ddl_is_held_where_the_engine_can(db):
    db.run("db.write('drop table t')").expect(has="Done, held", transaction="open")
    db.run("db.rollback()")
    assert db.numbers() == "1 2 3"


@on("sqlite", "postgres", "mariadb")
def test_a_routine_is_one_statement(db):
    routine = {
        "sqlite": "create trigger r after insert on t begin "
        "select case 1 when 1 then new.end end; end",
        "postgres": "create procedure r() begin atomic select case 1 when 1 then 2 end; end",
        "mariadb": "create procedure r() begin if 1 then "
        "case when 1 then do 1; end case; end if; end",
    }[db.engine]
    db.fails(f"db.write({routine + '; delete from t'!r}, commit=True)", "one statement")
    db.fails("db.write('create table event (begin date); commit')", "one statement")
    db.run(f"db.write({routine + ';'!r}, commit=True)").expect("Done, committed")


@on("mariadb")
def test_rollback_says_what_it_could_not_take_back(db):
    db.ask("create table log (n int) engine = MyISAM")
    db.ask("create trigger r after insert on t for each row insert into log values (1)")
    db.run(f"{INSERT}\ndb.rollback()").expect(has="left changes in a table without transactions")
    db.fails("db.write('insert into log values (1), (nope)', commit=True)", "stays")


def test_write_left_open_is_rolled_back_and_the_next_reply_says_so(db, place):
    db.run(f"db = replhold.db({db.url!r}, transaction_timeout=0.5)\n{INSERT}")
    until(lambda: "transaction=open" not in listed(db.host), "the timeout")
    db.run("1").expect(has="Rolled back the 1 write (1 row)", transaction="rolled_back")
    db.ask("insert into t values (4, 'no lock is left')")
    db.fails("db.commit()", "Nothing was committed", "transaction_timeout")

    # A cell that was written before anyone could know must not commit the second half alone.
    db.run("db.write('delete from t where n = 1')")
    until(lambda: "transaction=open" not in listed(db.host), "the timeout")
    queued = "db.write('delete from t where n = 2', commit=True)"
    waiting = db.host.begin("kernel_exec", code="import os\nwhile not os.path.exists('go'): pass")
    behind = db.host.begin("kernel_exec", code=f"try: {queued}\nexcept Exception: {queued}")
    db.host.call("session_list")
    (place.work / "go").touch()
    db.host.finish(waiting).expect()
    db.host.finish(behind).expect(has="Start again", error="DatabaseError")
    db.run("db.write('delete from t where n = 3', commit=True)")
    assert db.numbers() == "1 2 4"


@on("sqlite", "postgres")
def test_connecting_again_commits_no_second_half(db):
    db.fails(f"{INSERT}\ndb.write('delete from nope')", "Still held")
    again = f"db = replhold.db({db.url!r})\ndb.write('delete from t where n = 1', commit=True)"
    db.fails(again, "Start again", "nothing refers to", transaction="rolled_back")
    db.run(f"{INSERT}\ndb.close()").expect(has="was closed", transaction="rolled_back")
    db.run("len(db.sql('select * from t'))").expect("3")


@on("duckdb")
def test_a_swallowed_error_commits_no_second_half(db):
    db.fails(
        "import contextlib\nfor n in 4, 1, 5, 6:\n"
        "    with contextlib.suppress(replhold.DatabaseError):\n"
        "        db.write('insert into t values (?, null)', [n])\ndb.commit()",
        "Nothing was committed",
    )
    assert db.numbers() == "1 2 3"


def test_rows_and_a_frames_values_are_written_as_they_are_meant(db):
    insert = "db.write('insert into t values (?, ?)', "
    db.fails(insert + "[(4, 'a'), (5, 'b')])", "many=rows")
    db.fails(insert + "many=[(4, 'a'), (1, 'b')])", transaction=None)
    db.run("import numpy, pandas\nrows = [(numpy.int64(4), pandas.NA), (5, numpy.str_('é'))]")
    db.fails(insert + "[6, numpy.nan])", "None for NULL")
    db.run(insert + "many=rows, expect=2, commit=True)").expect("2 rows, committed")
    db.run("db.sql('select * from t where n > ? order by n', [numpy.int8(3)]).rows").expect(
        "[(4, None), (5, 'é')]"
    )


@on("postgres", "duckdb")
def test_a_query_around_a_write_has_no_count(db):
    around = "with gone as (delete from t returning n) select count(*) from gone"
    db.fails(f"db.write({around!r}, expect=1)", "no count", transaction=None)


@on("postgres", "mariadb")
def test_servers_warnings_are_passed_on(db):
    db.ask("create view v as select * from t")
    statement, words = {
        "postgres": ("drop table t cascade", "drop cascades to view v"),
        "mariadb": ("update ignore t set word = repeat('x', 99)", "Data truncated"),
    }[db.engine]
    db.run(f"db.write({statement!r})").expect(has=words)


@on(*SERVERS)
def test_lost_connection_is_made_again_and_the_loss_is_told(db):
    db.drop_connections()
    db.run("len(db.sql('select * from t'))").expect(has="3\n[replhold: reconnected")
    for call in "db.sql('select 1')", "db.write('delete from t')", "db.commit()":
        db.run(INSERT)
        db.drop_connections()
        db.fails(call, "1 write", "connection was lost", transaction="rolled_back")
    assert db.numbers() == "1 2 3"


@on(*SERVERS)
def test_server_ends_the_transaction_of_a_paused_kernel(db):
    db.run(f"db.close()\ndb = replhold.db({db.url!r}, transaction_timeout=1)")
    db.run("db.write('delete from t')")
    db.host.control("pause", "python").expect(status="paused", transaction="open")
    until(lambda: not db.sessions("true"), "the server ends it")
    said = db.host.control("resume", "python").body
    said += db.run("len(db.sql('select * from t'))").expect(has="reconnected").body
    assert "Rolled back the 1 write (3 rows)" in said and db.numbers() == "1 2 3"


@on("sqlite", "postgres")
def test_commit_that_is_refused_says_what_is_left(db):
    if db.engine == "sqlite":
        db.run("db.write('pragma foreign_keys = on', commit=True)")
    db.ask("create table u (n int references t deferrable initially deferred)")
    db.run("db.write('insert into u values (9)')")
    if db.engine == "sqlite":
        db.fails("db.commit()", "FOREIGN KEY", "Still held", transaction="open")
    else:
        db.fails("db.commit()", "foreign key", "Rolled back", transaction="rolled_back")
    assert db.ask("select count(*) from u") == "0"


@on("postgres")
def test_commit_that_is_cut_off_is_not_called_a_rollback(db):
    db.ask(
        "create function f() returns trigger language plpgsql"
        " as 'begin perform pg_sleep(600); end';"
        "create constraint trigger slow after insert on t initially deferred"
        " for each row execute function f()"
    )
    db.host.cell(f"{INSERT}\ndb.commit()", timeout_ms=0)
    until(lambda: db.sessions("query = 'COMMIT'"), "the commit starts")
    db.drop_connections()
    db.host.read("python").expect(has="check whether", error="DatabaseError", transaction=None)


@on(*WITH_SAVEPOINTS)
def test_interrupted_write_is_not_committed(db):
    slow = f"delete from t where n in ({ENDLESS[db.engine].replace('pg_sleep', '1 from pg_sleep')})"
    db.host.cell(f"db.write({slow!r}, commit=True)", timeout_ms=300).expect(status="running")
    db.host.control("interrupt", "python").expect(error="KeyboardInterrupt", transaction=None)
    assert db.numbers() == "1 2 3"


@on(*SERVERS)
def test_waiting_on_a_lock_names_its_holder(db):
    db.run("db.write('update t set word = null where n = 1')")
    (holder,) = db.sessions("true")
    db.host.cell(f"replhold.db({db.url!r}).write('delete from t')", timeout_ms=0)
    waiting = db.host.read("python", wait_for="Waiting for.*\n").expect(status="running")
    assert f" {holder} (" in waiting.body and "idle in transaction" in waiting.body
    db.host.control("interrupt", "python").expect(error="KeyboardInterrupt")

    hasty = f"replhold.db({db.url!r}, statement_timeout=1.2)"
    db.fails(f"{hasty}.write('drop table t', commit=True)", "waiting for a", f" {holder} (")


@pytest.mark.linux
@on("sqlite")
def test_locked_file_names_its_holder(db):
    db.run("db.write('pragma busy_timeout = 10', commit=True)")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(db.client, **pipes) as other:
        other.stdin.write("begin immediate; select 'holding';\n")
        other.stdout.readline()
        db.fails(INSERT, f"locked, by pid {other.pid} (sqlite3)", transaction=None)


@on("sqlite", "postgres")
@pytest.mark.parametrize("ending", ["close", "restart", "crash"])
def test_kernels_end_says_that_the_write_is_lost(db, place, ending):
    db.run(INSERT)
    if ending == "close":
        reply = db.host.control("close", "python")
    elif ending == "restart":
        reply = db.host.state("restart")
    else:
        reply = db.host.cell("import os\nos.abort()")
    reply.expect(has="was not committed", transaction="rolled_back")
    assert db.numbers() == "1 2 3"


@on("sqlite")
def test_next_kernel_tells_of_a_write_that_died_unseen(db, place):
    db.run(INSERT)
    os.kill(place.meta("python")["pid"], signal.SIGKILL)
    until(lambda: not (place.run_folder("python") / "socket").exists(), "the holder ends")
    db.run("1").expect(has="was not committed")


def test_restore_reconnects_and_undo_keeps_the_connection(db):
    db.run(f"found = db.sql('select n from t order by n')\n{INSERT}")
    db.host.state("checkpoint", name="saved").expect(transaction="open")
    db.run("same, db = db, None")
    db.host.state("restore", name="saved").expect(transaction="open")
    db.run("len(db.sql('select * from t'))").expect("4")
    db.host.state("restart")
    db.host.state("restore", name="saved").expect(has="lost unless it was committed later: 1 write")
    db.run("found.rows == db.sql('select n from t order by n').rows").expect(
        has="True\n[replhold: reconnected", transaction=None
    )
    db.run(INSERT)
    db.host.state("undo").expect(has="databases", transaction="open")
    db.run("db.commit()")
    assert db.numbers() == "1 2 3 4"


@on("sqlite", "postgres", "mariadb")
def test_threads_take_turns_and_a_fork_leaves_the_transaction_alone(db):
    db.run(
        f"{INSERT}\nimport concurrent.futures as futures, multiprocessing\n"
        "def count(_):\n    return len(db.sql('select * from t'))\n"
        "with futures.ThreadPoolExecutor(4) as pool:\n    print(set(pool.map(count, range(40))))\n"
        "with multiprocessing.get_context('fork').Pool(2) as pool:\n"
        "    print(set(pool.map(count, range(4))))"
    ).expect(has="{4}\n{3}", transaction="open")
    db.run("db.commit()")
    assert db.numbers() == "1 2 3 4"


@on("duckdb")
def test_a_fork_cannot_write_where_it_would_be_lost(db):
    db.run(
        "import multiprocessing\nmemory = replhold.db(':memory:')\n"
        "def write(name):\n    globals()[name].write('create table u (n int)', commit=True)\n"
        "pool = multiprocessing.get_context('fork').Pool(1)"
    )
    for name in "db", "memory":
        db.fails(f"pool.apply(write, [{name!r}])", "Only the kernel can use")


@on(*FILES)
def test_a_file_that_was_replaced_is_opened_again(db, place):
    db.run(f"fresh = replhold.db('{db.engine}:///new.db')")
    db.run("fresh.write('create table t as select 42 as n', commit=True)\nfresh.close()")
    db.run("db.close()\ndb.sql('select 1')")
    (place.work / "new.db").replace(db.path)
    db.run("db.sql('select n from t').rows").expect(has="[(42,)]\n[replhold: reconnected")


def test_a_cells_own_connection_is_used_and_left_as_it_was(db):
    if db.engine in FILES:
        module = "sqlite3" if db.engine == "sqlite" else "duckdb"
        connect = f"import {module}\nown = {module}.connect({str(db.path)!r})"
    elif db.engine == "postgres":
        connect = (
            f"import psycopg\nown = psycopg.connect({db.url!r}, row_factory=psycopg.rows.dict_row)"
        )
    else:
        socket, user = db.place.partition("=")[2], "root" if db.engine == "mysql" else None
        options = f"unix_socket={socket!r}, user={user!r}, database={db.name!r}"
        options += ", cursorclass=pymysql.cursors.DictCursor"
        connect = f"import pymysql\nown = pymysql.connect({options})"
    execute = "own.execute" if db.engine in FILES else "own.cursor().execute"
    db.run(f"{connect}\ndb = replhold.db(own, transaction_timeout=0.5)")
    db.run("db.sql('select n from t where n = 1').rows").expect("[(1,)]")
    db.run(f"db.write('delete from t where n = 1', commit=True)\n{INSERT}")
    until(lambda: "transaction=open" not in listed(db.host), "the timeout")
    db.run("len(db.sql('select * from t'))").expect(has="2\n", transaction="rolled_back")

    # The owner commits our write, and begins a transaction that our timeout must leave alone.
    begin = "own.begin()" if db.engine == "duckdb" else ""
    own_write = f"{execute}('insert into t values (5, null)')"
    code = f"db.write('update t set word = null')\nown.commit()\n{begin}\n{own_write}"
    db.run(code).expect(has="through the connection itself", transaction=None)
    db.run("len(db.sql('select * from t'))").expect("3")
    db.fails(INSERT, "a transaction of its own")
    assert db.numbers() == "2 3"
    db.run("db.rollback()\ndb.close()\nown.commit()")
    assert db.numbers() == "2 3 5"
    db.host.state("checkpoint", name="saved").expect(has="db")
    db.run("own.close()")
    db.fails("db.sql('select 1')", "is closed")
