"""Other processes, as /proc shows them."""

from __future__ import annotations

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path


def read(pid: int, name: str) -> str:
    """Empty once the process is gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def figure(pid: int, file: str, name: str) -> int:
    found = re.search(rf"^{name}:\s*(\d+)", read(pid, file), re.M)
    if not found:
        raise ProcessLookupError(f"/proc/{pid}/{file} has no {name}")
    return int(found[1])


def all_pids() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit()]


def descriptors(pid: int) -> list[str]:
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            targets.append(os.readlink(link))
    return sorted(targets)


def context_switches(pid: int) -> int:
    return sum(
        figure(pid, f"task/{thread}/status", f"{kind}_ctxt_switches")
        for thread in os.listdir(f"/proc/{pid}/task")
        for kind in ("voluntary", "nonvoluntary")
    )


def eventually(holds: Callable[[], object], seconds: float = 20) -> bool:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


@contextmanager
def running(count: int, command: Sequence[str]) -> Iterator[None]:
    children = []
    try:
        for _ in range(count):
            children.append(subprocess.Popen(command, stdin=subprocess.DEVNULL))
        yield
    finally:
        for child in children:
            child.kill()
        for child in children:
            child.wait()


def unshare(*namespaces: str) -> list[str]:
    """The start of a command that runs in new namespaces, for root or any other user."""
    return ["unshare", *(["--map-root-user"] if os.geteuid() else []), *namespaces]
