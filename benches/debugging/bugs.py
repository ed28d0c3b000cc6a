"""The calls and bytes that it takes to reach each planted bug's faulty value."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.client import Client, require
from harness.place import ENVS, PROJECT, Place

N = 137
PYTHON = ENVS / "3.13-full/bin/python"
RELEASED = ENVS / "released/replhold"
LANGUAGES = {"c": "C", "cpp": "C++", "rs": "Rust", "py": "Python"}

sys.path.append(str(PROJECT / "tests"))
planted = importlib.import_module("planted")


def rows() -> Iterator[list[object]]:
    totals = [0, 0, 0, 0]
    for name, bug in planted.BUGS.items():
        figures = [*_cost(name, Path(os.environ["REPLHOLD"])), *_cost(name, RELEASED)]
        totals = [total + figure for total, figure in zip(totals, figures)]
        language = LANGUAGES[bug["source"].rpartition(".")[2]]
        yield [f"`{bug['source']}`", f"{language}, {bug['kind']}", *figures]
    yield ["All", "", *totals]


def _cost(name: str, binary: Path) -> tuple[int, int]:
    bug = planted.BUGS[name]
    with Place() as place:
        planted.build(name, place.work)
        client = place.connect(
            [binary, "serve"],
            PATH=f"{PYTHON.parent}:{place.env['PATH']}",
            RUSTUP_HOME=os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup")),
        )
        if binary == RELEASED:
            said, wanted = _by_hand(client, bug), bug["value"]
        else:
            code = "import replhold\n" + planted.filled(bug["cell"], N)
            said, wanted = client.call("kernel_exec", code=code).body, bug["shows"]
        require(planted.filled(wanted, N) in said, f"{name}: {said}")
        return client.calls, client.bytes


def _by_hand(client: Client, bug: dict[str, Any]) -> str:
    steps = [planted.filled(step, N) for step in bug["by_hand"]]
    said = ""
    for index, step in enumerate(steps):
        wait = 1000 if steps[index + 1 : index + 2] == ["interrupt"] else 30_000
        if index == 0:
            reply = client.call("shell_exec", command=step, timeout_ms=wait)
        elif step == "interrupt":
            reply = client.call("session_control", action="interrupt")
        else:
            reply = client.call("shell_send", input=step, timeout_ms=wait)
        said = reply.body
    return said
