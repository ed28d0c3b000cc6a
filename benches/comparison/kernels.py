"""The kernel beside ipykernel: a cell, what undo costs, and the check for edited modules."""

from __future__ import annotations

import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import processes
from harness.client import Client, require
from harness.place import Place

from .figures import Row, Sampler, medians, paced
from .peers import folder

KERNEL_PYTHON = str(folder("ipykernel") / "bin/python")
#: Before each cell: a quick model's pace.
PAUSE_SECONDS = 1.5

# Nine tenths in arrays, and a tenth in small objects, of about 250 bytes for each row.
FILL = """
import numpy, pickle
arrays = [numpy.arange({size} * 9 // 800) for _ in range(10)]
rows = [{{'id': n, 'name': str(n)}} for n in range({size} // 2500)]
n = 0
"""
# It rewrites a fiftieth of the kernel and reads every small object.
WORK = "arrays[n][::2][: len(arrays[n]) // 9] += 1; total = sum(row['id'] for row in rows); n += 1"


class Ipykernel:
    def __init__(self, driver: subprocess.Popen[str]) -> None:
        self._driver = driver

    def cell(self, code: str | None, expected: str) -> float:
        """With None it starts a new kernel, and adds 1 and 1 there."""
        assert self._driver.stdin and self._driver.stdout
        print(json.dumps(code), file=self._driver.stdin)
        require(answer := self._driver.stdout.readline(), "ipykernel failed")
        seconds, result = json.loads(answer)
        require(result == expected, result)
        return float(seconds)


@contextmanager
def ipykernel(name: str = "python3", **variables: str) -> Iterator[Ipykernel]:
    """Or any other kernelspec, through jupyter_client."""
    command = [KERNEL_PYTHON, "-I", str(Path(__file__).with_name("jupyter.py")), name]
    with Place() as place:
        with subprocess.Popen(
            command,
            cwd=place.work,
            env=place.env | variables,
            text=True,
            bufsize=1,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as driver:
            yield Ipykernel(driver)


def cell(client: Client, code: str, expected: str | None, **more: str) -> float:
    reply = client.call("kernel_exec", code=code, timeout_ms=100_000, **more)
    require("error" not in reply.fields, reply.text)
    return reply.expect("idle", expected).seconds


def kernel(quick: bool) -> Iterator[Row]:
    with Place() as place, ipykernel() as peer:
        client, numbers = place.serve(), itertools.count()

        def start() -> float:
            session = f"k{next(numbers)}"
            seconds = cell(client, "1+1", "2", session_id=session, python=KERNEL_PYTHON)
            client.call("session_control", session_id=session, action="close")
            return seconds

        starts = medians(
            {"ours": start, "theirs": partial(peer.cell, None, "2")}, 2 if quick else 11
        )
        cell(client, "1+1", "2", python=KERNEL_PYTHON)
        samplers: dict[str, Sampler] = {
            "ours": partial(cell, client, "1+1", "2"),
            "theirs": partial(peer.cell, "1+1", "2"),
        }
        cells = medians(samplers, 3 if quick else 20, 200)
    yield Row("Kernel cell", cells[0], "ipykernel", cells[1], 0.1)
    yield Row("Kernel start to first result", starts[0], "ipykernel", starts[1], 0.15)


def undo(quick: bool) -> Iterator[Row]:
    for size, name in [(10**7, "10 MB")] if quick else [(10**8, "100 MB"), (10**9, "1 GB")]:
        with Place() as place, ipykernel() as peer:
            client = place.serve()
            cell(client, FILL.format(size=size), None, python=KERNEL_PYTHON)
            peer.cell(None, "2")
            peer.cell(FILL.format(size=size), "")
            yield _snapshot_memory(place, client, name)
            samplers = {
                "ours": paced(partial(cell, client, "1+1", "2"), PAUSE_SECONDS),
                "theirs": paced(partial(peer.cell, "1+1", "2"), PAUSE_SECONDS),
            }
            ours, theirs = medians(samplers, 1 if quick else 21)
            yield Row(f"A cell at a model's pace, {name} kernel", ours, "ipykernel", theirs, 0.2)
            yield from _undo_times(client, peer, name, 1 if quick else 5)


def _snapshot_memory(place: Place, client: Client, name: str) -> Row:
    for _ in range(5):
        paced(partial(cell, client, WORK, None), PAUSE_SECONDS)()
    kernel = place.pid("python")
    command = processes.read(kernel, "cmdline")

    def forks() -> list[int]:
        return [pid for pid in place.processes() if processes.read(pid, "cmdline") == command]

    # The kernel, a snapshot from before each of six cells, and one of now.
    time.sleep(2 * PAUSE_SECONDS)
    require(processes.eventually(lambda: len(forks()) == 8, 100), "snapshots are missing")
    own = processes.figure(kernel, "smaps_rollup", "Anonymous") * 1024 / 1e6
    shares = sum(processes.figure(pid, "smaps_rollup", "Pss_Anon") for pid in forks()) * 1024 / 1e6
    return Row(f"Snapshots for five undos, {name} kernel", shares - own, "kernel", own, None, "MB")


def _undo_times(client: Client, peer: Ipykernel, name: str, rounds: int) -> Iterator[Row]:
    def undone(mistake: str, check: str) -> float:
        paced(partial(cell, client, mistake, None), PAUSE_SECONDS)()
        seconds = client.call("kernel_state", action="undo", timeout_ms=100_000).seconds
        cell(client, check, "True")
        return seconds

    copying = "len(pickle.loads(pickle.dumps((arrays, rows), 5)))"
    samplers: dict[str, Sampler] = {
        "small": partial(undone, "n = None", "n == 5"),
        "all": partial(undone, "arrays = rows = None", "len(arrays) == 10 and rows[0]['id'] == 0"),
        "theirs": partial(peer.cell, copying, "2"),
    }
    small, everything, theirs = medians(samplers, rounds)
    against = "pickling it and back in ipykernel"
    yield Row(f"Undo of one number, {name} kernel", small, against, theirs, None)
    yield Row(f"Undo of losing it all, {name} kernel", everything, against, theirs, None)


def modules(quick: bool) -> Iterator[Row]:
    count = 200 if quick else 2000
    importing = f"for n in range({count}): __import__(f'pkg{{n % 50}}.m{{n}}')"
    with Place() as place, Place() as bare:
        for n in range(count):
            (place.work / f"pkg{n % 50}").mkdir(exist_ok=True)
            (place.work / f"pkg{n % 50}/m{n}.py").write_text("def f():\n    return 1\n")
        loaded, empty = place.serve(), bare.serve()
        cell(loaded, importing + "\nfrom pkg7.m7 import f", "", python=KERNEL_PYTHON)
        cell(empty, "def f(): return 1", "", python=KERNEL_PYTHON)
        samplers = {n: partial(cell, c, "f()", "1") for n, c in (("a", loaded), ("b", empty))}
        with_them, without = medians(samplers, 3 if quick else 20, 200)
        (place.work / "pkg7/m7.py").write_text("def f():\n    return 2\n")
        cell(loaded, "f()", "2")
    measure = f"A cell with {count:,} of the user's modules"
    yield Row(measure, with_them, "with none, plus 1 ms", without + 1, 1)
