"""Input reaches only what its sender saw, as it was written."""

import fcntl
import json
import socket
import struct

import pytest
from host import WAITING, python, until

GATE = "until [ -e go ]; do sleep 0.02; done"
CHAT = "import readline\nwhile True: print('got', repr(input('>>> ')))\n"
BLOCK = "def f():\n    a = 6\n\n    return a * 7\nprint(f())"
PAGER_QUESTION = "--Type <RET> for more, q to quit, c to continue without paging--"


def test_question_raised_by_a_parallel_call_is_not_answered(any_host, place):
    any_host.repl("bash --norc")
    for question in "rm -i precious", "read -sp 'Password: '", "echo 'Go on? [y/n]'; head -1":
        (place.work / "precious").touch()
        asked, blind = any_host.send_together(question, "yes | head -1")
        asked.expect(status=WAITING)
        blind.refused("Nothing was sent", "not seen")
        any_host.send("no").expect(status=WAITING, prompt_type=None)
        assert (place.work / "precious").exists()


def test_question_that_another_caller_raised_is_not_answered(place):
    (place.work / "precious").touch()
    mine, theirs = place.serve(), place.serve()
    mine.repl("bash --norc")
    theirs.send("rm -i precious")
    mine.send("yes | head -1").refused("remove regular empty file")
    assert place.cli("send", "s", "n").returncode == 0
    assert (place.work / "precious").exists()


def test_first_input_does_not_answer_a_question_at_start_up(host):
    host.start("read -p 'Update now? [Y/n] ' answer; echo got $answer", run_in_background=True)
    host.send("echo hello").refused("Update now?")
    host.send("n").expect(has="got n", status="completed")


@pytest.mark.parametrize(
    ("then", "naming"), [("read -sp 'Password: '", "not seen"), ("read -p 'Name: '", "has gone")]
)
def test_question_that_timed_out_is_not_answered(any_host, place, then, naming):
    script = f"read -t 2 -sp 'Password: '; echo; touch gone; {then}; echo got $REPLY"
    any_host.start(script).expect(prompt_type="password")
    until((place.work / "gone").exists, "the question times out")
    any_host.send("hunter-two").refused(naming)
    any_host.send("ada").expect("got ada" if "Name" in then else None, status="completed")
    assert b"hunter" not in place.stored()


def test_password_and_the_next_command_may_be_written_together(host):
    host.repl("bash --norc")
    host.send("read -sp 'Password: ' word").expect(prompt_type="password")
    host.send_together("four", "echo ${#word}")[1].expect("4")


def test_password_prompt_buried_by_output_is_still_answered(host, place):
    host.start(f"({GATE}; echo chatter) & read -sp 'Password: '; echo ${{#REPLY}}")
    (place.work / "go").touch()
    until(lambda: host.read(grep="chatter").body, "the job prints")
    host.send("four").expect(has="4", status="completed")


def test_block_stops_at_a_confirmation_unless_it_answers_it(any_host, place):
    (place.work / "precious").touch()
    any_host.repl("bash -c 'while read -p \"cmd> \" line; do $line; done'")
    any_host.send("rm -i precious\nyes").expect(prompt="cmd> ")
    assert not (place.work / "precious").exists()
    (place.work / "precious").touch()
    any_host.send("rm -i precious\nyes please").expect(has="line 2 of 2 was not sent")
    assert (place.work / "precious").exists()


def test_text_that_looks_like_a_question_goes_through_cat(host):
    host.repl("cat >/dev/null")
    host.send("Go on? [y/n]\nnext").expect("")


@pytest.mark.parametrize("wrap", ["{}", "script -qc '{}' /dev/null"])
@pytest.mark.parametrize("command", ["python3 chat.py", "python3 -m chat -i"])
def test_script_with_pythons_prompt_gets_its_lines(any_host, place, wrap, command):
    (place.work / "chat.py").write_text(CHAT)
    any_host.repl(wrap.format(command))
    any_host.send("if a: b\n\n  c").expect("got 'if a: b'\ngot ''\ngot '  c'")


@pytest.mark.parametrize(
    "command", ["script -qc 'python3 -q' /dev/null", "python3 -c 'import code; code.interact()'"]
)
def test_repl_that_shows_itself_runs_a_block_as_a_file(host, command):
    host.repl(command)
    host.send(BLOCK).expect("42", prompt=">>> ")
    host.send("1 / 0\nprint('went on')").expect(has="ZeroDivisionError")
    assert not host.read(grep="^went on").body


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_repl_that_might_be_a_script_still_runs_a_block(any_host, version):
    any_host.repl(f"{python(version)} -c 'import code, readline; code.interact(banner=\"\")'")
    any_host.send(BLOCK).expect("42", prompt=">>> ")
    any_host.send("for n in 1, 2:\n    s = '''\n\n'''\n    print(len(s))").expect(
        "2\n2", prompt=">>> "
    )


