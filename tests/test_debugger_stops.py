"""What a debugger's stop says of itself, and what a block does around one."""

import os
import re
import shutil
import subprocess

import pytest
from host import FIXTURES, WAITING, python, until

GDB, LLDB = "gdb -q", "lldb"
PDB = f"{python('3.13')} -m pdb"


@pytest.fixture(autouse=True)
def targets(place):
    shutil.copytree(FIXTURES / "debuggers", place.work / "src")


def build(place, name):
    command = ["cc", "-g", "-pthread", f"src/{name}.c", "-o", name]
    subprocess.run(command, cwd=place.work, check=True)
    return f"./{name}"


def remark(reply):
    """The one remark of a reply, or an empty text."""
    (text,) = re.findall(r"^\[replhold: .*\]$", reply.body, re.MULTILINE) or [""]
    assert len(text) <= 600, reply
    return text.removeprefix("[replhold: ").removesuffix("]")


@pytest.mark.parametrize("debugger", [GDB, LLDB])
def test_native_stop_is_told_once_and_a_step_tells_what_changed(host, place, debugger):
    assert "stop-hook" not in host.repl(f"{debugger} {build(place, 'sums')}").body
    reply = host.send("b add\nrun\np a").expect(at="src/sums.c:8", function="add")
    assert re.fullmatch(r"locals: a=40, b=2, sum=\S+; called from main \S*sums.c:16", remark(reply))
    assert "libthread_db" not in reply.body and "frame #1" not in reply.body
    assert re.search(r"\$[01] = 40|\(int\) 40", reply.body), "the value history is the user's"
    for reply in host.send("p b"), host.send("up\ndown"), host.read(), host.raw():
        assert remark(reply.expect(at=None, function=None)) == ""
    assert remark(host.send("next").expect(at="src/sums.c:9")) == "changed: sum=42"
    host.send("").expect(at="src/sums.c:10")
    assert remark(host.send("next\ncontinue").expect(has="total=42", at=None)) == ""


PRINTERS = """
python
import time
class Slow:
    def to_string(self): time.sleep(60)
class Broken:
    def to_string(self): raise ValueError("broken printer")
kinds = {"slow": Slow, "broken": Broken}
gdb.pretty_printers.append(lambda value: kinds.get(value.type.tag, lambda: None)())
gdb.events.stop.connect(lambda event: print("my hook"))
end
"""


def test_gdb_finds_the_users_frame_past_libc_and_bad_printers(host, place):
    (place.home / ".gdbinit").write_text(PRINTERS)
    host.repl(f"{GDB} {build(place, 'troubles')}")
    reply = host.send("run").expect(has="my hook", at="src/troubles.c:19", function="check")
    told = remark(reply)
    for part in "count=42, limit=10", 'huge="start', "slow={n = 1}", "broken={n = 2}":
        assert part in told, told
    assert "other threads: 2 in idle src/troubles.c:11" in told
    assert "broken printer" not in reply.body
    host.send(re.search("`(up .*)`", told)[1] + "\np limit").expect(has="$1 = 10")
    assert "Traceback" not in host.control("close").body


def test_lldb_finds_the_users_frame_and_keeps_the_users_hook(host, place):
    (place.home / ".lldbinit").write_text("target stop-hook add -o version\n")
    host.repl(f"{LLDB} {build(place, 'troubles')}")
    reply = host.send("run").expect(has="lldb version", at="src/troubles.c:19", function="check")
    assert "count=42" in remark(reply) and "2 in idle" in remark(reply)


def test_lldb_with_the_users_frame_format_still_gives_place_and_locals(host, place):
    (place.home / ".lldbinit").write_text('settings set frame-format "mine\\n"\n')
    host.repl(f"{LLDB} {build(place, 'sums')}")
    reply = host.send("b add\nrun").expect(has="mine", at="src/sums.c:8")
    assert "a=40, b=2" in remark(reply)


def test_lldb_started_from_a_shell_still_says_where(host, place):
    host.repl("bash")
    host.send(f"{LLDB} {build(place, 'sums')}")
    host.send("b add\nrun").expect(at="src/sums.c:8", function="add")


@pytest.mark.parametrize("version", ["3.6", "3.14", "ipdb"])
def test_python_stop_is_told_once_and_a_step_tells_what_changed(host, place, version):
    command = {
        "3.6": f"{FIXTURES.parent}/target/test-env/3.6/bin/python -m pdb",
        "3.14": f"{python('3.14')} -m pdb",
        "ipdb": f"{python('3.13', full=True)} -m ipdb",
    }[version]
    (place.work / "job.py").write_text("def add(a, b):\n    c = a + b\n    return c\nadd(40, 2)\n")
    host.repl(f"{command} job.py")
    reply = host.send("b 2\nc\np a").expect(at="job.py:2", function="add")
    assert re.fullmatch(
        r"locals: (a=40, b=2|b=2, a=40); called from <module> job.py:4", remark(reply)
    )
    assert remark(host.send("p b").expect(at=None)) == ""
    assert remark(host.send("n").expect(at="job.py:3")) == "changed: c=42"


