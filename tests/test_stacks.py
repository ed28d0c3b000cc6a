"""`session_control stacks`, on programs that really hang."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from host import FIXTURES, PROJECT, WAITING, process_state, python, until

POOL = """\
import multiprocessing, os, time

def job(number):
    os.write(1, b"started\\n")
    time.sleep(1000)

if __name__ == "__main__":
    multiprocessing.get_context("fork").Pool(3).map(job, range(3), chunksize=1)
"""
PARENT = """\
import subprocess, sys

def test_pool():
    subprocess.run([sys.executable, "pool.py"])
"""


BUSY = """\
import threading, time

def numbers(count):
    for number in range(count):
        yield sorted(range(number), key=lambda x: -x)

def spin():
    while True:
        list(numbers(9))
        time.sleep(0.0001)

for _ in range(3):
    threading.Thread(target=spin, name="spinner").start()
print("started")
spin()
"""
IN_C = """\
import ctypes, threading

threading.Thread(target=lambda: threading.Event().wait()).start()
libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)
print("started")
libc.pthread_mutex_lock(mutex) or libc.pthread_mutex_lock(mutex)
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A session's folder, with the programs and their sources."""
    folder = tmp_path_factory.mktemp("hangs")
    shutil.copytree(FIXTURES / "hangs", folder, dirs_exist_ok=True)
    for command in "gcc -g -pthread bank.c -o bank", "g++ -g reader.cpp -o reader":
        subprocess.run(command.split(), cwd=folder, check=True)
    return str(folder)


def statuses(pid):
    return [task.read_text() for task in Path(f"/proc/{pid}/task").glob("*/status")]


def is_traced(pid):
    return any("TracerPid:\t0\n" not in status for status in statuses(pid))


def is_asleep(pid):
    return all("State:\tS" in status for status in statuses(pid))


def hang(place, host, command, **more):
    """Starts a program that says `started`, and returns its pid once all its threads wait."""
    host.start(command, wait_for="started", **more).expect(status="running")
    pid = place.meta()["pid"]
    until(lambda: is_asleep(pid), "the hang")
    return pid


def path_with(place, *programs):
    folder = place.root / "bin"
    folder.mkdir()
    for program in programs:
        (folder / program).symlink_to(shutil.which(program))
    return str(folder)


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_native_deadlock_names_the_holders(place, built, debugger):
    host = place.serve(PATH=path_with(place, debugger))
    pid = hang(place, host, "exec ./bank", cwd=built, interactive=False)
    body = host.control("stacks").expect(status="running").body
    assert re.search(r'"saver" waits for a mutex held by \d+ "spender"\n', body), body
    assert re.search(r'"spender" waits for a mutex held by \d+ "saver"\n', body), body
    assert "  bank.c:12 transfer: pthread_mutex_lock(to);\n  bank.c:16 save\n" in body
    assert f"bank {pid}, 3 threads (" in body and body.count("bank.c:27 audit") == 1
    assert body.endswith("bank.c:41 main: pthread_join(saver, NULL);") and len(body) < 900
    until(lambda: is_asleep(pid) and not is_traced(pid), "the detach")


def test_read_sleep_and_pause_are_undisturbed(place, host, built):
    host.repl("./reader", cwd=built)
    pid = place.meta()["pid"]
    deep = host.control("stacks").expect(status=WAITING, has="reader.cpp:10 descend")
    assert re.search(r"reader.cpp:8 descend ×2\d\d\n  \[outer frames not read]$", deep.body)
    host.send("one", wait_for="got").expect("got one")
    until(lambda: is_asleep(pid), "the sleep")
    host.control("pause").expect(status="paused")
    host.control("stacks").expect(status="paused", has="reader.cpp:16 main: sleep(1000);")
    until(lambda: process_state(pid) == "T", "staying stopped")
    host.control("resume", timeout_ms=0)
    until(lambda: is_asleep(pid), "the same sleep")
    host.read(grep="woken").expect(matches=0, status="running")


@pytest.mark.parametrize("how", ["timeout", "cancel", "kill"])
def test_a_call_that_is_given_up_lets_the_process_go(place, host, built, how):
    pid = hang(place, host, "exec ./bank", cwd=built)
    if how == "timeout":
        # A fast machine has the stacks even so.
        reply = host.control("stacks", timeout_ms=1)
        assert "the time ran out" in reply.text or "bank.c:12" in reply.text
    else:
        call = host.begin("session_control", action="stacks", session_id="s")
        until(lambda: is_traced(pid) or call.done(), "the attach")
        host.cancel(call) if how == "cancel" else host.kill()
    until(lambda: is_asleep(pid) and not is_traced(pid), "the detach")


