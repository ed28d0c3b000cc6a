"""`import replhold`: cells drive other sessions, and `--tools` narrows the menu."""

import pytest
from host import python, until


@pytest.fixture(params=["3.9", "3.13"])
def kernel(request, host):
    host.cell("import os, replhold", python=python(request.param)).expect()
    return host


def test_loop_of_calls_returns_one_line(kernel):
    code = """
with replhold.shell('sqlite3') as db:
    total = sum(int(db.send(f'select {n} * {n};').output) for n in range(50))
total, db.id in [session.id for session in replhold.sessions()]
"""
    kernel.cell(code).expect("(40425, False)")


def test_replies_are_typed_and_whole(kernel):
    code = """
os.mkdir('sub'); os.chdir('sub')
last = replhold.shell('seq 20000; echo $WORD ${PWD##*/}; exit 3', env={'WORD': 'hi'}).last
lines = last.output.split('\\n')
last.status, last.exit_code, last.signal, len(lines), lines[-1]
"""
    kernel.cell(code).expect("('completed', 3, None, 20001, 'hi sub')")
    code = "db = replhold.shell('sqlite3')\nr = db.send_raw('select 1;', keys='enter')"
    kernel.cell(f"{code}\nr.output, r.prompt, r.sure").expect("('1', 'sqlite> ', True)")


def test_long_list_of_sessions_is_whole(host):
    code = """
import replhold
started = {replhold.shell('cat # ' + 'x' * 60, session_id=f'{n:060}').id for n in range(60)}
{s.last.status for s in replhold.sessions() if s.id in started}, len(replhold.sessions())
"""
    host.cell(code).expect(has="({'awaiting_input'}, 61)")


def test_errors_raise_and_say_what_to_do(kernel):
    reply = kernel.cell("replhold.session('nope')").expect(has="No session", error="Error")
    assert reply.body.count("File ") == 1
    kernel.cell("replhold.Session('nope').send('x')").expect(has="nope", error="Error")


def test_cells_and_tools_see_the_same_sessions(host):
    host.repl("sqlite3", "db")
    host.send("create table t as select 42;", "db")
    host.cell("import replhold\nreplhold.session('db').send('select * from t;').output").expect(
        has="'42'"
    )
    host.cell("mine = replhold.shell('sqlite3', session_id='mine')")
    host.send("select 7;", "mine").expect("7")


def test_threads_and_forked_children_can_call(kernel):
    code = """
from concurrent.futures import ThreadPoolExecutor
import multiprocessing
def echo(n): return int(replhold.shell(f'echo {n}').last.output)
echo(0)
with multiprocessing.get_context('fork').Pool(2) as pool:
    print(pool.map(echo, range(4)))
with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(echo, range(8))))
"""
    kernel.cell(code).expect("[0, 1, 2, 3]\n[0, 1, 2, 3, 4, 5, 6, 7]")


def test_interrupt_cancels_the_call_and_spares_the_session(kernel, place):
    kernel.cell("py = replhold.shell('python3 -q')\npy.send('import time; x = 42');")
    slow = 'py.send(\'open("started", "w").close(); time.sleep(600)\')'
    kernel.cell(slow, timeout_ms=100).expect(status="running")
    until((place.work / "started").exists, "the call reaches the session")
    kernel.control("interrupt", "python").expect(status="idle", error="KeyboardInterrupt")
    kernel.cell("py.read(timeout_ms=50).status").expect("'running'")
    kernel.cell("py.interrupt().status, py.send('x').output").expect("('awaiting_input', '42')")


def test_session_handle_survives_a_checkpoint(kernel):
    kernel.cell("db = replhold.shell('sqlite3')\ndb.send('create table t as select 42;');")
    kernel.state("fork", name="copy").expect()
    kernel.cell("db.send('select * from t;').output", session_id="copy").expect("'42'")


def test_tools_flag_narrows_the_menu_but_not_what_cells_can_do(place):
    host = place.serve("--tools", "kernel")
    offered = {tool["name"] for tool in host.tools()}
    assert {"kernel_exec", "kernel_state", "shell_send", "session_control"} <= offered
    assert "shell_exec" not in offered
    host.cell("import replhold; replhold.shell('echo hi').last.output").expect(has="'hi'")
    offered = {tool["name"] for tool in place.serve("--tools", "terminal").tools()}
    assert "shell_exec" in offered and not {"kernel_exec", "kernel_state"} & offered


def test_input_is_still_seen_after_driving_a_session(kernel):
    kernel.cell("replhold.shell('true');")
    kernel.cell("input('a')").expect(status="awaiting_input", prompt="a", sure=None)
