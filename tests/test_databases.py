"""The other database clients: no pager, no history, whole rows, and no guess at a transaction."""

import pytest
import servers
from host import PROJECT

WIDE = ", ".join(f"'{'x' * 30}{n}' as c{n}" for n in range(12))


@pytest.fixture(scope="module")
def mariadb():
    with servers.mariadb() as arguments:
        yield arguments


@pytest.fixture(params=["sqlite3", "mariadb", "duckdb"])
def client(request, place):
    """Its command line, and a command that asks the same database one query."""
    if request.param == "mariadb":
        (place.home / "my.cnf").write_text("[mysql]\npager=less\n")
        arguments = f"{request.getfixturevalue('mariadb')} {place.root.name.replace('-', '_')}"
        socket, name = arguments.split()
        servers.ask(f"mariadb {socket} -e 'create database {name}'")
        return (
            f"mariadb --defaults-file={place.home}/my.cnf {arguments}",
            f"mariadb {arguments} -Ne",
        )
    program = "sqlite3"
    if request.param == "duckdb":
        (program,) = PROJECT.glob("target/test-env/duckdb-cli/lib/*/site-packages/*/duckdb")
    command = f"{program} {place.work}/data"
    return command, f"{program} -list -noheader {place.work}/data"


def test_sql_client_is_clean_and_claims_no_transaction(any_host, place, client):
    command, ask = client
    any_host.repl(command).expect(transaction=None)
    any_host.send("create table t (n int);\nbegin;").expect(transaction=None)
    any_host.send("insert into t").expect("", prompt_type="continuation")
    assert "insert" not in any_host.send("values (42);\ncommit;").expect(prompt_type=None).body
    row = [line for line in any_host.send(f"select {WIDE};").body.splitlines() if "x0" in line]
    assert len(row) == 1 and all(f"{'x' * 30}{n}" in row[0] for n in range(12))
    many = " union all ".join(f"select {n}" for n in range(100, 160))
    any_host.send(f"{many};").expect(has="159", screen=None)
    any_host.raw(keys=["ctrl-d"]).expect(status="completed")
    assert servers.ask(f"{ask} 'select n from t'") == "42"
    assert not list(place.home.glob(".*history"))


def test_redis_transactions_are_followed(any_host, place):
    with servers.redis() as arguments:
        any_host.repl(f"redis-cli {arguments}").expect(transaction="none")
        any_host.send("multi\nset k 1").expect("OK\nQUEUED", transaction="open")
        any_host.send("discard").expect(transaction="rolled_back")
        any_host.send("multi\nset k 2\nnonsense\nexec").expect(transaction="rolled_back")
        any_host.send("watch k\nmulti\nset k 3")
        servers.ask(f"redis-cli {arguments} set k other")
        any_host.send("exec").expect("(nil)", transaction="rolled_back")
        assert servers.ask(f"redis-cli {arguments} get k") == "other"
        any_host.send(f"multi\nset k {'wide' * 100}\nexec").expect(transaction="none")
        any_host.send("get k").expect(f'"{"wide" * 100}"')
        any_host.send("multi")
        any_host.control("close").expect(transaction="rolled_back")
    assert not list(place.home.glob(".*history"))