@pytest.mark.parametrize("version", ["3.6", "3.9-bare", "3.14-bare"])
def test_python_needs_no_debugger(place, built, version):
    host = place.serve(PATH=path_with(place))
    pid = hang(
        place, host, f"exec {PROJECT}/target/test-env/{version}/bin/python jobs.py", cwd=built
    )
    body = host.control("stacks").expect(status="running").body
    assert f" {pid}, thread main:\n  [threading." in body
    assert "  jobs.py:19 main: workers[0].join()\n  jobs.py:22 <module>\n" in body
    assert re.search(r", 3 threads \(Thread-.*\):\n  jobs.py:9 work: with lock:$", body), body
    assert place.cli("control", "s", "stacks").stdout.endswith(body + "\n")
    cut = host.control("stacks", max_chars=len(body) - 1).expect(cut="true")
    assert cut.body.endswith("<module>\n[replhold: 3 threads cut or left out: raise max_chars]")


def test_busy_python_survives_being_asked(host, place):
    """`faulthandler` alone crashes this program within a few dozen dumps."""
    (place.work / "busy.py").write_text(BUSY)
    host.start(f"{python('3.13')} busy.py", wait_for="started")
    for _ in range(30):
        host.control("stacks").expect(status="running", has="busy.py:15 <module>")


def test_python_stuck_in_c_gives_its_lines(host, place):
    (place.work / "in_c.py").write_text(IN_C)
    hang(place, host, "exec python3 in_c.py")
    host.control("stacks").expect(has="in_c.py:6 <module>").expect(has="in_c.py:3 <lambda>")
    read = "import ctypes; print('read', ctypes.CDLL(None).read(0, bytes(9), 9))"
    host.repl(f'python3 -c "{read}"', "reader")
    host.control("stacks", "reader").expect(has="<string>:1 <module>")
    host.send("abc", "reader").expect("read 4")


def test_tree_under_a_shell_is_grouped_and_its_output_kept(place, host):
    (place.work / "pool.py").write_text(POOL)
    (place.work / "test_it.py").write_text(PARENT)
    host.repl("bash --norc")
    host.send(f"{PROJECT}/target/test-env/tools/bin/pytest -sq", timeout_ms=0)
    until(lambda: host.read(grep="started").fields["matches"] == "3", "three jobs")
    body = host.control("stacks").expect(status="running").body
    assert re.search(r"^3 processes \(.*\):\n  pool.py:5 job", body, re.MULTILINE), body
    assert re.search(r"pytest \d+: waits for a child at test_it.py:4 test_pool]$", body), body
    assert "bash" not in body and body.count("pytest") == 1
    assert host.read(timeout_ms=0).body.count("started") == 3


def test_stuck_kernel_shows_its_cell_and_goes_on(place, host):
    host.repl("python3 -q")
    host.cell("import replhold, threading\nlock = threading.Lock()\nlock.acquire()")
    host.cell("replhold.session('s').stacks().output").expect(has="python3 ")
    stuck = "def wait():\n    print('started'); lock.acquire()\nwait()"
    host.cell(stuck, timeout_ms=0)
    until(lambda: host.read("python", grep="^started").fields["matches"] == "1", "the cell")
    pid = place.meta("python")["pid"]
    until(lambda: is_asleep(pid), "the hang")
    body = host.control("stacks", "python").expect(status="running").body
    assert re.fullmatch(rf"python\S* {pid}:\n  <cell 3>:2 wait\n  <cell 3>:3 <module>", body), body
    host.control("interrupt", "python").expect(error="KeyboardInterrupt")
    host.cell("lock.locked()").expect("True")


@pytest.mark.parametrize(
    ("options", "wait", "why"),
    [("-I", "time.sleep(1000)", "lacks our hook"), ("", "signal.pause()", "would end its pause()")],
)
def test_python_that_cannot_be_asked_gives_its_native_stack(place, host, options, wait, why):
    code = f"import signal, time; print('started'); {wait}"
    pid = hang(place, host, f'exec /usr/bin/python3 {options} -c "{code}"')
    host.control("stacks").expect(has=why).expect(has="PyEval_EvalFrameDefault")
    until(lambda: is_asleep(pid), "the same wait")


def test_errors_say_what_to_do(place, host, built):
    host.start("true", "over")
    host.control("stacks", "over").refused("no process left")
    hang(place, host, "exec ./bank", cwd=built)
    place.serve(PATH=path_with(place)).control("stacks").refused("need gdb or lldb")
    host.repl("gdb -q ./reader", "debugged", cwd=built)
    host.send("run", "debugged").expect(status=WAITING)
    host.control("stacks", "debugged").refused("already traced by gdb", "thread apply all bt")


def test_sandbox_shows_its_own_natives_and_any_python(place, built):
    shutil.copytree(built, place.work, dirs_exist_ok=True)
    first = place.serve("--sandbox")
    first.start("./bank", wait_for="started")
    # Not one from target/: the sandbox hides a checkout that is under /tmp.
    first.start("python3 jobs.py", "py", wait_for="started").expect(has="started")
    first.control("stacks").expect(has="bank.c:12 transfer")
    later = place.serve("--sandbox")
    later.control("stacks", "py").expect(has="jobs.py:9 work")
    later.control("stacks").refused("earlier server's sandbox", "Start it again")
