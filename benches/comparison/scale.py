"""What happens as output, sessions and variables grow."""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from random import Random
from statistics import median

from harness import processes
from harness.client import WAITING, Client, require
from harness.place import Place

from .figures import Row, interleave, medians
from .floor import BarePty
from .kernels import KERNEL_PYTHON
from .latency import adder
from .server import Replhold


def print_lines(client: Client, session: str, lines: int) -> float:
    reply = client.call(
        "shell_exec", session_id=session, command=f"seq 1 {lines}", timeout_ms=100_000
    )
    require(reply.expect("completed").body.endswith(f"\n{lines}"), reply.text[-200:])
    return reply.seconds


def look_up(client: Client, session: str, lines: int, random: Random) -> float:
    line = random.randint(1, lines)
    reply = client.call("session_read", session_id=session, from_line=line, max_lines=1)
    require((reply.body, reply.fields.get("lines")) == (str(line), str(lines)), reply.text)
    return reply.seconds


def flood(quick: bool) -> Iterator[Row]:
    lines = 50_000 if quick else 500_000
    size = sum(len(str(line)) + 2 for line in range(1, lines + 1))
    with Place() as place:
        client, random = place.serve(), Random(0)

        def stored() -> float:
            seconds = print_lines(client, "s", lines)
            look_up(client, "s", lines, random)
            return seconds

        def drained() -> float:
            total, seconds = BarePty(place, f"seq 1 {lines}").drain()
            require(total == size, f"the bare PTY gave {total} bytes of {size}")
            return seconds

        ours, floor = interleave({"ours": stored, "floor": drained}, 2 if quick else 11).values()
    measure = f"{lines:,} lines, rendered and stored"
    yield Row(f"{measure}, median", median(ours), "bare PTY", median(floor), 1.3)
    our_worst, its_floor = max(zip(ours, floor), key=lambda run: run[0] / run[1])
    yield Row(f"{measure}, worst run", our_worst, "bare PTY", its_floor, 1.3)


def memory(quick: bool) -> Iterator[Row]:
    few, many, idle_seconds = (20_000, 200_000, 1) if quick else (20_000, 2_000_000, 10)
    with Place() as place:
        # A copy, so that no replhold running elsewhere takes a share of its pages.
        client = place.connect([shutil.copy(os.environ["REPLHOLD"], place.root), "serve"])
        client.call("shell_exec", session_id="s", command="bash --norc").expect(WAITING)
        holder = place.pid("s", "holder_pid")

        def mebibytes_after(lines: int) -> float:
            reply = client.call("shell_send", input=f"seq 1 {lines}", timeout_ms=100_000)
            require(reply.expect(WAITING).body.endswith(f"\n{lines}"), reply.text[-200:])
            # Lets it finish writing.
            time.sleep(1)
            return processes.figure(holder, "smaps_rollup", "Pss") / 1024

        first, second = mebibytes_after(few), mebibytes_after(many)
        switches = processes.context_switches(holder)
        time.sleep(idle_seconds)
        wake_ups = processes.context_switches(holder) - switches
    yield Row(f"A holder's PSS after {few:,} lines", first, "budget", 3, 1, "MiB")
    yield Row(f"A holder's PSS after {many:,} lines", second, "budget", 3, 1, "MiB")
    yield Row(f"A holder's PSS after {many:,} lines", second, f"after {few:,}", first, 1.1, "MiB")
    yield Row(f"A holder's wake-ups in {idle_seconds} idle seconds", wake_ups, "budget", 0, 1, "")


