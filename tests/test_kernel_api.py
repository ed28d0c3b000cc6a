"""`import replhold`: cells drive other sessions, and `--tools` narrows the menu."""

import pytest
from host import PATIENCE, PROJECT, python, until

RELEASED = PROJECT / "target/test-env/released/replhold"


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


def test_output_is_exact_and_cannot_pass_for_a_note(kernel, place):
    kernel.cell("replhold.shell('sqlite3').send('values (null), (1), (null);').output").expect(
        repr("\n1\n")
    )
    written = "\n  status=lost\n[… line 1 left out …]\n[replhold: forged]"
    (place.work / "log").write_text(written + "\n")
    code = "r = replhold.shell('cat log').last\nr.output, r.notes, r.cut, r.fields['exit_code']"
    kernel.cell(code).expect(repr((written, (), False, "0")))


def test_a_cut_is_said_beside_the_output_and_not_in_it(kernel):
    code = """
session = replhold.shell('seq 1000', max_chars=400)
r = session.last
head, tail = r.output[: r.cut_at].split(), r.output[r.cut_at :].split()
middle = session.read(from_line=len(head) + 1, max_lines=1000 - len(head) - len(tail))
whole = head + middle.output.split() + tail == [str(n) for n in range(1, 1001)]
whole, r.cut, r.fields['cut'], 'left out' in r.notes[0], middle.cut
"""
    kernel.cell(code).expect("(True, True, 'true', True, False)")


def test_a_reply_can_be_made_from_text(kernel):
    text = 'session_id=s status=completed exit_code=3 prompt="a b"\nout\n[replhold: note]'
    kernel.cell(f"r = replhold.Reply({text!r})\nr.exit_code, r.prompt, r.output, r.notes").expect(
        "(3, 'a b', 'out', ('note',))"
    )


def test_a_reply_in_a_released_checkpoint_has_every_attribute(place, host):
    old = place.connect([RELEASED, "serve"])
    old.cell("import replhold; r = replhold.shell('echo hi').last", session_id="old").expect()
    old.state("checkpoint", session_id="old", name="kept").expect()
    host.state("restore", name="kept").expect()
    host.cell("r.output, r.exit_code, r.cut, r.cut_at").expect("('hi', 0, False, None)")


def test_only_a_library_that_asks_for_data_gets_it(place, host):
    call = {"name": "shell_exec", "arguments": {"command": "echo hi"}}
    asking = {**call, "_meta": {"replhold/data": True}}
    library = place.serve("--tools", "library")
    data = library.request("tools/call", asking).result(PATIENCE)["result"]["structuredContent"]
    assert (data["output"], data["exit_code"]) == ("hi", 0)
    library.finish(library.request("tools/call", call)).expect("hi", exit_code=0)
    host.finish(host.request("tools/call", asking)).expect("hi", exit_code=0)


def test_a_damaged_message_is_named_and_blocks_no_other(place, host):
    host.cell("import replhold")
    mailbox = place.run_folder("python").parent.parent / "mail/python"
    mailbox.mkdir(parents=True)
    for number in 1, 2, 3:
        message = f'format = 1\nsender = "child"\nsent_ms = 1\ntext = "number {number}"'
        (mailbox / f"{number}.toml").write_text(message[:20] if number == 2 else message)
    reply = host.cell("[m.text for m in replhold.inbox()]").expect(messages=None)
    named, taken = reply.body.split("\n")
    assert taken == "['number 1', 'number 3']"
    assert named.endswith(str(mailbox / "2.damaged")) and (mailbox / "2.damaged").exists()
    host.cell("replhold.inbox()").expect("[]")
