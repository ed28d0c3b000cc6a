"""Markdown for the docs, and the command-line parts that both commands have."""

from __future__ import annotations

import argparse
import os
import platform
import re
import subprocess
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    version = subprocess.check_output([os.environ["REPLHOLD"], "--version"], text=True).strip()
    return (
        f"{version} on {model[1] if model else platform.machine()}, {cores()} cores, "
        f"{memory:.0f} GiB, Linux {platform.release().split('-')[0]}; "
        f"load average {os.getloadavg()[0]:.1f} at the start"
    )


def cores() -> int:
    return len(os.sched_getaffinity(0))


def add_names(parser: argparse.ArgumentParser, flag: str, known: Collection[str]) -> None:
    """Adds an option that picks some of `known`, and all of them if it is not given."""

    def names(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f"no {name!r}; choose from {', '.join(known)}")
        return text.split(",")

    some = f"some of {', '.join(known)}"
    parser.add_argument(f"--{flag}", type=names, default=list(known), metavar="NAME,…", help=some)


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)
