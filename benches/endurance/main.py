"""Runs replhold under load and faults. Exits with 1 if it breaks a promise."""

from __future__ import annotations

import argparse
import json
import random
import time

from harness.place import clean_up_on_signals, find_binary
from harness.report import add_names, count, machine

from . import churn, kills, mishaps, sends, writes
from .outcome import Outcome
from .programs import PROGRAMS

PARTS = {
    "sends": sends.run,
    "kills": kills.run,
    "writes": writes.run,
    "starts": churn.run,
    "mishaps": mishaps.run,
}
REPORTED = ("counts", "violations", "wrong_guesses")
#: For each count: the full run's, the quick run's, and what it counts.
COUNTS = {
    "sends": (100_000, 260, "inputs, shared among the programs"),
    "copies": (2, 1, "sessions at once of each program, with the probe on and again off"),
    "kills": (1_000, 24, "SIGKILLs of the server"),
    "writes": (200, 4, "SIGKILLs of holders and kernels"),
    "starts": (10_000, 60, "starts and closes"),
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/endure", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: random")
    for flag, known in (("only", PARTS), ("programs", PROGRAMS), ("probe", ("on", "off"))):
        add_names(parser, flag, known)
    for name, (full, _, what) in COUNTS.items():
        parser.add_argument(f"--{name}", type=count, metavar="N", help=f"{what} (default: {full})")
    parser.add_argument("--quick", action="store_true", help="small counts, unless they are given")
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown")
    options = parser.parse_args()
    for name, (full, quick, _) in COUNTS.items():
        setattr(options, name, getattr(options, name) or (quick if options.quick else full))
    return options


def main() -> int:
    options = parse()
    find_binary()
    clean_up_on_signals()
    heading = f"{machine()}. Seed {options.seed}."
    if not options.json:
        print(heading, flush=True)
    outcomes = [Outcome(options.seed, part) for part in options.only]
    for outcome in outcomes:
        began = time.monotonic()
        PARTS[outcome.part](outcome, options)
        verdict = f"Violations: {len(outcome.violations)}. Took {time.monotonic() - began:.0f} s."
        if not options.json:
            print(f"\n### {outcome.part.title()}\n\n{outcome.summary}\n\n{verdict}", flush=True)
    if options.json:
        parts = {o.part: {key: getattr(o, key) for key in REPORTED} for o in outcomes}
        print(json.dumps({"machine": heading, "parts": parts}, indent=1))
    return int(any(outcome.violations for outcome in outcomes))
