"""Measures `replhold.db` on a shop of 20 tables. Exits with 1 on a wrong answer."""

from __future__ import annotations

import argparse
import sys

from comparison.figures import Row
from harness.client import Wrong
from harness.place import clean_up_on_signals, find_binary
from harness.report import add_names, machine, table

from . import investigation, measures
from .subject import ENGINES, subject


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/databases", description=__doc__)
    add_names(parser, "only", ENGINES)
    parser.add_argument("--quick", action="store_true", help="few samples")
    parser.add_argument("--exchange", action="store_true", help="also print the investigation")
    options = parser.parse_args()
    find_binary()
    clean_up_on_signals()
    if "sqlite" in options.only:
        investigation.install_peer()

    heading = f"{machine()}. Peer: {investigation.PEER}."
    heading += " A quick run: too few samples to quote." * options.quick
    rows: list[Row] = []
    compared: list[Row] = []
    exchange: list[str] = []
    failures = []
    for engine in options.only:
        print(engine, file=sys.stderr)
        try:
            with subject(engine) as shop:
                if engine == "sqlite":
                    compared += investigation.measure(shop, exchange)
                rows += measures.measure(shop, rounds=1 if options.quick else 3)
        except Wrong as wrong:
            failures.append(f"**Failed:** {engine}: {wrong}")
    heads = ["Measure", "replhold", "Against", "Ratio", "Target", "Result"]
    print(heading, table(heads, (row.cells() for row in rows + compared)), *failures, sep="\n\n")
    if options.exchange:
        print("", *exchange, sep="\n")
    return int(bool(failures))
