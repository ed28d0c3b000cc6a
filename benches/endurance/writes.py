"""SIGKILLs of holders and kernels in the middle of their writing."""

from __future__ import annotations

import json
import os
import signal
import threading
import time
from argparse import Namespace
from functools import partial
from pathlib import Path
from random import Random

from harness import processes
from harness.client import Client, require
from harness.place import Place

from .outcome import Outcome, moment, shares

STATE = "turn = {0}; data = bytes([turn % 256]) * 4_000_000; rows = [turn] * 50_000"
IS_WHOLE = "data == bytes([turn % 256]) * 4_000_000 and rows == [turn] * 50_000"


def unreadable(folder: Path) -> list[str]:
    """The JSON files that do not parse. A log's unfinished last line is allowed by the format."""
    names = []
    for path in [*folder.glob("*.json"), *folder.glob("*.jsonl")]:
        content = path.read_bytes()
        try:
            for value in [content] if path.suffix == ".json" else content.split(b"\n")[:-1]:
                json.loads(value)
        except ValueError:
            names.append(path.name)
    return names


def kill(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    # A zombie has no command line, and has let go of its files.
    require(processes.eventually(lambda: not processes.read(pid, "cmdline")), f"{pid} lives on")


def kill_flooded_holder(client: Client, place: Place, random: Random, _: int) -> None:
    read = partial(client.call, "session_read", session_id="s")
    client.call("shell_exec", session_id="s", command="seq 1 999999999", run_in_background=True)
    delay = moment(random, 1e-3, 0.3)
    time.sleep(delay)
    known = int(read(from_line=-1).fields["lines"]) if random.random() < 0.5 else 0
    kill(place.pid("s", "holder_pid"))
    require(not (names := unreadable(place.run_folder("s"))), f"after {delay} s: torn {names}")
    require(processes.eventually(lambda: read().status == "lost"), "never reported as lost")
    lines = int(read(from_line=-1).fields["lines"])
    require(lines >= known, f"after {delay} s: {lines} lines remain of the {known} reported")
    for first in {1, random.randint(1, lines + 1), max(1, lines - 100)}:
        # The last line may have been cut short.
        if numbers := range(first, min(first + 100, lines)):
            read(from_line=first, max_lines=len(numbers)).expect(
                "lost", "\n".join(map(str, numbers))
            )
    client.call("session_control", session_id="s", action="close").expect("completed")


def kill_saving_kernel(client: Client, place: Place, random: Random, turn: int) -> None:
    cell, state = partial(client.call, "kernel_exec"), partial(client.call, "kernel_state")
    cell(code=STATE.format(2 * turn)).expect("idle")
    took = state(action="checkpoint", name="saved").expect("idle").seconds
    cell(code=STATE.format(2 * turn + 1)).expect("idle")
    victim, delay = random.choice(["pid", "holder_pid"]), took * random.random()
    folder = place.run_folder("python")
    killer = threading.Timer(delay, kill, [place.pid("python", victim)])
    killer.start()
    was_saved = state(action="checkpoint", name="saved").status == "idle"
    killer.join()
    story = f"{victim} killed {delay:.4f} s into a checkpoint"
    require(not (history := state(action="history")).is_error, f"{story}: {history.text}")
    client.call("session_control", session_id="python", action="close")
    require(not (names := unreadable(folder)), f"{story}: torn {names}")
    for path in sorted(
        place.state.glob("workspaces/*/checkpoints/*.ckpt"), key=lambda p: p.stem == "saved"
    ):
        restored = state(action="restore", name=path.stem)
        # Starting a kernel may retire an old automatic checkpoint.
        if path.exists():
            whole = cell(code=IS_WHOLE).body.endswith("True")
            require(not restored.is_error and whole, f"{story}: {path.name}: {restored.text}")
    allowed = [str(2 * turn + 1)] + ([] if was_saved else [str(2 * turn)])
    require((kept := cell(code="turn").body) in allowed, f"{story}: restored {kept}, not {allowed}")


def run(outcome: Outcome, options: Namespace) -> None:
    def lane(index: int, count: int, place: Place, random: Random) -> None:
        client = place.serve()
        for turn in range(count):
            (kill_saving_kernel if index % 2 else kill_flooded_holder)(client, place, random, turn)
            outcome.add("checkpoints" if index % 2 else "floods")

    counts = enumerate(shares(options.writes, 4))
    outcome.run({f"lane {index}": partial(lane, index, count) for index, count in counts})
    done = outcome.counts
    outcome.summary = (
        f"{done['floods']:,} holders killed during a flood, and "
        f"{done['checkpoints']:,} kernels or their "
        "holders during a checkpoint."
    )
