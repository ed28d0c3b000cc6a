"""Many starts and closes, which must leave nothing behind."""

from __future__ import annotations

from argparse import Namespace
from functools import partial
from random import Random

from harness import processes
from harness.client import WAITING, Client, require
from harness.place import Place

from .outcome import Outcome, shares

#: Each command with its weight. Children that detach or ignore signals are the ones that leak.
COMMANDS = {
    "cat": 400,
    "true": 150,
    "dash": 150,
    "sleep 1000 & cat": 100,
    "setsid sleep 1000 & cat": 100,
    "(nohup sleep 1000 >/dev/null 2>&1 &)": 50,
    "bash --norc": 30,
    "python3 -q": 15,
    "trap '' TERM HUP; cat": 5,
}


def leftovers(place: Place, client: Client, descriptors_allowed: int) -> list[str]:
    """A PTY lives only in a descriptor, so none is left if no process or descriptor is."""
    server = client.process.pid
    children = [
        pid
        for pid in processes.all_pids()
        if f"\nPPid:\t{server}\n" in processes.read(pid, "status")
    ]
    found = [
        f"process {pid} {processes.read(pid, 'cmdline').split(chr(0))}"
        for pid in {*place.processes(), *children} - {server}
    ]
    held = processes.descriptors(server)
    if len(held) > descriptors_allowed or any(name.startswith("/dev/pt") for name in held):
        found.append(f"{len(held)} descriptors, up from {descriptors_allowed}: {held[:20]}")
    return found + [f"socket {path}" for path in place.state.glob("workspaces/*/runs/*/socket")]


def lane(outcome: Outcome, count: int, place: Place, random: Random) -> None:
    client = place.serve()

    def cycle(session: str, command: str, at_once: bool) -> None:
        started = client.call(
            "shell_exec",
            session_id=session,
            command=command,
            run_in_background=at_once,
            timeout_ms=100,
        )
        require(started.status in (WAITING, "running", "completed"), f"{command!r}: {started.text}")
        closed = client.call("session_control", session_id=session, action="close")
        require(closed.status == "completed", f"closing {command!r}: {closed.text}")

    # The server opens a few descriptors for good at its first start.
    cycle("first", "cat", False)
    allowed = len(processes.descriptors(client.process.pid))
    for number, command in enumerate(
        random.choices(list(COMMANDS), list(COMMANDS.values()), k=count)
    ):
        cycle(random.choice(["reused", f"s{number}"]), command, random.random() < 0.3)
        outcome.add("cycles")
    processes.eventually(lambda: not leftovers(place, client, allowed), 5)
    require(not (left := leftovers(place, client, allowed)), f"{len(left)} left behind: {left}")


def run(outcome: Outcome, options: Namespace) -> None:
    counts = enumerate(shares(options.starts, 4))
    outcome.run({f"lane {index}": partial(lane, outcome, count) for index, count in counts})
    outcome.summary = f"{outcome.counts['cycles']:,} starts and closes."
