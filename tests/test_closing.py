"""`close` works whatever has become of a session's holder or its records."""

import contextlib
import json
import os
import signal
import socket

import pytest
from host import BINARY, PROJECT, WAITING, is_alive, until
from stand_in import StandIn

RELEASED = PROJECT / "target/test-env/released/replhold"


def assert_gone(meta):
    until(lambda: not is_alive(meta["pid"]) and not is_alive(meta["holder_pid"]), "both end")


@pytest.mark.parametrize("behind_a_call", [False, True])
def test_a_stopped_holder_is_continued(place, host, behind_a_call):
    host.repl("cat")
    meta = place.meta()
    os.kill(meta["holder_pid"], signal.SIGSTOP)
    if behind_a_call:
        # Too long for the socket to take, so it is never wholly written.
        host.begin("shell_send", input="x" * 4_000_000, timeout_ms=600_000)
    reply = host.control("close", timeout_ms=0).expect(status="completed")
    assert "holder" not in reply.text
    assert_gone(meta)


@pytest.mark.parametrize("records", ["sound", "damaged"])
def test_a_holder_that_never_answers_is_killed_with_its_program(place, host, records):
    with contextlib.closing(StandIn(place)):
        meta = place.meta()
        if records == "damaged":
            (place.run_folder() / "meta.json").write_text("{")
        host.control("close").expect(status="completed", has="holder")
    assert_gone(meta)
    host.call("session_list").expect(sessions=0)
    host.start("echo again").expect("again")


def test_a_released_holder_with_too_many_callers(place, host, monkeypatch):
    stubborn = "trap '' TERM HUP; setsid sleep 600 & echo $!; exec env -i cat"
    daemon = int(place.connect([RELEASED, "serve"]).repl(stubborn).body)
    meta = place.meta()
    monkeypatch.chdir(place.run_folder())
    with contextlib.ExitStack() as callers:
        for _ in range(200):
            callers.enter_context(socket.socket(socket.AF_UNIX)).connect("socket")
        host.control("close").expect(status="completed", has="holder")
    assert_gone(meta)
    assert not is_alive(daemon)


@pytest.mark.parametrize("closing", [["s"], ["--all"]], ids=["by id", "all"])
def test_a_live_session_with_damaged_records_is_named_and_closed(place, host, closing):
    host.repl("cat")
    meta = place.meta()
    (place.run_folder() / "meta.json").write_text("")
    listed = host.call("session_list").expect(sessions=1, has=f"session_id=s status={WAITING}")
    assert "damaged=true" in listed.body and "meta.json" in listed.body
    shown = place.cli("ls")
    assert "(damaged)" in shown.stdout and "meta.json" in shown.stderr
    assert "meta.json" in json.loads(place.cli("ls", "--json").stdout)[0]["damage"]
    host.cell("1", session_id="s").refused("damaged", "close")
    assert place.cli("close", *closing).stdout == "closed s\n"
    assert_gone(meta)


def test_a_server_short_of_descriptors_still_lists_and_closes(place):
    host = place.connect(["sh", "-c", f"ulimit -S -n 32 && exec {BINARY} serve"])
    names = [f"s{number}" for number in range(40)]
    for name in names:
        host.repl("cat", name)
    for name in names:
        host.send(name, name).expect(name)
    assert host.call("session_list").expect(sessions=40).body.count(WAITING) == 40
    for name in names:
        host.control("close", name).expect(status="completed")
