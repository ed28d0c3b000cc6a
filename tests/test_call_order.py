"""One caller's calls on one session run in the order written, though none waits for a reply."""

import contextlib
import time

import pytest
from host import PROJECT, WAITING, until
from stand_in import StandIn

RELEASED = PROJECT / "target/test-env/released/replhold"


def together(host, *calls):
    begun = [host.begin(tool, **arguments) for tool, arguments in calls]
    return [host.finish(call) for call in begun]


def cell(code, **more):
    return "kernel_exec", {"code": code, **more}


def send(text, **more):
    return "shell_send", {"input": text, **more}


@pytest.fixture
def holder(place):
    with contextlib.closing(StandIn(place)) as stand_in:
        yield stand_in


@pytest.mark.parametrize("named", [{"session_id": "s"}, {}], ids=["named", "unnamed"])
def test_a_send_follows_the_start_of_its_session(host, named):
    start = "shell_exec", {"command": "python3 -q", **named}
    replies = together(host, start, send("x = 6", **named), send("x * 7", **named))
    replies[2].expect("42")


def test_a_start_follows_the_close_that_frees_its_id(host):
    host.repl("trap '' TERM; cat")
    close = "session_control", {"action": "close", "session_id": "s"}
    start = "shell_exec", {"command": "echo again", "session_id": "s"}
    closed, started = together(host, close, start)
    closed.expect(status="completed")
    started.expect("again")


def test_a_send_without_an_id_means_what_is_left_after_a_close(host):
    host.repl("cat", "first")
    host.repl("cat", "second")
    close = "session_control", {"action": "close", "session_id": "second"}
    together(host, close, send("x"))[1].expect("x", session_id="first")


def test_cells_for_a_kernel_that_has_yet_to_start(host):
    replies = together(host, *(cell(str(number)) for number in range(1, 9)))
    for number, reply in enumerate(replies, 1):
        reply.expect(str(number), cell=number)


@pytest.mark.parametrize("size", [20_000, 4_000_000])
@pytest.mark.parametrize("starter", ["this build", "released"])
def test_a_short_cell_does_not_overtake_a_long_one(place, host, size, starter):
    first = place.connect([RELEASED, "serve"]) if starter == "released" else host
    first.cell("x = 0").expect()
    for number in 1, 2:
        together(host, cell(f"x = {number} # {'.' * size}"), cell("x"))[1].expect(str(number))


def test_a_cell_follows_a_restart_and_a_fork(host):
    host.cell("x = 1")
    restart = "kernel_state", {"action": "restart"}
    together(host, restart, cell("'x' in dir()"))[1].expect("False")
    fork = "kernel_state", {"action": "fork", "name": "copy"}
    replies = together(host, cell("x = 2"), fork, cell("x = 3"), cell("x", session_id="copy"))
    replies[3].expect("2")


def test_cells_that_outlive_their_kernel_keep_their_order(host):
    host.cell("import os, time")
    fatal = cell("time.sleep(1.5); os._exit(1)")
    died, *later = together(host, fatal, *(cell(str(number)) for number in range(1, 5)))
    died.expect(status="completed")
    for number, reply in enumerate(later, 1):
        reply.expect(has=str(number), cell=number)


def test_a_call_that_waits_holds_up_no_later_one(host):
    host.repl()
    read = host.begin("session_read", session_id="s", wait_for="^42", timeout_ms=600_000)
    host.send("6 * 7").expect(status=WAITING)
    host.finish(read).expect(status=WAITING)
    slow = host.begin("shell_send", input="import time; time.sleep(600)", timeout_ms=600_000)
    until(lambda: "sleep" in host.read(from_line=1).body, "the sleep has been typed")
    host.control("interrupt").expect(status=WAITING)
    host.finish(slow).expect(status=WAITING)


@pytest.mark.parametrize("size", [1, 20_000])
def test_a_read_does_not_overtake_the_cell_before_it(host, size):
    host.cell("import time")
    for number in range(5):
        slow = cell(f"time.sleep(0.02); print({number}) # {'.' * size}", timeout_ms=0)
        ran, read = together(host, slow, ("session_read", {"session_id": "python"}))
        read.expect(status="idle")
        assert str(number) in (ran.body, read.body)


def test_raw_input_follows_the_sends_written_with_it(host):
    host.repl("bash --norc")
    raw = "shell_send_raw", {"input": "echo raw >> log\n"}
    together(host, send("sleep 0.6"), send("echo sent >> log"), raw)
    host.send("cat log").expect("sent\nraw")


def test_an_export_follows_the_cells_written_with_it(place, host):
    host.cell("import time")
    export = "kernel_state", {"action": "export", "path": "out.py"}
    together(host, cell("time.sleep(0.6)"), cell("last = 2"), export)
    assert "last = 2" in (place.work / "out.py").read_text()


def test_a_restart_follows_the_checkpoint_written_with_it(host):
    host.cell("import time")
    actions = [("checkpoint", {"name": "k"}), ("restart", {}), ("restore", {"name": "k"})]
    states = [("kernel_state", {"action": action, **more}) for action, more in actions]
    together(host, cell("time.sleep(0.6); x = 1"), *states, cell("x"))[-1].expect("1")


def test_a_request_waits_until_the_one_before_is_queued(host, holder):
    holder.claim_protocol(2)
    before = time.monotonic()
    calls = [host.begin("shell_send", input=text, session_id="s") for text in "ab"]
    first = holder.accept()
    assert first.receive()["op"]["input"] == "a"
    host.start("echo meanwhile", "other").expect("meanwhile")
    host.call("playbook", action="list").expect(entries=0)
    assert not holder.is_called_within(0.6)
    queued = time.monotonic()
    first.respond("queued")
    second = holder.accept()
    request = second.receive()
    assert request["op"]["input"] == "b" and "sender" not in request
    assert before < request["written"] / 1e6 < queued - 0.6
    second.report("B")
    first.report("A")
    assert [host.finish(call).body for call in calls] == ["A", "B"]


def test_a_holder_that_never_says_queued_holds_up_nothing_for_long(host, holder):
    holder.claim_protocol(1)
    for text in "ab":
        host.begin("shell_send", input=text, session_id="s", timeout_ms=600_000)
    assert [holder.accept().receive()["op"]["input"] for _ in "ab"] == ["a", "b"]


def test_a_call_behind_one_that_is_never_taken_is_refused_unsent(host, holder):
    holder.claim_protocol(2)
    host.begin("shell_send", input="a", session_id="s", timeout_ms=600_000)
    holder.accept()
    host.send("b", timeout_ms=0).refused("Nothing was done", "comes after")
    assert not holder.is_called_within(0.01)


def test_a_cancelled_call_gives_up_its_place(host, holder):
    holder.claim_protocol(2)
    first = host.begin("shell_send", input="a", session_id="s", timeout_ms=600_000)
    host.begin("shell_send", input="b", session_id="s")
    holder.accept()
    host.cancel(first)
    assert holder.accept().receive()["op"]["input"] == "b"


def test_a_refused_caller_stays_connected(host, holder):
    call = host.begin("shell_send", input="a", session_id="s")
    peer = holder.accept()
    peer.receive()
    peer.respond({"refused": "Not now."})
    host.finish(call).refused("Not now.")
    host.begin("shell_send", input="b", session_id="s")
    assert peer.receive()["op"]["input"] == "b"


def test_a_kernels_calls_name_it_as_their_sender(place, host, holder):
    host.begin("kernel_exec", code="import replhold; replhold.Session('s').send('a')")
    assert holder.accept().receive()["sender"] == place.run_folder("python").name