AWKWARD = """
import json
class Order:
    shown = 0
    def __init__(self):
        self.id = 7
    def __repr__(self):
        Order.shown += 1
        raise ValueError
def load(text):
    order, rows, number, password = Order(), list(range(10**6)), 10**9999, "hunter2"
    loop = [text]
    loop.append(loop)
    return json.loads(text)
load("{")
"""


def test_python_crash_in_a_library_shows_the_users_values_without_running_them(host, place):
    (place.work / "job.py").write_text(AWKWARD)
    host.repl(f"{PDB} job.py")
    told = remark(host.send("c").expect(at="job.py:14", function="load"))
    for part in "json.loads", "order=Order(id=7)", "rows=(len 1000000) [0, 1", "loop=['{', [":
        assert part in told, told
    assert "hunter2" not in told
    host.send(re.search("`(up .*)`", told)[1] + "\np Order.shown == 0").expect(has="True")


def test_breakpoint_in_a_cell_and_the_librarys_reply(host):
    reply = host.cell("def f(n):\n    m = n + 1\n    breakpoint()\n    return m\nf(41)")
    assert remark(reply.expect(function="f")).startswith("locals: n=41, m=42; called from")
    assert reply.fields["at"].startswith("<cell 1>:")
    host.send("c", session_id=reply.fields["session_id"]).expect("42", at=None)
    host.repl(f"{PDB} src/sums.py")
    code = "import replhold\nr = replhold.session('s').send('b add\\nc')\nr.at, r.function"
    host.cell(code).expect("('src/sums.py:8', 'add')")


@pytest.mark.parametrize("debugger", [GDB, LLDB, PDB], ids=["gdb", "lldb", "pdb"])
def test_block_stops_where_the_debuggee_reads(any_host, place, debugger):
    target, run = (
        ("src/sums.py read", "c") if debugger == PDB else (build(place, "sums"), "run read")
    )
    any_host.repl(f"{debugger} {target}")
    any_host.send(f"{run}\nbt").expect(has="line 2 of 2 was not sent", prompt="number? ", at=None)
    any_host.send("7").expect(has="total=7")


def test_refused_attach_is_explained(host, place):
    host.repl(f"{GDB} {build(place, 'sums')}", "first")
    found = host.send("b add\nrun\ninfo inferiors", "first").body
    pid = re.search(r"process (\d+)", found)[1]
    tracer = re.search(r"TracerPid:\s*(\d+)", open(f"/proc/{pid}/status").read())[1]
    why = f"pid {tracer} already traces that process"
    host.repl(f"{GDB} -p {pid}").expect(has=why)
    assert why not in host.send("p 1").body
    host.repl(LLDB, "second")
    host.send(f"attach {pid}", "second").expect(has=why)


def test_node_inspect_is_running_until_it_is_interrupted(host, place):
    host.repl("node inspect --port=0 src/sums.js spin")
    if not host.read(grep="Break on start").body:
        host.read(wait_for="Break on start")
    host.send("sb(5)\ncont").expect(at="src/sums.js:5", status=WAITING)
    host.send("cont", timeout_ms=0)
    until((place.work / "spinning").exists, "the debuggee runs")
    host.read(timeout_ms=1700).expect(status="running")
    host.control("interrupt").expect(at="src/sums.js:19", status=WAITING)


def test_jdb_waits_for_its_stop_and_says_where(host, place):
    (place.work / "src/Job.java").write_text(
        "class Job {\n  public static void main(String[] a) throws Exception {\n"
        "    Thread.sleep(1500);\n    System.out.println(42);\n  }\n}\n"
    )
    subprocess.run(["javac", "-g", "-d", ".", "src/Job.java"], cwd=place.work, check=True)
    host.repl("jdb Job")
    host.send("stop at Job:4\nrun").expect(at="src/Job.java:4", function="main")
    host.send("where").expect(at=None)


def test_delve_says_where(host, place):
    (place.work / "src/job.go").write_text("package main\n\nfunc main() {\n\tprintln(42)\n}\n")
    command = ["go", "build", "-gcflags=-N -l", "-o", "job", "src/job.go"]
    subprocess.run(command, cwd=place.work, check=True, env={**os.environ, "CGO_ENABLED": "0"})
    host.repl("dlv exec --check-go-version=false ./job")
    host.send("break job.go:4\ncontinue").expect(at="src/job.go:4", function="main.main")
    host.send("list").expect(at=None)
