"""Sets replhold against a one-shot shell with tmux. Exits with 1 on a wrong answer."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from harness.client import Wrong
from harness.place import clean_up_on_signals, find_binary
from harness.report import machine

from . import tables
from .contest import Contest, hold, task_names

SEEDS = 3


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="benches/shell", description=__doc__)
    parser.add_argument("--only", metavar="NAME,…", help="groups or tasks, such as repls,deadlock")
    parser.add_argument("--quick", action="store_true", help=f"one seed, and not {SEEDS}")
    parser.add_argument("--exchange", action="store_true", help="print every call and reply")
    options = parser.parse_args(arguments)
    find_binary()
    clean_up_on_signals()
    tasks = task_names()
    if options.only is not None:
        wanted = options.only.split(",")
        for name in wanted:
            if not any(is_named(task, name) for task in tasks):
                parser.error(f"no {name!r}; choose a group or a task from {', '.join(tasks)}")
        tasks = [task for task in tasks if any(is_named(task, name) for name in wanted)]

    print(f"{machine()}." + " A quick run: too few samples to quote." * options.quick)
    print("Both sides are scripted, so these figures say nothing about any model.")
    try:
        contests = [hold(task, runs=1 if options.quick else SEEDS) for task in tasks]
    except Wrong as wrong:
        print(f"\n**Failed:** {wrong}")
        return 1
    for make in (tables.by_task, tables.totals, tables.targets):
        print("", make(contests), sep="\n")
    for contest in contests:
        print_details(contest, options.exchange)
    return 0 if all(it.ours.is_right and it.rival.is_right for it in contests) else 1


def is_named(task: str, name: str) -> bool:
    return name in (task, *task.split("/"))


def print_details(contest: Contest, with_exchange: bool) -> None:
    for name, side in ("replhold", contest.ours), ("the shell", contest.rival):
        for run in side.runs:
            if not run["passed"]:
                causes = "\n".join([*run["failures"], *run["notes"]])
                print(f"\n**Failed:** {contest.task} with {name}, seed {run['seed']}: {causes}")
        if with_exchange:
            print(f"\n{contest.task} with {name}:\n\n{tables.exchange(side)}")