def sessions(quick: bool) -> Iterator[Row]:
    many, rounds = (50, 3) if quick else (500, 20)

    def listing(server: Replhold, count: int) -> float:
        reply = server.call("session_list")
        require(reply.body.count(WAITING) == count, reply.text)
        return reply.seconds

    with Place() as first, Place() as second, Place() as third:
        servers = {1: Replhold(first), many // 10: Replhold(second), many: Replhold(third)}
        adders = {count: adder(server) for count, server in servers.items()}
        for count, server in servers.items():
            for _ in range(count - 1):
                server.call("shell_exec", command="cat").expect(WAITING)
        alone, among = medians({str(count): adders[count] for count in (1, many)}, rounds, 200)
        listers = {str(n): partial(listing, servers[n], n) for n in (many // 10, many)}
        short, long = medians(listers, rounds)
    yield Row(f"`1+1` with {many} live sessions", among, "with one", alone, 1.5)
    yield Row(f"`session_list` of {many}", long, f"of {many // 10}", short, 10)


def lookup(quick: bool) -> Iterator[Row]:
    small = 30_000 if quick else 300_000
    with Place() as place:
        client, sizes = place.serve(), {"small": small, "large": 10 * small}
        for session, lines in sizes.items():
            print_lines(client, session, lines)
        samplers = {name: partial(look_up, client, name, n, Random(0)) for name, n in sizes.items()}
        short, long = medians(samplers, 3 if quick else 20, 25)
    yield Row(f"Look-up by line among {10 * small:,}", long, f"among {small:,}", short, 2)


def checkpoint(quick: bool) -> Iterator[Row]:
    size, name = (10**8, "100 MB") if quick else (10**9, "1 GB")
    with Place() as place:
        client = place.serve()
        cell = partial(client.call, "kernel_exec", python=KERNEL_PYTHON, timeout_ms=100_000)
        state = partial(client.call, "kernel_state", name="big", timeout_ms=100_000)
        # The reply may remark that the array is too large for the automatic checkpoint.
        made = cell(code=f"import numpy, pickle; a = numpy.arange({size // 8}); a.nbytes")
        require(made.expect("idle").body.splitlines()[0] == str(size), made.text)
        peak = partial(processes.figure, place.pid("python"), "status", "VmHWM")

        def clear() -> None:
            for path in [*place.state.glob("**/big.ckpt"), *place.work.glob("plain")]:
                path.unlink()

        def saved() -> float:
            clear()
            return state(action="checkpoint").expect("idle").seconds

        def pickled() -> float:
            clear()
            code = "with open('plain', 'wb') as file: pickle.dump(a, file, 5)\ndel file"
            return cell(code=code).expect("idle", "").seconds

        before = peak()
        saved()
        growth = (peak() - before) * 1024 / 1e6
        ours, plain = medians({"ours": saved, "plain": pickled}, 1 if quick else 5)
        saved()
        cell(code="del a").expect("idle", "")
        state(action="restore").expect("idle")
        cell(code=f"bool((a == numpy.arange({size // 8})).all())").expect("idle", "True")
    yield Row(f"Checkpoint of a {name} array", ours, "`pickle` to a file", plain, 1.5)
    yield Row("Rise in peak memory during it", growth, "the array", size / 1e6, 0.25, "MB")


def summary(quick: bool) -> Iterator[Row]:
    """The hook, as a whole process, beside the command that a user of tmux would put there."""

    def timed(place: Place, words: list[str], shows: str) -> float:
        began = time.perf_counter()
        printed = subprocess.check_output(words, cwd=place.work, env=place.env, text=True)
        seconds = time.perf_counter() - began
        require(shows in printed, printed)
        return seconds

    for count, flags in [(10, []), (10, ["--sandbox"]), (50 if quick else 500, [])]:
        with Place() as place:
            client = place.connect([os.environ["REPLHOLD"], "serve", *flags])
            tmux = ["tmux", "-S", str(place.root / "tmux")]
            for number in range(count):
                client.call("shell_exec", command="cat").expect(WAITING)
                timed(place, [*tmux, "new-session", "-d", "-s", f"s{number}", "cat"], "")
            client.call("shell_exec", command="yes", session_id="busy", timeout_ms=0)
            samplers = {
                "ours": partial(
                    timed, place, [os.environ["REPLHOLD"], "summary", "--hook"], "busy"
                ),
                "tmux": partial(timed, place, [*tmux, "list-sessions"], "s0"),
            }
            ours, theirs = medians(samplers, 3 if quick else 20)
        measure = f"The hook, with {count} {'confined ' * len(flags)}sessions and a flood"
        yield Row(measure, ours, "budget", 100, 1)
        yield Row(measure, ours, "`tmux list-sessions`", theirs, None)
