"""Keeps a session's trace for the Rust tests to replay."""

from __future__ import annotations

import json
from pathlib import Path

from harness.place import PROJECT

TRACES = PROJECT / "fixtures/traces/survey"


def busy_job(line: str) -> object:
    """What a look without a verdict saw. None for any other line."""
    event = json.loads(line)
    is_busy = event["event"] == "look" and event["verdict"] is None
    return event["sample"]["job"] if is_busy else None


def keep(trace: Path, name: str, probe: str) -> None:
    """Of each run of looks that found the same work going on, the first and the last are kept."""
    lines = trace.read_text().splitlines()
    found = [busy_job(line) for line in lines]
    kept = [
        line
        for line, before, job, after in zip(lines, [None, *found], found, [*found[1:], None])
        if job is None or not before == job == after
    ]
    TRACES.mkdir(exist_ok=True)
    file = TRACES / f"{name.lower().replace(' ', '-')}-probe-{probe}.jsonl"
    file.write_text("\n".join(kept) + "\n")
