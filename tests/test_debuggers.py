"""gdb, lldb, pdb and node inspect, on targets with known values."""

import shutil
import subprocess

import pytest
from host import FIXTURES, WAITING, python, until


@pytest.fixture(autouse=True)
def targets(place):
    shutil.copytree(FIXTURES / "debuggers", place.work, dirs_exist_ok=True)
    subprocess.run(["cc", "-g", "sums.c", "-o", "sums"], cwd=place.work, check=True)


@pytest.fixture(params=["gdb -q -nx", "lldb -x"])
def native(request, any_host):
    any_host.repl(f"{request.param} ./sums")
    return any_host


def spin(host, place, command):
    host.send(command, timeout_ms=0)
    until((place.work / "spinning").exists, "the debuggee runs")


def test_breakpoint_step_and_inspection(native):
    native.send("b add\nrun").expect(has="a=40, b=2", status=WAITING)
    native.send("next").expect(has="return sum;")
    native.send("print sum").expect(has="= 42")
    native.send("continue").expect(has="total=42")


def test_crash_has_a_backtrace(native):
    native.send("run crash").expect(has="SIGSEGV", status=WAITING)
    native.send("bt").expect(has="look_at").expect(has="main")


def test_debuggee_reads_the_terminal(native):
    native.send("run read").expect(status=WAITING, prompt="number? ")
    native.send("7").expect(has="total=7", status=WAITING)


def test_running_debuggee_is_interrupted_but_not_paused(native, place):
    spin(native, place, "run spin")
    native.control("pause").refused("debugger", "interrupt")
    native.control("interrupt").expect(has="turns++", status=WAITING)
    native.control("pause").expect(status="paused")
    native.control("resume").expect("", status=WAITING)
    assert "SIGSTOP" not in native.send("stepi").expect(status=WAITING).body


def test_confirmation_is_a_prompt(native):
    native.send("b add\nrun")
    assert "y" in native.send("quit").expect(status=WAITING).fields["prompt"].lower()
    native.send("y").expect(status="completed")


def test_refresh_and_blank_lines_repeat_no_command(any_host):
    any_host.repl("gdb -q -nx")
    any_host.send("print 1\n\nprint 2").expect("$1 = 1\n$2 = 2")
    any_host.raw().expect("", prompt="(gdb) ")
    any_host.send("").expect("$3 = 2")
    any_host.send("define twice").expect(prompt_type="continuation")
    any_host.send("print $arg0 * 2\nend\ntwice 21").expect("$4 = 42")


@pytest.fixture(params=["3.9", "3.13"])
def pdb(request, any_host):
    def start(mode=""):
        any_host.repl(f"{python(request.param)} -m pdb sums.py {mode}").expect(prompt="(Pdb) ")
        return any_host

    return start


def test_pdb_breakpoint_step_inspection_and_confirmation(pdb):
    host = pdb()
    host.send("b add\nc").expect(has="result = a + b")
    host.send("n\n\np result").expect(has="return result").expect(has="\n42")
    host.send("clear").expect(prompt="Clear all breaks? ")
    host.send("y\nc").expect(has="total=42", prompt="(Pdb) ")


def test_unfinished_statement_in_pdb_is_flagged(any_host):
    any_host.repl(f"{python('3.13')} -m pdb sums.py")
    any_host.send("for n in [42]:").expect(prompt_type="continuation")
    any_host.send("    print(n)").expect(prompt_type="continuation")
    any_host.send("").expect("42", prompt="(Pdb) ")


def test_pdb_crash_has_a_backtrace(pdb):
    host = pdb("crash")
    host.send("c").expect(has="IndexError", prompt="(Pdb) ")
    host.send("where").expect(has="look_at()")


def test_pdb_debuggee_reads_the_terminal(pdb):
    host = pdb("read")
    host.send("c").expect(prompt="number? ")
    host.send("7").expect(has="total=7")


def test_pdb_debuggee_is_interrupted(pdb, place):
    host = pdb("spin")
    spin(host, place, "c")
    host.control("interrupt").expect(prompt="(Pdb) ")
    host.send("p total >= 42").expect("True")


def inspect(host, mode=""):
    host.repl(f"node inspect --port=0 sums.js {mode}")
    if not host.read(grep="Break on start").body:
        host.read(wait_for="Break on start")


def test_node_inspect_breakpoint_step_and_inspection(any_host):
    inspect(any_host)
    any_host.send("sb(5)\ncont").expect(has="break in sums.js:5", prompt="debug> ")
    any_host.send("next").expect(has="sums.js:6")
    any_host.send("exec sum").expect("42")


def test_node_inspect_crash_has_a_backtrace(any_host):
    inspect(any_host, "crash")
    any_host.send("breakOnException\ncont").expect(has="exception in sums.js:10")
    any_host.send("bt").expect(has="lookAt")


def test_node_inspect_stops_a_running_debuggee_on_its_own_command(any_host, place):
    inspect(any_host, "spin")
    spin(any_host, place, "cont")
    any_host.send("pause").expect(has="break in sums.js:19")
