"""Ending a busy database client cancels its statement, or says that it may still commit."""

import os
import signal
import subprocess
import sys

import pytest
import servers
from host import WAITING, until

CANCELLED = "statement was cancelled"
MAY_COMMIT = "may still commit"
linux = pytest.mark.skipif(sys.platform != "linux", reason="only there is a client on a leash")


class Engine:
    """A table `t` whose row another connection has locked, and a table `u` that is free."""

    def __init__(self, client, one_query, is_waiting):
        self.client, self.one_query, self.is_waiting = client, one_query, is_waiting
        self.ask("create table t (n int); create table u (n int)")

    def ask(self, query):
        return servers.ask(f'{self.client} {self.one_query} "{query}"')

    def waiting(self):
        return int(self.ask(self.is_waiting))

    def lock(self):
        self.ask("delete from t; delete from u; insert into t values (1); insert into u values (1)")
        flag = "-n" if self.client.startswith("mariadb") else ""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.locker = subprocess.Popen(f"exec {self.client} {flag}", shell=True, **pipes)
        self.locker.stdin.write("begin; update t set n = 2; select 'locked';\n")
        assert any("locked" in line for line in self.locker.stdout)

    def unlock(self):
        if self.locker.returncode is None:
            self.locker.communicate()
        until(lambda: not self.waiting(), "the statement ends")

    def rows(self):
        self.unlock()
        return [int(self.ask(f"select count(*) from {table}")) for table in "tu"]


@pytest.fixture(scope="module")
def psql():
    with servers.postgres() as arguments:
        busy = "select count(*) from pg_stat_activity where state = 'active' and query ~ '^ *del'"
        yield Engine(f"psql {arguments}", "-XAtc", busy)


@pytest.fixture(scope="module")
def mariadb():
    with servers.mariadb() as arguments:
        servers.ask(f"mariadb {arguments} -e 'create database shop'")
        busy = "select count(*) from information_schema.processlist where info like 'delete%'"
        yield Engine(f"mariadb {arguments} shop", "-Ne", busy)


@pytest.fixture(params=["psql", "mariadb"])
def engine(request):
    engine = request.getfixturevalue(request.param)
    engine.lock()
    yield engine
    engine.unlock()


only_psql = pytest.mark.parametrize("engine", ["psql"], indirect=True)


def block(host, engine, line):
    host.send(line, timeout_ms=0)
    until(engine.waiting, "the statement waits for the lock")


def test_a_statement_is_cancelled(any_host, engine):
    any_host.repl(engine.client)
    block(any_host, engine, "delete from t;")
    any_host.control("close").expect(has=CANCELLED, status="completed")
    assert engine.rows() == [1, 1]


def test_the_rest_of_the_line_never_runs(any_host, probe, engine):
    any_host.repl(engine.client)
    block(any_host, engine, "delete from t; delete from u; commit;")
    is_leashed = probe and sys.platform == "linux"
    any_host.control("close").expect(has=CANCELLED if is_leashed else MAY_COMMIT)
    assert engine.rows() == [1 if is_leashed else 0, 1]


@linux
def test_a_paused_client_in_a_shell_is_cancelled(host, place, engine):
    host.repl("bash --norc")
    host.send(f"{engine.client}; touch later")
    block(host, engine, "delete from t; delete from u;")
    host.control("pause").expect(status="paused")
    host.control("close").expect(has=CANCELLED)
    assert engine.rows() == [1, 1] and not (place.work / "later").exists()


def test_one_statement_in_a_command_is_cancelled(any_host, place, engine):
    command = f"{engine.client} {engine.one_query} 'delete from t'; touch later"
    any_host.start(command, run_in_background=True)
    until(engine.waiting, "the statement waits for the lock")
    any_host.control("close").expect(has=CANCELLED)
    assert engine.rows() == [1, 1] and not (place.work / "later").exists()


@only_psql
@pytest.mark.parametrize("reader", ["tee log", "psql {arguments}"])
def test_a_client_whose_child_reads_its_output_is_cancelled(host, engine, reader):
    reader = reader.format(arguments=engine.client.removeprefix("psql "))
    command = f"exec {engine.client} -c 'delete from t' > >({reader})"
    host.start(f'bash -c "{command}"', run_in_background=True)
    until(engine.waiting, "the statement waits for the lock")
    host.control("close").expect(has="statement")
    assert engine.rows() == [1, 1]


@only_psql
def test_a_client_with_its_output_in_a_pipe_is_cancelled(any_host, engine):
    any_host.repl(engine.client)
    any_host.send("\\o | cat > out.txt")
    block(any_host, engine, "delete from t;")
    any_host.control("close").expect(has=CANCELLED)
    assert engine.rows() == [1, 1]


@linux
def test_a_client_that_waits_for_its_child_is_just_ended(host, engine):
    host.repl(engine.client)
    host.send("\\! cat").expect(status=WAITING)
    assert "statement" not in host.control("close").body


