"""Named databases: their rules hold in the kernel and in the native client, and their passwords
reach nothing that we show or keep."""

import subprocess
from pathlib import Path

import pytest
import servers
from engines import ENDLESS, SERVERS, on
from host import BINARY, PROJECT, python

# As a password manager makes one, and as people paste it into a URL.
PASSWORD = "s3cr/et@pa?ss#é"
IDLE_LIMIT = {
    "postgres": "show idle_in_transaction_session_timeout;",
    "mariadb": "select @@idle_transaction_timeout;",
    "mysql": "select @@wait_timeout;",
}


def all_that_is_kept(place):
    files = [
        path for path in place.root.rglob("*") if path.is_file() and path.name != "config.toml"
    ]
    return b"".join(path.read_bytes() for path in files)


def command_lines():
    return subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, check=True).stdout


@pytest.fixture
def clients(place):
    """A server whose PATH has MySQL's client and DuckDB's."""
    (duckdb,) = PROJECT.glob("target/test-env/duckdb-cli/lib/*/site-packages/*/duckdb")
    folders = [servers.MYSQL, duckdb.parent, BINARY.parent]
    return place.serve(PATH=":".join([*map(str, folders), place.env["PATH"]]))


@on(*SERVERS)
def test_password_is_neither_shown_nor_kept(db, place, clients):
    url = db.url_with_password(PASSWORD)
    wrong = url.replace(PASSWORD, PASSWORD + "x")
    place.configure(f"[database.shop]\nurl = '{url}'\n[database.wrong]\nurl = '{wrong}'\n")
    replies = [
        db.run("db = replhold.db('shop')\nprint(db)\ndb.sql('select * from t')"),
        db.fails("replhold.db('wrong')", "Could not connect to wrong"),
        db.run("import sys\nerror = sys.last_value"),
        db.host.state("vars"),
        db.host.state("vars", name="db"),
        db.host.state("checkpoint", name="saved").expect(),
        db.host.state("export", path="out.ipynb").expect(),
        db.host.state("restart"),
        db.host.state("restore", name="saved"),
        db.run("len(db.sql('select * from t'))").expect(has="3\n"),
        clients.start("replhold db shop", input="select word from t;").expect(has="three"),
        clients.call("session_list"),
    ]
    said = "".join(reply.text for reply in replies) + place.cli("doctor").stdout
    for text in said.encode(), command_lines(), all_that_is_kept(place):
        assert b"s3cr" not in text and b"pa?ss" not in text


@on("postgres")
def test_url_from_a_variable_is_found_again_after_a_restore(db, place):
    url = db.url_with_password(PASSWORD)
    place.configure("[database.shop]\nurl_env = 'SHOP_URL'\n")
    db.fails("replhold.db('shop')", "SHOP_URL is not set")
    db.host.control("close", "python")
    host = place.serve(SHOP_URL=url)
    code = "import os, replhold\na, b = replhold.db('shop'), replhold.db(os.environ['SHOP_URL'])"
    host.cell(code, python=python("3.13", full=True)).expect()
    host.state("checkpoint", name="saved").expect()
    host.state("restart")
    host.state("restore", name="saved").expect()
    host.cell("len(a.sql('table t')), len(b.sql('table t'))").expect(has="(3, 3)")
    assert b"s3cr" not in all_that_is_kept(place)
    db.host.state("restore", name="saved", session_id="other", python=python("3.13", full=True))
    db.host.cell("b.sql('table t')", session_id="other").expect(
        has="Checkpoints keep no password", error="DatabaseError"
    )


def test_rules_hold_in_the_kernel_and_in_the_client(db, place, clients):
    db.run("db.close()")
    options = "&options=-c%20work_mem%3D5MB" if db.engine == "postgres" else ""
    rules = "read_only = true\nstatement_timeout = '300ms'\ntransaction_timeout = '1m'\n"
    place.configure(
        f"\ufeff[database.shop]\nurl = '{db.url}{options}'\n{rules}".replace("\n", "\r\n")
    )
    db.run("db = replhold.db('shop', read_only=False, statement_timeout=600)")
    db.fails("db.write('delete from t', commit=True)", "shop is read-only")
    db.fails(f"db.sql({ENDLESS[db.engine]!r})", "statement_timeout (0.3s)")
    db.run("db.close()")

    started = clients.start("replhold db shop").expect(status="awaiting_input")
    clients.send("select word from t where n = 3;").expect(has="three", failed=None)
    for statement in "delete from t;", "drop table t;":
        clients.send(statement).expect(failed="true")
    if db.engine in SERVERS:
        clients.send(f"{ENDLESS[db.engine]};").expect(status="awaiting_input")
        clients.send(IDLE_LIMIT[db.engine]).expect(
            has="1min" if db.engine == "postgres" else " 60 "
        )
    else:
        assert "cannot keep statement_timeout" in started.body
    if db.engine == "postgres":
        clients.send("show work_mem;").expect(has="5MB", transaction="none")
    clients.control("close")
    assert db.numbers() == "1 2 3"


@on("mysql")
def test_a_certificate_that_is_asked_for_is_checked(db):
    authority = Path(db.place.partition("=")[2]).with_name("data") / "ca.pem"
    db.fails(f"replhold.db('{db.url}&ssl_ca={authority}')", "certificate")


def test_bad_targets_and_entries_are_explained(host, place):
    (place.work / "rows.csv").write_text("a,b\n")
    (place.work / "config.toml").write_text("[database.planted]\nurl = 'sqlite://'\n")
    place.configure(
        "[database]\nbare = 'postgres://u:s3cret@h/d'\n"
        "[database.typo]\nurl = 'sqlite://'\nreadonly = true\n"
        "[database.relative]\nurl = 'sqlite:///shop.db'\n"
        "[database.swapped]\nurl_env = 'postgres://u:s3cret@h/d'\n"
        "[database.good]\nurl = 'sqlite://'\n"
    )
    host.cell("import replhold\nreplhold.db('good')").expect("<Database good, SQLite>")
    for target, cause in {
        "'bare'": "url = ",
        "'typo'": "unknown field `readonly`",
        "'relative'": "whole path",
        "'swapped'": "bare name of a variable",
        "'planted'": "Named: bare, good, relative, swapped, typo",
        "'shop.db'": "no file",
        "'rows.csv'": "duckdb://",
        "'oracle://h/d'": "postgres://",
        "object()": "psycopg 3",
        "'good', statement_timeout='5s'": "number of seconds",
    }.items():
        reply = host.cell(f"replhold.db({target})").expect(has=cause, error="DatabaseError")
        assert "s3cret" not in reply.text
    assert not (place.work / "shop.db").exists()
    doctor = place.cli("doctor").stdout
    assert "[database.typo]" in doctor and "s3cret" not in doctor
    assert "Named: bare" in place.cli("db").stderr
    assert place.cli("db", "good", "select 6 * 7").stdout == "42\n"
