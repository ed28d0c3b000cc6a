"""What is measured. Each build has a workspace of its own, and they take turns call by call."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from comparison.figures import interleave
from harness import processes
from harness.client import WAITING, Client, require
from harness.place import Place

#: An agent's calls never come back to back, so caches are cold and cores asleep when one arrives.
PAUSE_SECONDS = 0.05


class Builds(NamedTuple):
    this: Path
    other: Path


@dataclass
class Samples:
    measure: str
    this: list[float]
    other: list[float]
    unit: str = "ms"


def serve(stack: ExitStack, builds: Builds) -> list[Client]:
    return [stack.enter_context(Place()).connect([binary, "serve"]) for binary in builds]


def in_turns(
    servers: Mapping[str, list[Client]], call: Callable[[Client], float], rounds: int
) -> Iterator[Samples]:
    """`servers` has this build's and the other's for each measure."""
    samplers = {}
    for measure, (this, other) in servers.items():
        samplers[f"this {measure}"] = partial(call, this)
        samplers[f"other {measure}"] = partial(call, other)
    taken = interleave(samplers, rounds)
    for measure in servers:
        yield Samples(measure, taken[f"this {measure}"], taken[f"other {measure}"])


def round_trip(builds: Builds, quick: bool) -> Iterator[Samples]:
    def paced(tool: str, status: str, client: Client, **arguments: str) -> float:
        time.sleep(PAUSE_SECONDS)
        reply = client.call(tool, **arguments).expect(status)
        require(reply.body == "2", reply.text)
        return reply.seconds

    rounds = 5 if quick else 300
    with ExitStack() as stack:
        servers = serve(stack, builds)
        for client in servers:
            client.call("shell_exec", command="python3 -q").expect(WAITING)
        send = partial(paced, "shell_send", WAITING, input="1+1")
        yield from in_turns({"`1+1` in `python3`, after 50 ms": servers}, send, rounds)
        run_cell = partial(paced, "kernel_exec", "idle", code="1+1")
        yield from in_turns({"A kernel cell, after 50 ms": servers}, run_cell, rounds)


def ended_sessions(builds: Builds, quick: bool) -> Iterator[Samples]:
    count, rounds = (70, 5) if quick else (5000, 60)
    numbers = itertools.count()

    def made_up(client: Client) -> float:
        return client.call("shell_exec", command="true").expect("completed").seconds

    def given(client: Client) -> float:
        reply = client.call("shell_exec", command="true", session_id=f"s{next(numbers)}")
        return reply.expect("completed").seconds

    with ExitStack() as stack:
        empty, full = serve(stack, builds), serve(stack, builds)
        for client in full:
            for _ in range(count):
                made_up(client)
        for kind, call in {"made-up": made_up, "given": given}.items():
            title = f"`shell_exec` with a {kind} id"
            servers = {title: empty, f"{title}, after {count:,} have ended": full}
            yield from in_turns(servers, call, rounds)


def variables(builds: Builds, quick: bool) -> Iterator[Samples]:
    count, rounds = (2000, 5) if quick else (100_000, 300)

    def assign(client: Client) -> float:
        return client.call("kernel_exec", code="v1 = [v0]").expect("idle", "").seconds

    with ExitStack() as stack:
        few, many = serve(stack, builds), serve(stack, builds)
        for clients, size in (few, 2), (many, count):
            for client in clients:
                code = f"for n in range({size}): globals()[f'v{{n}}'] = n"
                client.call("kernel_exec", code=code).expect("idle", "")
        yield from in_turns(
            {"A cell": few, f"A cell among {count:,} variables": many}, assign, rounds
        )


def versions(builds: Builds, quick: bool) -> Iterator[Samples]:
    count, rounds = (20, 5) if quick else (600, 20)

    def put(client: Client) -> float:
        reply = client.call("playbook", action="put", name="lesson", text="Prices are in cents.")
        require("version" in reply.fields, reply.text)
        return reply.seconds

    with ExitStack() as stack:
        new, old = serve(stack, builds), serve(stack, builds)
        for client in old:
            for _ in range(count):
                put(client)
        yield from in_turns({"`put`": new, f"`put` after {count} versions": old}, put, rounds)


def long_line(builds: Builds, quick: bool) -> Iterator[Samples]:
    mebibytes = 8 if quick else 500
    look_ups: dict[str, dict[str, object]] = {
        "`from_line`": {"from_line": 1},
        "`from_char`": {"from_line": 1, "from_char": (mebibytes << 20) - 9},
        "`grep`": {"grep": "needle"},
        "The last line": {"max_lines": 1},
    }

    def peak(binary: Path, arguments: dict[str, object]) -> float:
        with Place() as place:
            client = place.connect([binary, "serve"])
            client.call("shell_exec", command="true", session_id="s").expect("completed")
            store_long_line(place.run_folder("s"), mebibytes)
            reply = client.call("session_read", session_id="s", **arguments)
            require(reply.body.endswith("xxxneedle"), reply.text[-200:])
            return processes.figure(client.process.pid, "status", "VmHWM") / 1024

    for name, arguments in look_ups.items():
        measure = f"{name} in a line of {mebibytes} MiB: the server's peak memory"
        yield Samples(
            measure, [peak(builds.this, arguments)], [peak(builds.other, arguments)], "MiB"
        )


def store_long_line(run: Path, mebibytes: int) -> None:
    """As a holder would, in segments. They are links to one file, which spares the disk."""
    first = run / "lines-0-1.txt"
    first.write_bytes(b"x" * (1 << 20))
    for number in range(1, mebibytes):
        os.link(first, run / f"lines-{number << 20}-1.txt")
    (run / f"lines-{mebibytes << 20}-1.txt").write_bytes(b"needle\n")
