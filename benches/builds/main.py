"""Measures this build beside another replhold binary, in turns. Exits with 1 on a wrong answer."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from statistics import median, quantiles

from comparison.figures import rounded
from harness.client import Wrong
from harness.place import clean_up_on_signals, find_binary
from harness.report import add_names, machine, table

from . import measures
from .measures import Builds, Samples

MEASURES = {
    "round-trip": measures.round_trip,
    "ended-sessions": measures.ended_sessions,
    "variables": measures.variables,
    "versions": measures.versions,
    "long-line": measures.long_line,
}


def program(text: str) -> Path:
    path = Path(text).resolve()
    if not (path.is_file() and os.access(path, os.X_OK)):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return path


def figure(values: list[float], unit: str) -> str:
    middle = f"{rounded(median(values))} {unit}"
    if len(values) == 1:
        return middle
    low, _, high = quantiles(values, n=4)
    return f"{middle} ({rounded(low)}–{rounded(high)})"


def row(samples: Samples) -> list[str]:
    return [
        samples.measure,
        figure(samples.this, samples.unit),
        figure(samples.other, samples.unit),
        f"{rounded(median(samples.this) / median(samples.other))}×",
        str(len(samples.this)),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/against", description=__doc__)
    parser.add_argument("--other", type=program, required=True, metavar="BINARY")
    add_names(parser, "only", MEASURES)
    parser.add_argument("--quick", action="store_true", help="small sizes and few samples")
    options = parser.parse_args()
    builds = Builds(find_binary(), options.other)
    clean_up_on_signals()

    heading = f"{machine()}. Medians, with the first and third quartiles."
    heading += " A quick run: too few samples to quote." * options.quick
    rows: list[list[str]] = []
    failures = []
    for name in options.only:
        print(name, file=sys.stderr)
        try:
            rows += map(row, MEASURES[name](builds, options.quick))
        except Wrong as wrong:
            failures.append(f"**Failed:** {name}: {wrong}")
    heads = ["Measure", "This build", "The other", "Ratio", "Samples"]
    print(heading, table(heads, rows), *failures, sep="\n\n")
    return int(bool(failures))
