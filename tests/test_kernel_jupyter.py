"""Jupyter's kernels through the bridge: IRkernel, Deno's and ipykernel."""

import json
import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from host import PROJECT, WAITING, is_alive, python, until

DENO = PROJECT / "target/test-env/conda-node/bin/deno"
IPYKERNEL = [python("3.13", full=True), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
# For each: setting a variable, using it, an error, a question, an endless loop, and its pid.
CELLS = {
    "ir": (
        "x <- 40; cat('set\\n')",
        "x + 2",
        "stop('boom')",
        "name <- readline('Name? '); cat(name)",
        "cat('going\\n'); repeat {}",
        "cat(Sys.getpid())",
    ),
    "deno": (
        "let x = 40; console.log('set')",
        "x + 2",
        "throw new Error('boom')",
        "console.log(prompt('Name? '))",
        "console.log('going'); while (true) {}",
        "Deno.pid",
    ),
    "ipy": (
        "x = 40; print('set')",
        "x + 2",
        "raise ValueError('boom')",
        "print(input('Name? '))",
        "print('going', flush=True)\nwhile True: pass",
        "import os; os.getpid()",
    ),
}


def install(place, name, argv, **more):
    folder = place.home / ".local/share/jupyter/kernels" / name
    folder.mkdir(parents=True)
    spec = {"argv": list(map(str, argv)), "display_name": name, **more}
    (folder / "kernel.json").write_text("\ufeff" + json.dumps(spec, indent=1), newline="\r\n")


@pytest.fixture
def host(place):
    place.env["JUPYTER_DATA_DIR"] = str(place.home / ".local/share/jupyter")
    install(place, "IPy", IPYKERNEL, language="python", interrupt_mode="message")
    subprocess.run([DENO, "jupyter", "--install"], env=place.env, check=True, capture_output=True)
    return place.serve()


@pytest.mark.parametrize("kernel", CELLS)
def test_text_errors_questions_interrupts_and_death(host, place, kernel):
    setting, using, failing, asking, endless, own_pid = CELLS[kernel]
    host.cell(setting, kernel=kernel).expect("set", session_id=kernel, status="idle")
    at = {"session_id": kernel}
    reply = host.cell(failing, **at)
    assert "boom" in reply.body and "error" in reply.fields, reply
    assert host.cell(asking, **at).expect(status=WAITING, sure=None).fields["prompt"][:5] == "Name?"
    host.send("Ada", **at).expect("Ada", status="idle")
    if "going" not in host.cell(endless, timeout_ms=300, **at).expect(status="running").body:
        host.read(wait_for="going", **at)
    until(lambda: host.read(timeout_ms=0, **at).fields.get("doing") == "computing", "it says why")
    host.control("interrupt", **at).expect(status="idle", error="KeyboardInterrupt")
    host.kill()
    host = place.serve()
    host.cell(using, **at).expect(has="42", cell=5)

    host.state("export", path="out.ipynb", **at).expect()
    assert (
        json.loads((place.work / "out.ipynb").read_text())["metadata"]["kernelspec"]["name"]
        == kernel
    )
    os.kill(int(host.cell(own_pid, **at).body), signal.SIGKILL)
    until(lambda: host.read(timeout_ms=100, **at).fields["status"] == "completed", "it ends")
    host.cell(setting, **at).expect(has="killed by SIGKILL", restarted="true")
    pid = int(host.cell(own_pid, **at).body)
    host.control("close", **at)
    assert not is_alive(pid)
    assert not list(place.state.rglob("connection.json"))


def test_r_gives_plots_variables_and_a_replay(host, place):
    at = {"session_id": "ir"}
    host.cell("frame <- data.frame(a = 1:3, b = 4:6)", kernel="R").expect("", language="R", **at)
    (image,) = host.cell("plot(frame)", **at).images
    assert image.startswith(b"\x89PNG") and not list(place.work.iterdir())
    host.cell("system('echo outside')", **at).expect("outside")
    host.state("vars", **at).expect("frame: data.frame (3x2) = a, b")
    host.state("vars", name='frame"', **at).refused("no such variable")
    host.cell("cat <- 1; delayedAssign('lazy', stop('forced'))", **at)
    host.state("vars", **at).expect(has="cat: numeric (len 1) = 1").expect(has="lazy: forced")
    host.state("replay", confirm=True, **at).expect("Every cell gave the same output.")
    host.state("checkpoint", **at).refused("only our Python kernel")
    host.cell("1", cwd="..", **at).refused("Move it in a cell")
    host.cell("readline('Name? ')", **at).expect(status=WAITING)
    host.control("interrupt", **at).expect(status="idle", error="KeyboardInterrupt")
    host.cell("nrow(frame)", **at).expect("[1] 3")


@pytest.mark.parametrize("kernel", CELLS)
def test_an_interrupt_as_a_cell_begins_stops_it_and_keeps_the_variables(host, kernel):
    """A kernel says that it has begun before it can be interrupted. R died of that."""
    setting, using, _, _, endless, _ = CELLS[kernel]
    at = {"session_id": kernel}
    host.cell(setting, kernel=kernel)
    for _ in range(3):
        host.cell(endless, timeout_ms=0, **at).expect(status="running")
        host.control("interrupt", **at).expect(status="idle", error="KeyboardInterrupt")
    host.cell(using, **at).expect(has="42")


def test_an_interrupt_as_r_asks_is_not_lost(host):
    """R only notes a signal that comes between its question and its wait for the answer."""
    dawdle = """
        invisible(trace('zmq.poll', where = asNamespace('IRkernel'), print = FALSE, quote({
            until <- proc.time()[[1]] + 0.05
            suspendInterrupts(while (proc.time()[[1]] < until) {})
        })))"""
    host.cell(dawdle, kernel="ir").expect(status="idle")
    for _ in range(3):
        host.cell("readline('Name? ')", session_id="ir").expect(status=WAITING)
        host.control("interrupt", "ir").expect(status="idle", error="KeyboardInterrupt")


def test_r_survives_an_interrupt_while_it_draws(host, place):
    """The plot is drawn again after the cell's code, where IRkernel catches no interrupt."""
    slow_plot = """
        drawings <- 0
        plot(1)
        invisible(recordGraphics({
            drawings <<- drawings + 1
            if (drawings > 1) {
                file.create('drawing')
                withCallingHandlers(
                    while (!file.exists('interrupted')) {},
                    interrupt = function(...) file.create('interrupted')
                )
            }
        }, list(), globalenv()))"""
    host.cell("x <- 42", kernel="ir")
    host.cell(slow_plot, session_id="ir", timeout_ms=0).expect(status="running")
    until((place.work / "drawing").exists, "the plot is drawn again")
    assert host.control("interrupt", "ir").expect(status="idle").images
    host.cell("x", session_id="ir").expect("[1] 42")


@pytest.mark.parametrize("is_anothers", [False, True])
def test_a_cell_that_ipykernel_drops_at_an_interrupt_ends(host, place, is_anothers):
    """It sends no reply if the interrupt finds it in its own code. A thread prints meanwhile."""
    slow_ending = """
import threading, time
def dawdle(*_):
    del get_ipython().kernel.finish_metadata
    threading.Thread(target=chatter, daemon=True).start()
    open('ending', 'w').close()
    while True: time.sleep(0.01)
def chatter():
    while True: print('tick', flush=True); time.sleep(0.5)
get_ipython().kernel.finish_metadata = dawdle"""
    pid = int(host.cell("import os; x = 42; os.getpid()", kernel="ipy").body)
    host.cell(slow_ending, session_id="ipy", timeout_ms=0).expect(status="running")
    until((place.work / "ending").exists, "the cell's own code is over")
    if is_anothers:
        os.kill(pid, signal.SIGINT)
        host.read("ipy", timeout_ms=500).expect(status="running")
    reply = host.control("interrupt", "ipy", timeout_ms=20_000)
    reply.expect(status="idle", error="KeyboardInterrupt")
    host.cell("x", session_id="ipy").expect(has="42")


def test_an_interrupt_does_not_wedge_deno_in_an_await(host, place):
    waiting = "await Deno.watchFs('.')[Symbol.asyncIterator]().next(); 42"
    host.cell("1", kernel="deno")
    host.cell(waiting, kernel="deno", timeout_ms=500).expect(status="running")
    host.control("interrupt", "deno", timeout_ms=500).expect(status="running")
    (place.work / "go").touch()
    host.read("deno").expect(has="42", status="idle")


@pytest.mark.linux
def test_a_kernel_is_private_and_ends_with_its_holder(host, place):
    pid = int(host.cell(CELLS["ipy"][-1], kernel="ipy").body)
    (file,) = place.state.rglob("connection.json")
    connection = json.loads(file.read_text())
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and len(connection["key"]) == 32
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = {row[1] for row in rows if row[3] == "0A"}
    ports = [port for name, port in connection.items() if name.endswith("_port")]
    assert {f"0100007F:{port:04X}" for port in ports} <= listening

    asking = "import getpass; len(getpass.getpass())"
    host.cell(asking, kernel="ipy").expect(prompt_type="password")
    host.send("hunter2", "ipy").expect("7")
    assert b"hunter2" not in place.stored()
    host.cell("os.system('echo once');", kernel="ipy").expect("once")
    os.kill(json.loads((file.parent / "meta.json").read_text())["holder_pid"], signal.SIGKILL)
    until(lambda: not is_alive(pid) and not file.exists(), "the kernel ends")


def test_one_that_is_unknown_or_never_starts_is_explained(host, place):
    install(place, "broken", ["sh", "-c", "echo no such package >&2; exit 3"])
    install(place, "gone", ["/nowhere/kernel"])
    host.cell("1", kernel="broken").refused("could not be started", "no such package")
    host.cell("1", kernel="gone").refused("/nowhere/kernel")
    names = "python, javascript, broken, deno (typescript), gone, ipy (python), ir (R)"
    host.cell("1", kernel="cobol").refused(names)
    assert names in place.cli("doctor").stdout
    host.cell("1", kernel="missing.json").refused("no connection file")
    (place.work / "other.json").write_text("{}")
    host.cell("1", kernel="other.json").refused("not a kernel's connection file")


PERSON = """
import sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(kernel_name=sys.argv[1])
print(manager.connection_file, flush=True)
for line in sys.stdin:
    reply = client.execute_interactive(line, output_hook=lambda _: None, timeout=60)["content"]
    print(reply["status"], flush=True)
manager.shutdown_kernel()
"""


class Person:
    """Has a notebook open."""

    def __init__(self, process):
        self.process, self.file = process, process.stdout.readline().strip()

    def begin(self, code):
        print(code, file=self.process.stdin, flush=True)

    def outcome(self):
        return self.process.stdout.readline().strip()

    def run(self, code):
        self.begin(code)
        return self.outcome()

    def leave(self):
        self.process.stdin.close()
        self.process.wait()


@pytest.fixture
def person(request, place):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [python("3.13", full=True), "-c", PERSON, getattr(request, "param", "python3")]
    with subprocess.Popen(command, cwd=place.work, env=place.env, **pipes) as process:
        yield Person(process)
        (place.work / "done").touch()


def test_a_joined_kernel_stays_its_owners(host, place, person):
    at = {"session_id": "notebook"}
    assert person.run("import os, time, numpy; grid = numpy.ones((6, 7));") == "ok"
    host.cell("total = int(grid.sum()); total", kernel=person.file).expect("42", **at)
    host.state("vars", **at).expect(
        "grid: ndarray (6x7)\ntotal: int = 42\nmodules: os, time, numpy"
    )
    assert person.run("print('theirs'); assert total == 42 and 'describe' not in dir()") == "ok"
    for action in "restart", "restore", "undo", "replay", "fork", "checkpoint":
        host.state(action, confirm=True, **at).refused("somebody else's")

    # Ours waits behind theirs, and an interrupt takes ours back without touching theirs.
    person.begin(
        "open('begun', 'w').close(); "
        "[time.sleep(.01) for _ in iter(lambda: os.path.exists('done'), True)]"
    )
    until((place.work / "begun").exists, "their cell begins")
    host.cell("total = 0", timeout_ms=300, **at).expect(status="running")
    host.control("interrupt", **at).expect(has="it was not run", error="KeyboardInterrupt")
    (place.work / "done").touch()
    assert person.outcome() == "ok"
    host.cell("total", **at).expect("42")
    host.cell("time.sleep(600)", timeout_ms=300, **at).expect(status="running", doing=None)
    host.control("interrupt", **at).expect(status="idle", error="KeyboardInterrupt")
    assert "theirs" not in host.read(from_line=1, **at).body

    host.cell("exit()", **at).expect(has="close lets go", error="Refused")
    host.cell("input('Name? ')", **at).expect(status=WAITING)
    host.control("close", **at).expect(status="completed")
    assert person.run("assert total == 42") == "ok"
    host.cell("total", kernel=person.file).expect("42")
    stale = place.work / "stale.json"
    stale.write_text(Path(person.file).read_text())
    person.leave()
    until(lambda: host.read(timeout_ms=100, **at).fields["status"] == "completed", "it ends")
    host.cell("1", kernel="stale.json").refused("its kernel has ended")


@pytest.mark.parametrize("person", ["ir"], indirect=True)
def test_a_question_of_a_joined_r_outlives_an_interrupt(host, person):
    """It cannot be interrupted, so without an answer its owner's kernel would wait for ever."""
    at = {"session_id": "notebook"}
    asking = "name <- readline('Name? '); stop('its own error')"
    host.cell(asking, kernel=person.file).expect(status=WAITING, **at)
    host.control("interrupt", **at).expect(status=WAITING)
    host.send("Ada", **at).expect(has="its own error", status="idle", error="ERROR")
    assert person.run("stopifnot(name == 'Ada')") == "ok"
