"""Keeps a session's trace for the Rust tests to replay."""

from __future__ import annotations

import json
from pathlib import Path

from harness.place import PROJECT

TRACES = PROJECT / "fixtures/traces/survey"


def keep(trace: Path, name: str, probe: str) -> None:
    """Of each run of looks that found the program busy, only the first and the last are kept."""
    lines = trace.read_text().splitlines()
    events = [json.loads(line) for line in lines]
    is_busy = [event["event"] == "look" and event["verdict"] is None for event in events]
    around = zip(lines, [False, *is_busy], is_busy, [*is_busy[1:], False])
    kept = [line for line, *states in around if not all(states)]
    TRACES.mkdir(exist_ok=True)
    file = TRACES / f"{name.lower().replace(' ', '-')}-probe-{probe}.jsonl"
    file.write_text("\n".join(kept) + "\n")
