"""How soon the answer comes: in a REPL, in a kernel, and from a new server."""

from __future__ import annotations

import random
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from statistics import median

from harness.client import WAITING, require
from harness.place import Place
from harness.processes import running

from .figures import Row, Sampler, interleave, medians, p99, paced
from .floor import BarePty
from .peer_servers import PEERS, DesktopCommander, PositMcpRepl, PtyMcp
from .server import PROMPT, PYTHON, Replhold, ReplholdWithoutProbe, Server

TWO = re.compile(r"(?m)(^|>>> )2\r?$")
PAUSE_MS = 50


def adder(server: Server) -> Sampler:
    """Starts Python. A sample is the time of all the calls that it takes to get `1+1` answered."""
    server.start(PYTHON, PROMPT)

    def sample() -> float:
        before = server.seconds
        shown = server.send("1+1", PROMPT)
        require(TWO.search(shown), f"{server.name} answered 1+1 with {shown!r}")
        return server.seconds - before

    return sample


@contextmanager
def adders(kinds: Sequence[type[Server]]) -> Iterator[dict[str, Sampler]]:
    """One for each server, and one for the bare PTY."""
    with ExitStack() as stack:
        samplers = {kind.name: adder(kind(stack.enter_context(Place()))) for kind in kinds}
        floor = BarePty(stack.enter_context(Place()), PYTHON)
        stack.callback(floor.close)
        floor.until_prompt()
        yield {**samplers, "bare PTY": floor.round_trip}


def round_trips(kinds: Sequence[type[Server]], quick: bool) -> dict[str, list[float]]:
    with adders(kinds) as samplers:
        return interleave(samplers, 3 if quick else 25, 200)


def paced_round_trip(quick: bool) -> Iterator[Row]:
    with adders([Replhold, PtyMcp]) as samplers:
        slowed = {name: paced(sampler, PAUSE_MS / 1000) for name, sampler in samplers.items()}
        ours, theirs, floor = medians(slowed, 2 if quick else 25, 10)
    measure = f"`1+1` with {PAUSE_MS} ms between calls, median"
    yield Row(measure, ours, PtyMcp.name, theirs, 1)
    yield Row(measure, ours, "bare PTY", floor, None)


def near_pty_mcp(measure: str, samples: dict[str, list[float]]) -> Iterator[Row]:
    ours = median(samples[Replhold.name])
    yield Row(f"{measure}, median", ours, PtyMcp.name, median(samples[PtyMcp.name]), 1.5)
    yield Row(f"{measure}, p99", p99(samples[Replhold.name]), "our median", ours, 5)


def round_trip(quick: bool) -> Iterator[Row]:
    samples = round_trips([Replhold, ReplholdWithoutProbe, *PEERS], quick)
    typical = {name: median(taken) for name, taken in samples.items()}
    yield from near_pty_mcp("`1+1` in `python3`", samples)
    for name in ["bare PTY", *(peer.name for peer in PEERS if peer is not PtyMcp)]:
        yield Row("`1+1` in `python3`, median", typical[Replhold.name], name, typical[name], None)
    fallback = typical[ReplholdWithoutProbe.name]
    yield Row(
        "`1+1` with the probe off",
        fallback,
        DesktopCommander.name,
        typical[DesktopCommander.name],
        0.2,
    )
    yield from paced_round_trip(quick)


def crowd(quick: bool) -> Iterator[Row]:
    count = 200 if quick else 2000
    with running(count, ["sleep", "600"]):
        samples = round_trips([Replhold, PtyMcp], quick)
    yield from near_pty_mcp(f"`1+1` among {count:,} other processes", samples)


def slow_command(quick: bool) -> Iterator[Row]:
    with Place() as place, Place() as other:
        ours, theirs = Replhold(place), adder(DesktopCommander(other))
        ours.start(PYTHON, PROMPT)
        lags, trips = [], []
        for _ in range(1 if quick else 9):
            # The program reads the clock that we do. The jitter keeps it out of step with any poll.
            code = f"import time; time.sleep({3 + random.random() / 10}); time.monotonic()"
            reply = ours.client.call("shell_send", input=code)
            lags.append(time.monotonic() - float(reply.expect(WAITING).body))
            trips += [theirs() for _ in range(5)]
    against = f"{DesktopCommander.name}'s `1+1`"
    yield Row(
        "Reply after a 3 s command ends", median(lags) * 1e3, against, median(trips) * 1e3, 0.1
    )


def server_start(quick: bool) -> Iterator[Row]:
    def sample(kind: type[Server]) -> float:
        with Place() as place:
            return kind(place).client.start_seconds

    samplers = {kind.name: partial(sample, kind) for kind in (Replhold, PositMcpRepl)}
    ours, theirs = medians(samplers, 5 if quick else 60)
    yield Row("Server start to its first reply", ours, PositMcpRepl.name, theirs, 1)
