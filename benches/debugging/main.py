"""Measures `replhold.debug`. Exits with 1 on a wrong answer."""

from __future__ import annotations

import argparse

from harness.client import Wrong
from harness.place import clean_up_on_signals, find_binary
from harness.report import add_names, machine, table

from . import bugs, tracing


def main() -> int:
    parser = argparse.ArgumentParser(prog="benches/debuggers", description=__doc__)
    add_names(parser, "only", ["bugs", "tracing"])
    parser.add_argument("--quick", action="store_true", help="few samples")
    options = parser.parse_args()
    find_binary()
    clean_up_on_signals()

    print(f"{machine()}." + " A quick run: too few samples to quote." * options.quick)
    try:
        if "bugs" in options.only:
            heads = ["Program", "Bug", "Calls", "Bytes", "Released: calls", "Bytes"]
            print("", table(heads, bugs.rows()), sep="\n")
        if "tracing" in options.only:
            rows = tracing.rows(rounds=1 if options.quick else 3)
            heads = ["Measure", "replhold", "Against", "Ratio", "Target", "Result"]
            print("", table(heads, (row.cells() for row in rows)), sep="\n")
    except Wrong as wrong:
        print(f"\n**Failed:** {wrong}")
        return 1
    return 0