def test_only_gdb_has_its_pager_answered(host):
    host.start(f"printf -- '{PAGER_QUESTION}'; read key; echo got $key").expect(status=WAITING)
    host.send("mine").expect("got mine")
    host.repl("gdb -q -nx")
    host.send("set pagination on\nset height 5\nhelp all").expect(
        has="Command class", prompt="(gdb) "
    )


@pytest.mark.parametrize("shell", ["bash --norc", "bash --norc --noediting"])
def test_psqls_tag_means_nothing_in_a_shell(host, shell):
    host.repl(f"PS1='$ ' {shell}")
    host.send(r"printf '\e]7787;-\a'; echo kept").expect("kept", prompt="$ ", prompt_type=None)


@pytest.mark.parametrize("shell", ["bash --norc", "zsh -f"])
def test_control_characters_in_a_line_stay_text(any_host, shell):
    any_host.repl(shell)
    any_host.send("printf %s 'a\x1b[31m\x15\x7f\x17b' | wc -c").expect("10")


def test_control_characters_are_quoted_for_readline(any_host):
    any_host.repl()
    any_host.send("len('a\x15\x1b\x7fb')").expect("5")


@pytest.mark.parametrize("command", ["node", "sh"])
def test_control_characters_that_cannot_be_quoted_are_refused(host, place, command):
    host.repl(command)
    host.send("# off\x15touch ran").refused("control character", "shell_send_raw")
    host.send("1\n# off\x15touch ran").refused("control character")
    assert not (place.work / "ran").exists()


def test_output_that_begins_like_the_input_is_kept_with_echo_off(host):
    host.repl("stty -echo; python3 -q")
    host.send("42+0").expect("42")


def test_wait_for_waits_for_the_end_of_the_line(host, place):
    begin = GATE.replace("go", "begin")
    host.start(f"{begin}; printf ready; {GATE}; printf ' not\\nready\\n'; sleep 600", timeout_ms=0)
    (place.work / "begin").touch()
    until(lambda: host.read(grep="ready").body, "half the line is out")
    reading = host.begin("session_read", session_id="s", wait_for="^ready$")
    host.call("session_list")
    host.call("session_list")
    assert not reading.done()
    (place.work / "go").touch()
    host.finish(reading).expect("ready not\nready")


def test_late_output_is_kept_for_the_caller_whose_it_is(place):
    mine, theirs = place.serve(), place.serve()
    mine.repl("bash --norc")
    mine.send(f"{GATE}; echo mine", timeout_ms=50).expect(status="running")
    (place.work / "go").touch()
    theirs.send("echo theirs").expect("theirs")
    mine.send("echo more").expect("mine\nmore")
    theirs.read().expect("")


def test_late_cell_is_kept_for_the_caller_whose_it_is(place):
    mine, theirs = place.serve(), place.serve()
    slow = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\nprint('mine'); 1 / 0"
    mine.cell(slow, timeout_ms=50).expect(status="running")
    (place.work / "go").touch()
    theirs.cell("print('theirs')").expect("theirs", cell=2)
    mine.read("python").expect(has="mine\n", cell=1, error="ZeroDivisionError")


def test_crowded_session_can_be_listed_and_closed(host, place, monkeypatch):
    host.start("sleep 600", timeout_ms=0)
    monkeypatch.chdir(place.run_folder())
    body = json.dumps({"version": 1, "op": {"name": "read", "wait_for": None, "screen": False}})
    crowd = [socket.socket(socket.AF_UNIX) for _ in range(200)]
    for peer in crowd:
        peer.connect("socket")
        peer.sendall(struct.pack(">I", len(body)) + body.encode())
    other = place.serve()
    other.read().refused("200 callers")
    other.call("session_list").expect(has="session_id=s status=running")
    other.control("close").expect(status="completed", signal="SIGTERM")
    assert b'"completed"' in crowd[0].recv(1000)
    for peer in crowd:
        peer.close()


def test_start_keeps_its_timeout_behind_a_stuck_lock(host, place):
    host.start("true")
    with open(place.run_folder().parent.parent / "lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        host.start("true", timeout_ms=200).refused("Nothing was started", "lock")
    host.start("echo free").expect("free")
