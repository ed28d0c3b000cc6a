"""Measures replhold beside its peers. Exits with 1 on a wrong answer; a missed target is shown."""

from __future__ import annotations

import argparse
import json
import sys
import time
from dataclasses import asdict

from harness.client import Wrong
from harness.place import clean_up_on_signals, find_binary
from harness.report import add_names, machine, table

from . import kernels, languages, latency, peers, scale
from .figures import Row
from .peer_servers import PEERS
from .server import Replhold, Server
from .tasks import TASKS, Score, score

MEASURES = {
    "round-trip": latency.round_trip,
    "crowd": latency.crowd,
    "slow-command": latency.slow_command,
    "kernel": kernels.kernel,
    "undo": kernels.undo,
    "modules": kernels.modules,
    "languages": languages.languages,
    "server-start": latency.server_start,
    "flood": scale.flood,
    "memory": scale.memory,
    "sessions": scale.sessions,
    "summary": scale.summary,
    "lookup": scale.lookup,
    "checkpoint": scale.checkpoint,
}
SERVERS: list[type[Server]] = [Replhold, *PEERS]
Scores = dict[str, dict[str, Score]]


def scores_table(scores: Scores) -> str:
    def cell(score: Score) -> str:
        verdict = "**wrong**" if score.verdict == "wrong" else score.verdict
        return f"{verdict}, {score.calls}, {score.bytes:,}" if score.calls else verdict

    rows = [[task, *map(cell, by_server.values())] for task, by_server in scores.items()]
    columns = [[by_server[kind.name] for by_server in scores.values()] for kind in SERVERS]
    rights = [sum(s.verdict == "right" for s in column) for column in columns]
    offered = [sum(s.verdict != "not offered" for s in column) for column in columns]
    rows.append(["**Right, of those offered**", *map("{} of {}".format, rights, offered)])
    # A total over all tasks would favour whoever gives up early or offers fewer.
    both_right = [
        [pair for pair in zip(columns[0], column) if all(s.verdict == "right" for s in pair)]
        for column in columns[1:]
    ]
    calls = [(sum(a.calls for a, _ in p), sum(b.calls for _, b in p)) for p in both_right]
    sizes = [(sum(a.bytes for a, _ in p), sum(b.bytes for _, b in p)) for p in both_right]
    for title, totals in ("Calls", calls), ("Bytes", sizes):
        cells = (f"{theirs:,} (replhold {ours:,})" for ours, theirs in totals)
        rows.append([f"**{title} where both are right**", "", *cells])
    targets = {
        "Right on all": rights[0] == len(scores),
        "Fewest bytes": all(ours <= theirs for ours, theirs in sizes),
    }
    verdicts = (f"{target}: {'met' if met else '**missed**'}." for target, met in targets.items())
    heads = ["Task: verdict, calls, bytes", *(kind.name for kind in SERVERS)]
    return f"{table(heads, rows)}\n\n{' '.join(verdicts)}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    add_names(parser, "only", [*MEASURES, "tasks"])
    parser.add_argument("--quick", action="store_true", help="small sizes and few samples")
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown")
    options = parser.parse_args()
    find_binary()
    clean_up_on_signals()
    if not peers.is_isolated():
        peers.install()
        peers.rerun_isolated()
    peers.bring_up_loopback()

    heading = f"{machine()}. Peers: {peers.versions()}."
    heading += " A quick run: too few samples to quote." * options.quick
    rows: list[Row] = []
    scores: Scores = {}
    failures, began = [], time.monotonic()
    for name in options.only:
        print(f"{time.monotonic() - began:3.0f} s: {name}", file=sys.stderr)
        try:
            if name == "tasks":
                for title, task in TASKS.items():
                    scores[title] = {kind.name: score(kind, task) for kind in SERVERS}
            else:
                rows += MEASURES[name](options.quick)
        except Wrong as wrong:
            failures.append(f"{name}: {wrong}")
    ours = {title: by_server[Replhold.name] for title, by_server in scores.items()}
    failures += [f"{title}: {s.why}" for title, s in ours.items() if s.verdict != "right"]

    if options.json:
        report = {"machine": heading, "measures": rows, "tasks": scores, "failures": failures}
        print(json.dumps(report, indent=1, default=asdict))
    else:
        heads = ["Measure", "replhold", "Against", "Ratio", "Target", "Result"]
        parts = [
            heading,
            rows and table(heads, map(Row.cells, rows)),
            scores and scores_table(scores),
        ]
        print(*filter(None, parts), *(f"**Failed:** {failure}" for failure in failures), sep="\n\n")
    return int(bool(failures))