@only_psql
def test_expiry_cancels(place, engine):
    # A busy client expires only if it is taken to wait for input, which needs what looks like a
    # prompt, on a system that does not say what a process waits for.
    place.env["REPLHOLD_PROBE"] = "off"
    place.configure('idle_expiry = "1s"')
    host = place.serve()
    command = f"printf 'Deleting: '; {engine.client} -c 'delete from t'"
    host.start(command, run_in_background=True)
    until(engine.waiting, "the statement waits for the lock")
    until(lambda: not engine.waiting(), "the statement is cancelled")
    assert engine.rows() == [1, 1]


@linux
def test_a_script_goes_no_further(host, place, engine):
    (place.work / "script.sql").write_text("delete from t; delete from u;\ndelete from u;\n")
    option = "-f" if engine.client.startswith("psql") else "--force <"
    host.start(f"{engine.client} {option} script.sql", interactive=False, run_in_background=True)
    until(engine.waiting, "the statement waits for the lock")
    host.control("close").expect(has=CANCELLED)
    assert engine.rows() == [1, 1]


@only_psql
def test_an_ephemeral_servers_end_cancels(place, engine):
    host = place.serve("--ephemeral")
    host.repl(engine.client)
    block(host, engine, "delete from t;")
    host.kill()
    until(lambda: not engine.waiting(), "the statement is cancelled")
    assert engine.rows() == [1, 1]


@only_psql
def test_a_statement_that_finished_first_is_not_called_cancelled(host, engine):
    host.repl(engine.client)
    block(host, engine, "delete from t;")
    host.control("pause")
    assert engine.rows() == [0, 1]
    assert CANCELLED not in host.control("close").expect(has="may have finished first").body


@only_psql
def test_an_unanswered_cancel_is_told_on_the_command_line(host, place, engine):
    host.repl(engine.client)
    block(host, engine, "delete from t;")
    postmaster = int(engine.ask("select split_part(pg_read_file('postmaster.pid'), chr(10), 1)"))
    os.kill(postmaster, signal.SIGSTOP)
    try:
        assert MAY_COMMIT in place.cli("close", "s").stdout
    finally:
        os.kill(postmaster, signal.SIGCONT)
    assert MAY_COMMIT in place.cli("logs", "s").stdout


@only_psql
def test_a_transaction_is_listed_while_it_runs_and_is_lost_at_close(host, place, engine):
    host.repl(engine.client)
    assert "transaction" not in host.call("session_list").text
    host.send("begin;\ndelete from u;")
    block(host, engine, "delete from t;")
    assert "status=running transaction=open transaction_age=" in host.call("session_list").text
    assert "running (transaction open, " in place.cli("ls").stdout
    assert '"transaction_since_ms"' in place.cli("ls", "--json").stdout
    host.control("close").expect(has=CANCELLED, transaction="rolled_back")
    assert engine.rows() == [1, 1]


@linux
@only_psql
def test_a_commit_after_the_cancelled_statement_is_not_sent(host, engine):
    host.repl(engine.client)
    block(host, engine, "begin; delete from u; delete from t returning n; commit;")
    host.control("close").expect(has=CANCELLED, transaction="rolled_back")
    assert engine.rows() == [1, 1]


def test_an_idle_client_is_just_ended(any_host, engine):
    any_host.repl(engine.client)
    any_host.send("select 1;\nselect")
    assert "statement" not in any_host.control("close").body


@linux
def test_a_client_that_only_a_relay_reaches_gets_the_key(host, place, engine):
    # Under another name it is as hidden from us as one on another machine.
    program, arguments = engine.client.split(" ", 1)
    real = servers.ask(f"ls /usr/lib/postgresql/*/bin/{program} || command -v {program}")
    (place.work / "far").symlink_to(real.split()[-1])
    host.repl(f"script -qc 'env -u PSQLRC ./far {arguments}' /dev/null")
    block(host, engine, "delete from t;")
    host.control("close").expect(has=CANCELLED)
    assert engine.rows() == [1, 1]


def test_redis_cannot_cancel_but_drops_what_only_waits(host):
    with servers.redis() as arguments:

        def ask(command):
            return servers.ask(f"redis-cli {arguments} {command}")

        ask("config set lua-time-limit 1")
        host.repl(f"redis-cli {arguments}")
        host.send("blpop jobs 0", timeout_ms=0)
        until(lambda: "blocked_clients:1" in ask("info clients"), "it blocks")
        assert "statement" not in host.control("close").body

        host.repl(f"redis-cli {arguments}")
        host.send("eval 'while true do end' 0", timeout_ms=0)
        try:
            until(lambda: "BUSY" in ask("ping"), "it runs")
            host.control("close").expect(has=MAY_COMMIT)
        finally:
            ask("script kill")
