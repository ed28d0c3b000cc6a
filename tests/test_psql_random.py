"""Seeded random scripts: `transaction` may be absent, but a second connection never refutes it."""

import collections
import os
import random
import subprocess

import pytest
import servers
from host import WAITING

# For a longer run: REPLHOLD_SEEDS=500 pytest -s tests/test_psql_random.py
SEEDS = int(os.environ.get("REPLHOLD_SEEDS", "6"))
SENDS = 25
OPTIONS = ["", "-At", "-q", "-X -At", "-v ON_ERROR_ROLLBACK=on", "-Atq -v ON_ERROR_STOP=1"]
# Each transaction that is begun takes a number, which no rollback gives back, and stores it.
SCHEMA = """
create sequence begun; create table marks (n int); create table t (a text, b text, c text);
create table once (n int unique deferrable initially deferred)
"""
MARK = "insert into marks values (nextval('begun'));"
ENDINGS = ["commit;", "end;", "COMMIT work;", "commit \\g \\\\", "rollback;", "abort;"]
HARMLESS = [
    "select 'ROLLBACK';",
    "select 'COMMIT';",
    "select E'x\\nERROR:  y\\nBEGIN';",
    "select $a$; rollback; $$ $a$;",
    "select ';\nrollback;\n';",
    "select 1 as a$b$;",
    "/* /* nested */ ; rollback; */ select 1;",
    "select 1 -- ; commit;\n;",
    "do $$ begin raise notice 'x'; end $$;",
    "create or replace function f() returns int begin atomic select 1; end;",
    "\\echo ROLLBACK \\\\",
    "savepoint s;",
    "rollback to s;",
    "release s;",
    "insert into t values ('commit');",
]
HARMFUL = ["select 1 / 0;", "nonsense;", "insert into once values (1), (1);"]
COPIES = [
    "copy t from stdin delimiter ';';\n2;rollback;x\nit's;commit;/*\n\\.",
    "copy t from stdin;\nrollback;\n\\.",
]
DROP = "select pg_terminate_backend(pg_backend_pid());"
STATES = {"idle": "none", "idle in transaction": "open", "idle in transaction (aborted)": "failed"}


@pytest.fixture(scope="module")
def server():
    with servers.postgres() as arguments:
        servers.ask(f'psql -X {arguments} -c "{SCHEMA}"')
        yield arguments


@pytest.fixture
def witness(server):
    """Gives the session's state on the server, and how many transactions are uncommitted."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    query = """select
        (select state from pg_stat_activity where application_name = '{}'
         order by backend_start desc limit 1),
        (select last_value - (not is_called)::int from begun) - (select count(*) from marks);
    """
    with subprocess.Popen(f"exec psql -XAt {server}", shell=True, **pipes) as psql:

        def look(name):
            psql.stdin.write(query.format(name).strip() + "\n")
            state, uncommitted = psql.stdout.readline().strip().split("|")
            # In the middle of a COPY it is active, and only an absent field is right.
            return STATES.get(state), int(uncommitted)

        yield look


def script(chance, is_inside):
    """Only its first statement begins a transaction, so that each takes exactly one number."""
    text = "" if is_inside or chance.random() < 0.2 else f"begin; {MARK}" + chance.choice(" \n")
    kinds = [HARMLESS, ENDINGS, HARMFUL, COPIES, [DROP]]
    for kind in chance.choices(kinds, [50, 28, 13, 6, 3], k=chance.randint(1, 4)):
        text += chance.choice(kind) + ("\n" if kind is COPIES else chance.choice("  \n"))
    return text.rstrip()


def test_the_transaction_is_never_wrong(host, server, witness):
    said = collections.Counter()
    for seed in range(SEEDS):
        chance, name, sent = random.Random(seed), f"seed{seed}", []
        host.repl(f"PGAPPNAME={name} psql {OPTIONS[seed % len(OPTIONS)]} {server}", name)
        state, uncommitted = witness(name)
        for _ in range(SENDS):
            lost_before = uncommitted - (state != "none")
            sent.append(script(chance, state != "none"))
            reply = host.send(sent[-1], name).expect(status=WAITING, sure=None)
            claim = reply.fields.get("transaction")
            state, uncommitted = witness(name)
            is_lost = uncommitted - (state != "none") > lost_before
            truth = "rolled_back" if is_lost else state
            assert claim in (truth, None), (seed, truth, reply, sent[-3:])
            said[claim] += 1
            # A block that was stopped may have left a statement unfinished.
            if "prompt_type" in reply.fields:
                host.control("interrupt", name)
                state, uncommitted = witness(name)
        host.control("close", name)
    print(dict(said))
    assert said[None] <= 0.05 * said.total(), said
    assert all(said[state] for state in ("none", "open", "failed", "rolled_back")), said
