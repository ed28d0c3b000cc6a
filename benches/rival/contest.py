"""Gives one task to both sides through `replhold eval`, and reads what each of them spent."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.client import require
from harness.place import PROJECT, Place

AGENTS = PROJECT / "fixtures/agents"
OURS = ["python3", "-B", str(AGENTS / "suite.py"), "{mcp_config}", "direct"]
RIVAL = ["python3", "-B", str(PROJECT / "benches/rival/agent.py")]


@dataclass
class Call:
    tool: str
    sent: str
    returned: str = ""


@dataclass
class Side:
    """One side's runs of a task, as eval reports them, and the calls of all those runs."""

    runs: list[dict[str, Any]]
    calls: list[Call]

    @property
    def is_right(self) -> bool:
        return all(run["passed"] for run in self.runs)

    def cost(self) -> tuple[float, float, float]:
        """The calls, bytes returned and bytes sent of a mean run."""
        returned = sum(len(call.returned.encode()) for call in self.calls)
        sent = sum(len(call.sent.encode()) for call in self.calls)
        runs = len(self.runs)
        return len(self.calls) / runs, returned / runs, sent / runs


@dataclass
class Contest:
    task: str
    ours: Side
    rival: Side

    @property
    def needed_tmux(self) -> bool:
        return any(re.search(r"\btmux new\b", call.sent) for call in self.rival.calls)


def task_names() -> list[str]:
    command = [os.environ["REPLHOLD"], "eval", "--suite", "--list", "--json"]
    return [task["name"] for task in json.loads(subprocess.check_output(command))]


def hold(task: str, runs: int) -> Contest:
    with Place() as place:
        our_log, rival_log = place.root / "ours.jsonl", place.root / "rival.jsonl"
        command = [os.environ["REPLHOLD"], "eval", "--suite", "--only", task, "--json"]
        command += ["--seed", "1", "--runs", str(runs), "--timeout", "2m"]
        command += ["--agent", shlex.join([*OURS, str(our_log)])]
        command += ["--baseline", shlex.join([*RIVAL, str(rival_log)])]
        # tmux starts programs through SHELL, and a service account's is nologin.
        env = {**place.env, "SHELL": "/bin/sh"}
        done = subprocess.run(command, cwd=place.work, env=env, capture_output=True, text=True)
        require(done.returncode in (0, 1), f"{task} could not be run: {done.stderr.strip()}")
        by_mode = {it["mode"]: it["runs"] for it in json.loads(done.stdout)["results"]}
        require({"agent", "baseline"} <= by_mode.keys(), f"{task} fails with its own steps")
        ours = Side(by_mode["agent"], read_calls(our_log))
        return Contest(task, ours, Side(by_mode["baseline"], read_calls(rival_log)))


def read_calls(log: Path) -> list[Call]:
    calls: list[Call] = []
    for line in log.read_text().splitlines() if log.exists() else []:
        entry = json.loads(line)
        if "sent" in entry:
            calls.append(Call(entry["tool"], entry["sent"]))
        else:
            calls[-1].returned = entry["returned"]
    return calls
