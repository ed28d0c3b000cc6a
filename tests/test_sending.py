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


def test_first_input_does_not_answer_a_question_at_start_up(host, place):
    ask = "read -p 'Update now? [Y/n] ' answer; echo got $answer"
    host.start(f"until [ -e go ]; do sleep 0.02; done; {ask}", run_in_background=True)
    (place.work / "go").touch()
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


@pytest.mark.parametrize(
    "asking",
    [
        "rm -ri precious",
        r"find precious -name keep -ok unlink {} \;",
        "echo precious/keep | xargs -p unlink",
        f"rm -i {'./' * 150}precious/keep",
    ],
    ids=["rm -ri", "find -ok", "xargs -p", "a long question"],
)
def test_other_confirmations_are_not_answered_unseen(host, place, asking):
    (place.work / "precious").mkdir()
    (place.work / "precious/keep").touch()
    host.repl("bash --norc")
    host.send_together(asking, "yarn")[1].refused("not seen")
    assert (place.work / "precious/keep").exists()


def test_block_that_answers_one_question_gives_the_next_only_an_answer(host, place):
    host.repl("touch a b c d; bash --norc")
    host.send("rm -i a b c d")
    host.send("n\nY\nq\nyarn test").expect(has="line 4 of 4 was not sent")
    assert [name for name in "abcd" if (place.work / name).exists()] == ["a", "c", "d"]


def test_question_buried_by_output_is_not_answered(host, place):
    (place.work / "precious").touch()
    host.repl("bash --norc")
    ask = GATE.replace("go", "ask")
    host.send(f"({GATE}; echo LOG''GED) & {ask}; rm -i precious", timeout_ms=50)
    (place.work / "ask").touch()
    until(lambda: b"remove regular" in place.stored(), "it asks")
    (place.work / "go").touch()
    until(lambda: b"LOGGED" in place.stored(), "output buries the question")
    host.send("yarn").refused("not seen")
    assert (place.work / "precious").exists()


def test_password_prompt_seen_in_a_look_up_is_not_answered_late(host, place):
    host.repl("bash --norc")
    host.send(f"{GATE}; read -t 2 -sp 'Password: '; echo; touch gone", timeout_ms=50)
    (place.work / "go").touch()
    until(lambda: host.read(max_lines=1).fields.get("prompt_type") == "password", "it asks")
    until((place.work / "gone").exists, "the question times out")
    host.send("hunter-two").refused("has gone")
    assert b"hunter" not in place.stored()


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


def test_block_that_goes_line_by_line_stops_at_pythons_error(host):
    host.repl("python3 -m code -q")
    host.send("@staticmethod\ndef g(): pass\nprint(4)").expect("4")
    reply = host.send("print('ValueErrors')\n1 / 0\nprint('went on')")
    reply.expect(has="line 3 of 3 was not sent")
    assert "ZeroDivisionError" in reply.body and "went on" not in reply.body


def test_repl_behind_a_relay_is_one_until_it_ends(host, place):
    (place.work / "chat.py").write_text(CHAT)
    host.repl("script -qc 'bash --norc' /dev/null")
    host.send("python3 -q").expect(prompt=">>> ")
    for asking, answer in ("_ = input('n: ')", "a"), ("breakpoint()", "c"):
        host.send(asking)
        host.send(answer).expect(prompt=">>> ")
        host.send("  x = 6\n  x * 7").expect("42")
    assert host.send("exit()").fields["prompt"].startswith("bash")
    host.send("python3 chat.py")
    host.send("a\nb").expect("got 'a'\ngot 'b'")


def test_script_that_imitates_gdbs_pager_is_not_answered(host, place):
    (place.work / "fake.py").write_text(f"input('(gdb) '); print('got', input('{PAGER_QUESTION}'))")
    host.repl("python3 fake.py")
    host.send("go").expect(status=WAITING)
    host.send("mine").expect("got mine")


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


@pytest.mark.parametrize("command", ["bash --norc", "zsh -f", "sqlite3", "python3 -q"])
def test_nul_that_would_cut_a_line_short_is_refused(host, command):
    host.repl(command)
    host.send("first\0second").refused("control character")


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


def test_wait_for_matches_a_prompt_with_its_space(host, place):
    host.start(f"{GATE}; printf 'Password: '; sleep 600", timeout_ms=0)
    reading = host.begin("session_read", session_id="s", wait_for="Password: $", timeout_ms=600_000)
    (place.work / "go").touch()
    host.finish(reading).expect(has="Password:")


def test_background_output_is_kept_for_the_caller_who_last_sent(place):
    mine, theirs = place.serve(), place.serve()
    late = "while not os.path.exists('go'): pass\n print('mine', flush=True); open('done', 'w')"
    mine.cell(f"import os, threading\ndef late():\n {late}\nthreading.Thread(target=late).start()")
    (place.work / "go").touch()
    until((place.work / "done").exists, "the thread prints")
    theirs.cell("print('theirs')").expect("theirs")
    mine.read("python").expect("mine")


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


def test_refused_pause_leaves_each_cell_its_own_reply(host):
    debugged = "gdb -q -batch -ex run --args sh -c 'echo >begun; read x <fifo' </dev/null >log"
    host.cell(
        f"import os, subprocess; os.mkfifo('fifo'); subprocess.Popen({debugged!r}, shell=True)"
    )
    host.cell("while not os.path.exists('begun'): pass")
    for number in range(3):
        host.control("pause", "python").refused("under a debugger")
        host.cell(f"print({number})").expect(str(number))


# It turns echo off a little later each time, so some looks fall on both sides of the change.
ASKS_THEN_HIDES = """
import os, termios, time
shown, hidden = termios.tcgetattr(0), termios.tcgetattr(0)
hidden[3] &= ~termios.ECHO
for microseconds in range(0, 1500, 3):
    termios.tcsetattr(0, termios.TCSANOW, shown)
    os.write(1, b'\\nPassword: ')
    end = time.perf_counter() + microseconds / 1e6
    while time.perf_counter() < end:
        pass
    termios.tcsetattr(0, termios.TCSANOW, hidden)
    os.read(0, 100)
"""


def test_question_stays_seen_if_the_terminals_mode_changed_during_the_look(host, place):
    """A wait that was recorded with the mode from before it passed for a new question."""
    (place.work / "ask.py").write_text(ASKS_THEN_HIDES)
    reply = host.start("python3 ask.py")
    for _ in range(500):
        reply.expect(status=WAITING, prompt_type="password")
        reply = host.send("word")
    reply.expect(status="completed")
