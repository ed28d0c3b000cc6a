"""Sessions outlive servers, and end whole when they are told to."""

import os
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from host import BINARY, WAITING, is_alive, process_state, until

WAIT_FOR_GO = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\nprint('late')"


def written_pid(path):
    return int(until(lambda: path.exists() and path.read_text(), f"{path.name} is written"))


def processes_of(place):
    """Every process that inherited this test's state folder, zombies aside."""

    def inherits(path):
        try:
            return f"REPLHOLD_HOME={place.state}\0".encode() in path.read_bytes()
        except OSError:
            return False

    return {
        int(path.parent.name) for path in Path("/proc").glob("[0-9]*/environ") if inherits(path)
    }


def test_last_output_and_exit_arrive_together_and_can_be_read_again(any_host):
    for n in range(25):
        any_host.start(f"printf bye{n}; exit 7").expect(f"bye{n}", status="completed", exit_code=7)
    any_host.read().expect("", status="completed", exit_code=7)
    any_host.read(from_line=1).expect("bye24", exit_code=7)
    any_host.send("x").refused("exit_code=7", "shell_exec")
    any_host.start("kill -SEGV $$").expect(status="completed", signal="SIGSEGV", exit_code=None)
    any_host.start("no-such-program").expect(has="not found", exit_code=127)


def test_child_that_keeps_the_terminal_does_not_delay_the_end(host, place):
    child = "until [ -e go ]; do sleep 0.02; done; echo later; exec sleep 600"
    host.start(f"trap '' HUP; ({child}) & echo $! >pid; echo hi").expect("hi", status="completed")
    (place.work / "go").touch()
    until(lambda: host.read().body == "later", "the child's output is kept")
    host.repl("cat")
    host.control("close")
    assert not is_alive(written_pid(place.work / "pid"))


def test_session_outlives_its_server_and_its_binary(place):
    copy = place.root / "replhold"
    shutil.copy(BINARY, copy)
    first = place.connect([copy, "serve"])
    first.repl()
    pid = first.send("import os; total = 42; os.getpid()").body
    first.send(WAIT_FOR_GO, timeout_ms=200).expect(status="running")
    copy.unlink()
    first.start("echo still works", "other").expect("still works")
    first.kill()
    (place.work / "go").touch()
    second = place.serve()
    second.read().expect("late", status=WAITING)
    second.send("total, os.getpid()").expect(f"(42, {pid})")


@pytest.mark.parametrize("ending", ["cancelled", "killed", "abandoned"])
def test_output_of_a_call_that_got_no_reply_comes_with_the_next(place, host, ending):
    host.repl()
    code = f"print('early'); open('began', 'w').close()\n{WAIT_FOR_GO}"
    call = host.begin("shell_send", session_id="s", input=code)
    until((place.work / "began").exists, "the block starts")
    if ending == "cancelled":
        host.cancel(call)
    elif ending == "killed":
        host.kill()
        host = place.serve()
    reading = host.begin("session_read", session_id="s")
    host.call("session_list")
    (place.work / "go").touch()
    host.finish(reading).expect("early\nlate", status=WAITING)
    host.read().expect("")


def test_output_is_not_delivered_until_the_reply_is_written(place):
    host = place.serve()
    host.repl()
    call = host.begin("shell_send", session_id="s", input=f"open('began', 'w')\n{WAIT_FOR_GO}")
    until((place.work / "began").exists, "the block starts")
    os.kill(host.process.pid, signal.SIGSTOP)
    (place.work / "go").touch()
    events = place.run_folder() / "events.jsonl"
    until(lambda: events.read_text().count('"reply"') == 2, "the holder answers")
    host.kill()
    assert isinstance(call.exception(10), EOFError)
    place.serve().read().expect("late")


def test_callers_take_turns_and_get_their_own_output(place, probe):
    hosts = [place.serve(), place.serve()]
    hosts[0].repl()
    with ThreadPoolExecutor(8) as pool:
        replies = pool.map(lambda n: hosts[n % 2].send(f"x = {n}\nx * 3").body, range(60))
        assert list(replies) == [str(n * 3) for n in range(60)]


def test_only_one_of_many_gets_an_id(place):
    with ThreadPoolExecutor(6) as pool:
        hosts = [place.serve() for _ in range(6)]
        assert sum(not r.is_error for r in pool.map(lambda host: host.start("cat"), hosts)) == 1
        made_up = pool.map(lambda host: host.call("shell_exec", command="true"), hosts)
        assert len({reply.fields["session_id"] for reply in made_up}) == 6


def test_dead_holder_shows_as_lost_with_its_transcript(host, place):
    host.start(
        "nohup sleep 600 >/dev/null 2>&1 & echo $! >pid; printf 'last words'; wait", timeout_ms=0
    )
    until(lambda: b"last words" in place.stored().replace(b"'last words'", b""), "it is on disk")
    os.kill(place.meta()["holder_pid"], signal.SIGKILL)
    host.read().expect(has="holder died", status="lost")
    host.read(from_line=1).expect("last words", status="lost")
    host.send("x").expect(status="lost")
    host.call("session_list").expect(has="session_id=s status=lost")
    host.control("close").expect(status="completed")
    until(lambda: not is_alive(written_pid(place.work / "pid")), "its orphan is ended")
    host.repl()


