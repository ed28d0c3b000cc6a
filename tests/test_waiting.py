"""Starting with input, waiting for output or for any of several sessions, and odd ways to wait."""

import os

import pytest
from host import WAITING, is_alive, until

linux = pytest.mark.linux


def test_input_is_submitted_once_the_program_is_ready(any_host):
    any_host.start("sleep 0.2; python3", input="x = 40\nx + 2").expect(has="information.\n42")
    any_host.start("sqlite3", "db", input="select no;\nselect 1;", stop_on_error=True).expect(
        has="line 2 of 2 was not sent", failed="true"
    )


def test_input_at_the_start_answers_no_question(host, place):
    (place.work / "notes").touch()
    host.start("rm -i notes", input="yes").expect(has="Nothing was sent", status=WAITING)
    assert (place.work / "notes").exists()
    host.send("y").expect(status="completed")


def test_input_at_the_start_is_not_typed_on_a_guess_from_silence(place):
    host = place.serve(REPLHOLD_PROBE="off")
    host.start("cat", input="hunter2").expect(has="input was not sent", guess="weak")
    assert b"hunter2" not in place.stored()


def test_input_that_cannot_be_sent_leaves_the_reply_whole(host):
    host.start("echo bye", input="a").expect(
        "bye\n[replhold: input was not sent: the program ended]"
    )
    host.start("sleep 600", input="a", timeout_ms=50).expect(has="was not sent", status="running")
    host.start("cat", "other", input="a", interactive=False).refused("interactive")
    host.start("cat", "other", wait_for="(").refused("wait_for")
    host.read("other").refused("No session")


def test_input_in_the_background_is_typed_but_not_waited_for(host):
    line = "import time; time.sleep(600)"
    host.start("python3 -q", input=line, run_in_background=True).expect(status="running")
    host.read(grep="sleep").expect(matches=1)


def test_start_returns_at_what_it_waits_for(any_host):
    reply = any_host.start(
        "echo starting; sleep 0.2; echo listening; sleep 600", wait_for="^listen"
    )
    reply.expect("starting\nlistening", status="running")


def test_send_waits_for_output_and_not_for_its_own_echo(any_host):
    any_host.repl("bash --norc")
    any_host.send("sleep 0.2; echo up; sleep 600", wait_for="up").expect("up", status="running")
    any_host.control("interrupt")
    any_host.send("false", wait_for="up").expect(status=WAITING, last_exit=1)
    any_host.send("(sleep 0.3; echo; echo up) &", wait_for="^up").expect(has="up")


def test_match_does_not_cut_a_block_short(host):
    host.repl("sqlite3")
    host.send("select 1;\n.shell sleep 0.2\nselect 42;", wait_for="1")
    until(lambda: host.read(grep="^42$").body, "the last line is run")


def test_read_of_several_gives_the_first_and_loses_nothing(host):
    for name in "ab":
        host.start(f"until [ -e {name} ]; do sleep 0.01; done; echo {name}", name, timeout_ms=0)
    host.start("read; echo early; sleep 600", "slow")
    host.raw(session_id="slow", keys=["enter"], timeout_ms=0)
    host.read("a,b", timeout_ms=50).expect(status="running")
    for name, ids in ("b", "slow,a, b"), ("a", ["slow", "a", "b"]):
        host.start(f"touch {name}", "touch")
        host.read(ids).expect(name, session_id=name, exit_code=0)
    host.read("a,b").expect("", status="completed")
    host.read("a,nobody").refused('No session "nobody"')
    host.read("a,b", grep="x").refused("Name one")


def test_sessions_that_ended_unheard_are_named_once(host, place):
    for name in "ab":
        host.start("until [ -e go ]; do sleep 0.01; done", name, run_in_background=True)
    host.repl("cat", "closed")
    host.control("close", "closed")
    host.repl()
    (place.work / "go").touch()
    until(lambda: "running" not in place.cli("ls").stdout, "both end")
    host.send("1").expect(ended="a,b")
    host.send("1").expect(ended=None)


@pytest.mark.parametrize(
    ("code", "doing"),
    [
        ("while True: pass", "computing"),
        ("__import__('os').system('sleep 600')", "sleeping"),
        pytest.param("__import__('time').sleep(600)", "sleeping", marks=linux),
        pytest.param("import os; os.read(os.pipe()[0], 1)", "blocked", marks=linux),
        pytest.param(
            "import socket; a, b = socket.socketpair(); a.settimeout(600); a.recv(1)",
            "blocked",
            marks=linux,
        ),
    ],
)
def test_running_program_says_what_it_is_doing(host, code, doing):
    host.repl().expect(doing=None)
    host.send(code, timeout_ms=100).expect(status="running")
    until(lambda: host.read(timeout_ms=0).fields.get("doing") == doing, doing)


def test_guess_from_looks_alone_is_weak(place):
    host = place.serve(REPLHOLD_PROBE="off")
    host.repl("while read -p 'Name: '; do :; done").expect(sure="false", guess="weak")
    host.send("it").expect(sure="false", guess=None)


LOOP = """
import os, select, signal, sys, time
def answer(): print(eval(input()), end='\\ncmd> ', flush=True)
"""
WAITS = {
    "nested-epoll": """
inner, outer = select.epoll(), select.epoll()
inner.register(0, select.EPOLLIN); outer.register(inner, select.EPOLLIN)
while outer.poll(): answer()""",
    "sigio": """
import fcntl
signal.signal(signal.SIGIO, lambda *_: select.select([0], [], [], 0)[0] and answer())
fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid()); fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
while True: signal.pause()""",
    "clock": """
while True:
    if select.select([0], [], [], 0.2)[0]: answer()
    print(f'\\r{time.time():.1f} cmd> ', end='', flush=True)""",
    "main-thread-gone": """
import ctypes, threading
threading.Thread(target=lambda: [answer() for _ in range(9)]).start()
ctypes.CDLL(None).pthread_exit(None)""",
    "naps": """
while True:
    if select.select([0], [], [], 0)[0]: answer()
    time.sleep(0.05)""",
}


@linux
@pytest.mark.parametrize("wait", WAITS.values(), ids=WAITS)
def test_odd_wait_for_input_is_found(host, place, wait):
    (place.work / "odd.py").write_text(f"{LOOP}print('cmd> ', end='', flush=True){wait}")
    host.repl("python3 odd.py")
    host.send("6 * 7").expect(has="42", status=WAITING)


@linux
def test_repl_in_a_session_of_its_own_is_found(host):
    host.repl("setsid -w python3 -Iq")
    host.send("6 * 7").expect("42", status=WAITING)


def test_timed_pause_without_a_prompt_is_not_sure(host):
    host.start("echo step; read -t 30").expect("step", status=WAITING, sure="false")


@linux
def test_id_in_other_letters_is_another_sessions(host, place):
    host.repl("cat", "a")
    # This is how a disk that ignores case shows it.
    link = next(place.state.glob("workspaces/*/ids/a"))
    link.with_name("A").symlink_to(os.readlink(link))
    host.control("close", "A").refused('No session "A"')
    host.start("cat", "A").refused("same name")
    assert is_alive(place.meta("a")["pid"])
