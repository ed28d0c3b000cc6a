"""A call returns when the program waits, no sooner and no later."""

import pytest
from host import WAITING, python, until

GATE = "until [ -e go ]; do sleep 0.02; done"

READER_THREAD = """
import queue, sys, threading, time
lines = queue.Queue()
threading.Thread(target=lambda: [lines.put(line) for line in sys.stdin], daemon=True).start()
while True:
    print('work> ', end='', flush=True)
    line = lines.get()
    time.sleep(0.8)
    print('did', line.strip())
"""

POLLS_FOR_KEYS = """
import select
for step in range(12):
    select.select([0], [], [], 0.1)
    print(step)
"""


def test_the_story_needs_no_session_id(any_host):
    any_host.call("shell_exec", command="python3").expect(status=WAITING, prompt=">>> ")
    for line in "total = 40\n", "total += 2\n":
        any_host.call("shell_send_raw", input=line).expect("", status=WAITING)
    any_host.call("shell_send_raw", input="print(total)\n").expect("42")
    any_host.call("shell_send_raw", input="exit()\n").expect("", status="completed", exit_code=0)


def test_without_the_programs_word_only_the_operating_systems_is_sure(any_host, probe):
    any_host.repl("python3 -Iq").expect(sure=None if probe else "false")


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_output_that_looks_like_the_prompt_is_output(any_host, version):
    any_host.repl(f"{python(version)} -q")
    code = "import time; print('>>> ', end='', flush=True); time.sleep(0.8); print('more')"
    any_host.send(code).expect(">>> more", status=WAITING)


def test_silence_is_not_the_end_and_a_deadline_kills_nothing(any_host, place):
    any_host.start(f"{GATE}; echo FIN", timeout_ms=500).expect("", status="running")
    (place.work / "go").touch()
    any_host.read().expect("FIN", status="completed", exit_code=0)


def test_long_sleep_is_never_taken_for_a_wait(any_host):
    any_host.start("sleep 4; echo FIN").expect("FIN", status="completed")


def test_input_without_a_prompt_is_seen(any_host, probe):
    reply = any_host.start("read word; echo got $word")
    reply.expect(status=WAITING, prompt=None, sure=None if probe else "false")
    any_host.send("it").expect("got it", status="completed")


def test_prompt_buried_by_background_output_still_waits(any_host, place):
    any_host.repl("bash --norc")
    any_host.send(f"({GATE}; echo late) &")
    (place.work / "go").touch()
    any_host.read(wait_for="^late").expect(has="late")
    any_host.read().expect(status=WAITING)
    any_host.send("echo $((6 * 7))").expect(has="42", status=WAITING)


@pytest.mark.parametrize(
    ("setting", "shown"),
    [
        ("PS1='new$ '", "new$ "),
        (r"PS1='\[\e[1;32m\]top line\[\e[0m\]\n🚀 '", "🚀 "),
        ("PS1=", None),
    ],
)
def test_changed_prompt_is_followed(any_host, setting, shown):
    any_host.repl("bash --norc")
    any_host.send(setting).expect("", status=WAITING, prompt=shown)
    any_host.send("echo hi").expect("hi", status=WAITING, prompt=shown)


@pytest.mark.parametrize(
    ("command", "start", "end", "output"),
    [
        ("bash --norc", 'echo "open', 'shut"', "open\nshut"),
        ("zsh -f", 'echo "open', 'shut"', "open\nshut"),
        ("sqlite3", "select 6 *", "7;", "42"),
        ("python3 -q", "(6 *", "7)", "42"),
        ("node", "(6 *", "7)", "42"),
    ],
)
def test_incomplete_input_is_flagged(any_host, command, start, end, output):
    any_host.repl(command).expect(prompt_type=None)
    any_host.send(start).expect("", status=WAITING, prompt_type="continuation")
    any_host.send(end).expect(output, prompt_type=None)


def test_busy_background_thread_does_not_hide_the_prompt(any_host):
    any_host.repl()
    spin = "threading.Thread(target=exec, args=('while True: pass', {}), daemon=True).start()"
    any_host.send(f"import threading; {spin}").expect(status=WAITING)
    any_host.send("6 * 7").expect("42")
    any_host.send("input('name? ')").expect(status=WAITING, prompt="name? ")


@pytest.mark.parametrize(
    ("command", "line", "output"),
    [
        ("env -u REPLHOLD_MARK node", "await new Promise(f => setTimeout(f, 800, 42))", "42"),
        ("script -qc 'python3 -Iq' /dev/null", "__import__('time').sleep(0.8) or 42", "42"),
        ("python3 worker.py", "this", "did this"),
    ],
)
def test_program_that_always_listens_is_ready_at_its_prompt(any_host, place, command, line, output):
    (place.work / "worker.py").write_text(READER_THREAD)
    any_host.repl(command)
    for _ in range(2):
        any_host.send(line).expect(output, status=WAITING, sure="false")


def test_slow_filter_behind_cat_is_waited_for(host):
    host.repl("cat | while read line; do sleep 0.8; echo did $line; done")
    host.send("this").expect("did this", status=WAITING, sure="false")


def test_job_that_polls_for_keys_as_it_works_is_not_waiting(host, place):
    (place.work / "job.py").write_text(POLLS_FOR_KEYS)
    host.start("python3 job.py").expect(status="completed", has="11")


def test_repl_that_polls_is_ready_at_once(any_host, probe):
    any_host.repl(f"{python('3.13')} -q", env={"PYTHON_BASIC_REPL": ""})
    reply = any_host.send("__import__('time').sleep(0.4) or 42")
    reply.expect("42", prompt=">>> ", sure=None if probe else "false")


def test_part_of_a_line_leaves_it_waiting(any_host):
    any_host.repl("read -p 'word: ' word; echo got $word")
    any_host.raw("ab").expect("", status=WAITING, prompt="word: ab")
    any_host.raw("c", keys=["enter"]).expect("got abc", status="completed")


def test_process_stopped_outside_the_foreground_is_named(host):
    reply = host.start("timeout 60 python3 -q; echo never").expect(status="running")
    assert "SIGTTIN" in reply.body and "--foreground" in reply.body


def test_reading_dev_tty_counts_even_with_an_empty_stdin(host):
    host.start("cat; echo empty", interactive=False).expect("empty", status="completed")
    host.repl("read word </dev/tty; echo $word", interactive=False)
    host.send("typed").expect("typed")


def test_wait_for_matches_output_but_not_the_echo(any_host, place):
    any_host.repl("bash --norc")
    any_host.send(f"{GATE}; echo FIN; sleep 600", timeout_ms=100).expect("", status="running")
    any_host.read(wait_for="FIN", timeout_ms=300).expect("", status="running")
    (place.work / "go").touch()
    any_host.read(wait_for="^FIN$").expect("FIN", status="running")


def test_wait_for_gives_up_when_the_program_comes_to_wait(host, place):
    host.repl("bash --norc")
    host.send(f"{GATE}; echo failed", timeout_ms=50).expect(status="running")
    (place.work / "go").touch()
    host.read(wait_for="succeeded", timeout_ms=80_000).expect("failed", status=WAITING)


def test_run_in_background_returns_before_the_output(host, place):
    host.start(f"{GATE}; echo late", run_in_background=True).expect("", status="running")
    (place.work / "go").touch()
    until(lambda: host.read(grep="late").body, "it prints")
    host.read().expect("late", status="completed")
