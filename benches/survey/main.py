"""Installs forty programs, and drives each through six steps. Exits with 1 if a step is missed."""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass

from harness.place import ENVS, PROJECT, Place, clean_up_on_signals, find_binary
from harness.report import add_names, machine, table
from harness.servers import server

from . import recording
from .program import FOLDER, PROGRAMS
from .steps import STEPS, Session, drive


@dataclass
class Result:
    misses: dict[str, str]
    waits: int
    sure: int

    def cells(self) -> list[str]:
        return [", ".join(self.misses), f"{self.sure}/{self.waits}"]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/programs", description=__doc__)
    add_names(parser, "only", PROGRAMS)
    add_names(parser, "probe", ("on", "off"))
    parser.add_argument("--installed", action="store_true", help="install nothing first")
    parser.add_argument("--record", action="store_true", help="keep the traces, for CI to replay")
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown")
    return parser.parse_args()


def survey(name: str, probe: str, is_recorded: bool) -> Result:
    program = PROGRAMS[name]
    with server(program.server) as arguments, Place() as place:
        shutil.copytree(FOLDER / "subjects", place.work, dirs_exist_ok=True)
        subprocess.run(program.prepare, shell=True, cwd=place.work, check=True)
        place.env["REPLHOLD_TRACE"] = "on" if is_recorded else "off"
        command = program.command.replace("{envs}", str(ENVS)).replace("{server}", arguments)
        session = Session(place.serve(probe), program, command)
        misses = drive(session)
        if is_recorded:
            recording.keep(place.run_folder("s1") / "trace.jsonl", name, probe)
    for step, story in misses.items():
        print(f"MISS {name}, probe {probe}, {step}: {story}", file=sys.stderr, flush=True)
    sure = sum(reply.fields.get("sure") != "false" for reply in session.waits)
    return Result(misses, len(session.waits), sure)


def main() -> int:
    options = parse()
    if not options.installed:
        subprocess.run([PROJECT / "scripts/setup", "--survey"], check=True, stdout=sys.stderr)
    find_binary()
    clean_up_on_signals()
    heading = machine()
    results = {
        name: {probe: survey(name, probe, options.record) for probe in options.probe}
        for name in options.only
    }
    if options.json:
        print(json.dumps(results, default=asdict, indent=1))
    else:
        print_tables(heading, results, options.probe)
    return int(any(result.misses for each in results.values() for result in each.values()))


def print_tables(heading: str, results: dict[str, dict[str, Result]], probes: list[str]) -> None:
    heads = [f"Probe {probe}: {what}" for probe in probes for what in ("missed", "sure")]
    rows = [
        [name, *(cell for result in each.values() for cell in result.cells())]
        for name, each in results.items()
    ]
    print(f"{heading}\n\n{table(['Program', *heads], rows)}\n")
    total = len(results) * len(STEPS)
    for probe in probes:
        missed = sum(len(each[probe].misses) for each in results.values())
        print(f"Probe {probe}: {total - missed} of {total} steps right.")
