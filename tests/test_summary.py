"""`replhold summary`, and the same text in a server's instructions."""

import json
import os
import signal

import engines
import pytest
from host import WAITING, process_state, until

HELD_WRITE = "import replhold; shop = replhold.db(':memory:'); shop.write('create table t (a)')"


def summary(place, *flags):
    done = place.cli("summary", *flags)
    assert (done.returncode, done.stderr) == (0, ""), done
    return done.stdout


def lines(place, *flags):
    rows = [line[2:] for line in summary(place, *flags).splitlines() if line.startswith("- ")]
    return {row.split()[0]: row.partition(": ")[2] for row in rows}


def test_it_is_silent_and_writes_nothing_while_no_session_is_live(place, host):
    assert summary(place) == summary(place, "--hook") == ""
    assert not place.state.exists()
    host.start("echo done").expect(status="completed")
    assert summary(place, "--hook") == ""
    assert "As of" not in place.serve().greeting["instructions"]


def test_it_says_what_each_session_waits_for_and_puts_transactions_first(place, host):
    (place.work / "sums.py").write_text("total = 1\nprint(total)\n")
    host.repl("sqlite3 shop.db", "db")
    host.cell(HELD_WRITE).expect(transaction="open")
    host.repl("python3 -m pdb sums.py", "pdb")
    host.send("next", "pdb")
    host.repl("python3 -c 'import getpass; getpass.getpass()'", "login")
    host.repl("python3 -q", "half")
    host.raw("(1 +\n", "half")
    host.start("sleep 1000", "job", run_in_background=True)

    found = lines(place)
    assert next(iter(found)) == "python"
    assert found.pop("python").startswith("idle; transaction open, begun ")
    assert found == {
        "db": 'waits at "sqlite>"; does not show whether a transaction is open',
        "pdb": 'waits at "(Pdb)"; stopped at sums.py:2',
        "login": "waits for a password",
        "half": "waits for the rest of an incomplete input",
        "job": "running",
    }


def test_a_clients_open_transaction_is_named(place, host, database_servers):
    db = engines.Database("postgres", place, host, database_servers)
    host.repl(f"psql {db.url}", "db")
    host.send("begin;", "db").expect(transaction="open")
    assert "transaction open" in lines(place)["db"]
    host.send("rollback;", "db")
    assert "transaction" not in lines(place)["db"]


def test_it_holds_no_value_output_or_argument(place, host):
    host.cell("token = 'hunter2'; print(token)").expect("hunter2")
    host.repl("KEY=hunter2 python3 -qic 'key = \"hunter2\"'", "py")
    host.send("print(key)", "py").expect("hunter2")
    host.repl("python3 -q", "typing")
    host.raw("key = 'hunter2'", "typing")
    host.start("echo hunter2; sleep 1000", "job", wait_for="hunter2")
    host.repl("printf KEY=hunter2; cat", "unfinished")
    text = summary(place)
    assert "token" in text and "py (python3)" in text and "hunter2" not in text, text


@pytest.mark.parametrize(
    "kernel, code",
    [
        (None, "import os\nrows = [1]\n_hidden = 2\ntotal = 3"),
        ("javascript", "import os from 'node:os'; const rows = [1]; let total = 3"),
    ],
)
def test_a_kernels_variables_are_named_newest_first(place, host, kernel, code):
    host.cell(code, session_id="k", **({"kernel": kernel} if kernel else {})).expect()
    assert lines(place)["k"] == "idle; variables total, rows"


def test_the_names_follow_a_deletion_and_a_restore(place, host):
    host.cell("rows = [1]; total = 2")
    host.state("checkpoint", name="both").expect()
    host.cell("del rows")
    assert lines(place)["python"] == "idle; variables total"
    host.state("restore", name="both").expect()
    assert "rows" in lines(place)["python"]


def test_a_busy_kernel_is_described_and_its_next_reply_is_as_it_would_have_been(place, host):
    os.mkfifo(place.work / "gate")
    host.cell("rows = [1]")
    host.cell("print('before'); open('gate').read(); print('after')", timeout_ms=0)
    until(lambda: b"before\n" in place.stored(), "its first output")
    assert lines(place)["python"] == "running; variables rows"
    (place.work / "gate").write_text("")
    assert host.read("python").expect(status="idle", cell=2).body.endswith("after")


def test_unread_output_and_an_unseen_question_stay_unread(place, host):
    os.mkfifo(place.work / "gate")
    host.start("cat gate; read -p 'Delete all? [y/N] ' answer", run_in_background=True)
    (place.work / "gate").write_text("news\n")
    until(lambda: "Delete all?" in summary(place), "the question")
    host.send("y").refused("Delete all?")
    host.read().expect("news", status=WAITING)


def test_a_stopped_holder_is_named_and_the_others_are_still_described(place, host):
    host.repl(session_id="frozen")
    host.repl(session_id="well")
    pid = place.meta("frozen")["holder_pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        until(lambda: process_state(pid) == "T", "the holder's stop")
        assert lines(place) == {"frozen": "not answering", "well": 'waits at ">>>"'}
    finally:
        os.kill(pid, signal.SIGCONT)


def test_however_much_there_is_the_hook_prints_1500_characters_at_most(place, host):
    host.cell("globals().update({f'long_name_of_a_variable_{n}': n for n in range(5000)})")
    host.cell(HELD_WRITE).expect(transaction="open")
    starts = [
        host.begin("shell_exec", command="read -p '\"\\é\"> '", session_id=f"{'s' * 50}{number}")
        for number in range(30)
    ]
    for start in starts:
        host.finish(start).expect(status=WAITING)

    printed = summary(place, "--hook")
    assert len(printed) <= 1500
    output = json.loads(printed)["hookSpecificOutput"]
    assert output["hookEventName"] == "SessionStart"
    _, first, *others, last = output["additionalContext"].splitlines()
    assert first.startswith("- python (kernel): idle; transaction open")
    assert last == f"- and {30 - len(others)} more: see session_list"


def test_a_new_server_has_it_in_its_instructions_and_never_in_a_reply(place, host):
    host.repl(session_id="earlier")
    later = place.serve()
    assert later.greeting["instructions"].endswith(summary(place).rstrip())
    assert "earlier" not in later.start("echo hi").text
    assert "earlier" not in place.serve("--no-summary").greeting["instructions"]


def test_sessions_in_and_out_of_sandboxes_are_all_named_with_their_transactions(place, host):
    host.repl(session_id="free")
    place.serve("--sandbox").cell(HELD_WRITE, session_id="held", python="/usr/bin/python3")
    online = place.serve("--sandbox", "--allow-network")
    online.repl("sh", session_id="online")
    told = place.serve("--sandbox").greeting["instructions"]
    for text in [summary(place), told, place.serve().greeting["instructions"]]:
        assert "- held (kernel, in the sandbox): idle; transaction open" in text
        assert "- online (sh, in the online sandbox)" in text and "- free (python3)" in text
    assert "This server is in replhold's sandbox" in told and "no network" in told
    assert "no network" not in online.greeting["instructions"]
    online.send("env | grep -c BRIEFING", "online").expect("0")
