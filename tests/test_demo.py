"""`replhold demo` makes real calls, and leaves nothing behind however it ends."""

import contextlib
import fcntl
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from host import BINARY, PATIENCE, is_alive, python, until


@pytest.fixture
def scratch(place):
    """The folder in which the demo makes its own."""
    folder = place.root / "tmp"
    folder.mkdir()
    place.env["TMPDIR"] = str(folder)
    return folder


def processes_of(scratch):
    """Every process that has inherited this temporary folder."""
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        try:
            if f"TMPDIR={scratch}".encode() in environ.read_bytes().split(b"\0"):
                found.append(int(environ.parent.name))
        except OSError:
            pass
    return found


def assert_nothing_is_left(place, scratch):
    assert not processes_of(scratch)
    assert not [*scratch.iterdir(), *place.work.iterdir(), *place.home.iterdir()]
    assert not place.state.exists()


@contextlib.contextmanager
def demo_at(place, line):
    """A demo that has just printed a line that begins so, and the rest of its output."""
    # This pipe holds one write, so the demo cannot run ahead of the test.
    reading, writing = os.pipe2(os.O_DIRECT | os.O_CLOEXEC)
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 1)
    options = {"cwd": place.work, "env": place.env, "text": True, "start_new_session": True}
    demo = subprocess.Popen([BINARY, "demo"], stdout=writing, stderr=subprocess.PIPE, **options)
    os.close(writing)
    with demo, open(reading, encoding="utf-8") as output:
        assert any(printed.startswith(line) for printed in output), demo.stderr.read()
        yield demo, output


def fake_python(place, script):
    program = place.root / "python3"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    place.env["PATH"] = f"{place.root}:{place.env['PATH']}"


@pytest.mark.parametrize("version", ["3.9", "3.13", "3.15"])
def test_it_holds_a_breakpoint_survives_a_kill_and_undoes(place, scratch, version):
    place.env["PATH"] = f"{Path(python(version)).parent}:{place.env['PATH']}"
    demo = place.cli("demo")
    assert (demo.returncode, demo.stderr) == (0, ""), demo.stdout
    _, debugger, kill, undo = re.split(r"(?m)^\d\. .+\.$", demo.stdout)

    assert "at=cart.py:4 function=total" in debugger and "amount=0" in debugger
    killed, successor = map(int, re.findall(r"pid (\d+)", kill))
    assert killed != successor and not is_alive(killed)
    assert "shell_exec" not in kill and "amount=19" in kill
    assert re.search(r"(?s)\n  \[\]\n.*Undid cell 2.*\n  \[19, 23\]\n", undo)
    assert_nothing_is_left(place, scratch)


@pytest.mark.parametrize(
    "reaching, stop",
    [
        ("→ shell_exec", signal.SIGINT),
        ("Killed the server", signal.SIGTERM),
        ("→ kernel_exec", signal.SIGINT),
        ("← session_id=python", signal.SIGHUP),
    ],
)
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["alone", "with its server"])
def test_an_interrupted_demo_leaves_nothing(place, scratch, reaching, stop, send):
    with demo_at(place, reaching) as (demo, output):
        send(demo.pid, stop)
        output.read()
        assert demo.wait(PATIENCE) == -stop
        assert demo.stderr.read() == ""
    assert_nothing_is_left(place, scratch)


def test_ctrl_c_does_not_wait_for_a_python_that_hangs(place, scratch):
    fake_python(place, f"touch {place.root}/started; exec sleep 600")
    with demo_at(place, "→ shell_exec") as (demo, output):
        until((place.root / "started").exists, "python3 starts")
        demo.send_signal(signal.SIGINT)
        assert "←" not in output.read()
        assert demo.wait(PATIENCE) == -signal.SIGINT
    assert_nothing_is_left(place, scratch)


def test_the_server_that_it_names_is_real_and_gone(place, scratch):
    with demo_at(place, "→ shell_exec") as (demo, output):
        (server,) = Path(f"/proc/{demo.pid}/task/{demo.pid}/children").read_text().split()
        assert b"\0serve\0" in Path(f"/proc/{server}/cmdline").read_bytes()
        assert f"Killed the server, pid {server}, with SIGKILL.\n" in output
        assert not is_alive(server)
        output.read()
        assert demo.wait(PATIENCE) == 0


def test_sessions_end_with_a_demo_that_is_killed(place, scratch):
    with demo_at(place, "← session_id=python") as (demo, _):
        assert len(processes_of(scratch)) > 2
        demo.kill()
    until(lambda: not processes_of(scratch), "its server and sessions end")


def test_without_python_it_says_so_and_starts_nothing(place, scratch):
    place.env["PATH"] = str(place.work)
    demo = place.cli("demo")
    assert (demo.returncode, demo.stdout) == (1, "")
    assert "needs python3" in demo.stderr and "PATH" in demo.stderr
    assert_nothing_is_left(place, scratch)


def test_a_wrong_reply_stops_it(place, scratch):
    fake_python(place, "echo no interpreter is selected; exit 9")
    demo = place.cli("demo")
    assert demo.returncode == 1 and "working python3" in demo.stderr
    assert demo.stdout.endswith("exit_code=9\n  no interpreter is selected\n\n")
    assert_nothing_is_left(place, scratch)