def test_close_ends_every_kind_of_child(any_host, place):
    any_host.repl("bash --norc")
    stubborn = "trap '' HUP TERM; echo $$ >$0; while :; do sleep 1; done"
    (place.work / "stubborn").write_text(stubborn)
    kinds = {"plain": "", "nohup": "nohup", "setsid": "setsid -f"}
    for name, prefix in kinds.items():
        any_host.send(f'{prefix} sh -c "$(cat stubborn)" {name} >/dev/null 2>&1 &')
    pids = [written_pid(place.work / name) for name in kinds]
    any_host.control("close").expect(status="completed")
    assert not [pid for pid in pids if process_state(pid)]
    any_host.repl("bash --norc")


def test_close_and_pause_stop_at_other_holders(host, place):
    host.cell("import replhold; replhold.shell('cat', session_id='inner')").expect()
    host.control("pause", "python").expect(status="paused")
    host.send("one", "inner").expect("one")
    host.control("close", "python")
    host.send("two", "inner").expect("two")


def test_starts_and_closes_leak_nothing(host, place):
    host.start("true")
    descriptors = Path(f"/proc/{host.process.pid}/fd")
    before = len(list(descriptors.iterdir()))
    for n in range(200):
        host.start("cat", f"a{n}", timeout_ms=0)
        host.start("true", f"a{n}").refused("already live")
        host.control("close", f"a{n}").expect(status="completed")
        host.start("no-such-program").expect(exit_code=127)
    until(lambda: processes_of(place) == {host.process.pid}, "every holder leaves")
    assert len(list(descriptors.iterdir())) <= before
    parents = (path.read_text() for path in Path("/proc").glob("[0-9]*/stat") if path.exists())
    until(lambda: not any(f") Z {host.process.pid} " in stat for stat in parents), "no zombie")


def test_failed_interrupt_says_so_and_offers_close(any_host):
    any_host.repl()
    any_host.send("print('go', flush=True) or sum(range(10**13))", timeout_ms=0)
    until(lambda: any_host.read(grep="^go").body, "it starts")
    any_host.control("interrupt", timeout_ms=300).expect(has="close", status="running")
    any_host.control("close").expect(status="completed")


def test_pause_stops_a_job_without_its_shell_noticing(any_host, place):
    any_host.repl("bash --norc")
    any_host.send("python3 -q")
    pid = any_host.send("import os; os.getpid()").body
    any_host.control("pause").expect(status="paused")
    assert process_state(pid) == "T"
    any_host.send("1").refused("paused", "resume")
    any_host.read().expect(status="paused")
    any_host.control("resume").expect("", status=WAITING, prompt=">>> ")
    any_host.send("os.getpid()").expect(pid)


def test_timed_wait_is_remembered_across_a_pause(host):
    code = "import select; p = select.poll(); p.register(0, 1); p.poll(10**6)"
    host.repl(f"printf 'Key: '; python3 -c '{code}'")
    host.control("pause")
    host.control("resume").expect(status=WAITING, sure=None)


def test_idle_holder_never_wakes(host, place):
    host.repl()
    status = Path(f"/proc/{place.meta()['holder_pid']}/status")

    def switches():
        return re.findall(r"ctxt_switches:\s+(\d+)", status.read_text())

    def stays_asleep():
        before = switches()
        host.start("sleep 1", "clock")
        return switches() == before

    until(stays_asleep, "a second passes without a wake-up")


def test_only_a_session_in_which_nothing_works_expires(place, probe):
    place.configure('idle_expiry = "1s"')
    host = place.serve()
    busy = {
        "sleeping": ("sleep 600", None),
        "job": ("bash --norc", "sleep 600 &"),
        "thread": ("python3 -q", "import threading as t; t.Timer(0, exec, ['while 1: 0']).start()"),
    }
    for name, (command, line) in busy.items():
        host.start(command, name, timeout_ms=30_000 if line else 0)
        if line:
            host.send(line, name)
    for name in "idle", "later":
        host.repl(session_id=name)
        pid = place.meta(name)["holder_pid"]
        until(lambda pid=pid: not is_alive(pid), "the idle session expires")
    host.read("idle").expect(has="expired", status="completed")
    assert all(is_alive(place.meta(name)["pid"]) for name in busy)


def test_old_transcripts_are_deleted_but_not_live_ones(host, place):
    host.start("echo old", "old")
    host.repl(session_id="live")
    old = place.run_folder("old")
    until(lambda: not is_alive(place.meta("old")["holder_pid"]), "its holder leaves")
    for path in (
        old / "progress.json",
        place.run_folder("live") / "progress.json",
        place.state / "swept",
    ):
        os.utime(path, (0, 0))
    host.start("true")
    until(lambda: not old.exists(), "the old run is deleted")
    host.read("old").refused("No session")
    host.send("1", "live").expect("1")


def test_deleted_socket_is_put_back(host, place):
    host.repl()
    (place.run_folder() / "socket").unlink()
    place.serve().send("6 * 7").expect("42")
