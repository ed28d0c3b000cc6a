"""Tracing two values at 10,000 hits, beside each debugger's own scripted loop.

Both sides are timed from the debugger's start to its end, and both must give every value.
"""

from __future__ import annotations

import re
import subprocess
import time
from collections.abc import Iterator

from comparison.figures import Row, medians
from harness.client import Client, require
from harness.place import PYTHON, Place

HITS = 10_000
SOURCES = {
    "loop.c": "int twice(int n) {\n  int result = n * 2;\n  result += 0 * n;\n  return result;\n}\n"
    f"int main(void) {{ for (int i = 0; i < {HITS}; i++) twice(i); }}\n",
    "loop.py": "def twice(n):\n    result = n * 2\n\n    return result\n"
    f"for i in range({HITS}):\n    twice(i)\n",
    "loop.gdb": 'break loop.c:4\ncommands\nsilent\nprintf "n = %d result = %d\\n", n, result\n'
    "continue\nend\nrun\n",
}
LLDB_LOOP = "breakpoint set -f loop.c -l 4 -G true -C 'frame variable n result'"
PDB_LOOP = "break 4\ncommands\nsilent\nprint('n =', n, 'result =', result)\ncontinue\ncontinue\n"
# For each: the arguments of `replhold.debug`, the place, and its own loop with that loop's input.
DEBUGGERS = {
    "gdb": ("'./loop'", "loop.c:4", ["gdb", "-batch", "-nx", "-x", "loop.gdb", "./loop"], ""),
    "lldb": (
        "'./loop', debugger='lldb'",
        "loop.c:4",
        ["lldb", "-b", "-x", "-o", LLDB_LOOP, "-o", "run", "./loop"],
        "",
    ),
    "pdb": ("'loop.py'", "loop.py:4", [str(PYTHON), "-m", "pdb", "loop.py"], PDB_LOOP),
}


def rows(rounds: int) -> Iterator[Row]:
    with Place() as place:
        for name, text in SOURCES.items():
            (place.work / name).write_text(text)
        subprocess.run(["cc", "-g", "loop.c", "-o", "loop"], cwd=place.work, check=True)
        client = place.serve()
        client.call("kernel_exec", code="import replhold").expect("idle")
        for name in DEBUGGERS:
            samplers = {
                "ours": lambda: _ours(client, name),  # noqa: B023 - it is used in this round
                "own": lambda: _own(place, name),  # noqa: B023
            }
            ours, own = medians(samplers, rounds)
            yield Row(f"10,000 hits under {name}", ours, "its own loop", own, 1.5)


def _ours(client: Client, name: str) -> float:
    arguments, line, _, _ = DEBUGGERS[name]
    code = (
        f"with replhold.debug({arguments}) as d:\n"
        f"    hits = d.trace({line!r}, ['n', 'result'], limit={HITS}, timeout=100)\n"
        f"hits == [dict(n=str(n), result=str(2 * n)) for n in range({HITS})]"
    )
    return client.call("kernel_exec", code=code, timeout_ms=110_000).expect("idle", "True").seconds


def _own(place: Place, name: str) -> float:
    _, _, command, given = DEBUGGERS[name]
    began = time.perf_counter()
    done = subprocess.run(
        command, input=given, cwd=place.work, env=place.env, capture_output=True, text=True
    )
    seconds = time.perf_counter() - began
    found = re.findall(r"\bresult = (\d+)", done.stdout)
    require(found[:HITS] == [str(2 * n) for n in range(HITS)], f"{name}: {done.stdout[-500:]}")
    return seconds
