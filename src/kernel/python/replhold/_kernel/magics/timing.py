"""`%time` and `%timeit`."""

from __future__ import annotations

import inspect
import re
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

from .. import compiler, namespace, running, terminal
from ..errors import UsageError
from .shell import Scope

_COUNT = re.compile(r"-([nr]) ?(\d+)\s*")
_RUNS = 7


def once(line: str, body: str, scope: Scope, translate: Callable[[str], str]) -> object:
    above = "\n" * _cell_line() if body else "\n" * (_cell_line() - 1)
    try:
        program = compiler.build(above + (body or line), running.filename)
    except SyntaxError:
        program = None
    program = program or compiler.build(translate(above + (body or line)), running.filename)
    wall, cpu = time.perf_counter(), time.process_time()
    value = running.run(program, scope)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    terminal.write(f"CPU times: total: {_duration(cpu)}\nWall time: {_duration(wall)}\n")
    return value


def repeatedly(line: str, body: str, scope: Scope) -> None:
    """As in IPython, the first line of `%%timeit` is the set-up."""
    counts = {}
    while option := _COUNT.match(line):
        counts[option[1]] = max(int(option[2]), 1)
        line = line[option.end() :]
    if re.match(r"-[a-z]\s", line):
        raise UsageError(f"%timeit {line[:2]} needs IPython: run `%pip install ipython`.")
    statement, setup = (body, line) if body else (line, "")
    variables = namespace.values if scope is namespace.values else {**namespace.values, **scope}
    timer = timeit.Timer(statement, setup or "pass", globals=variables)
    loops, runs = counts.get("n") or timer.autorange()[0], counts.get("r", _RUNS)
    times = [total / loops for total in timer.repeat(runs, loops)]
    terminal.write(
        f"{_duration(statistics.fmean(times))} ± {_duration(statistics.pstdev(times))} per loop "
        f"(mean ± std. dev. of {runs} runs, {loops:,} loops each)\n"
    )


def _cell_line() -> int:
    """The line of the running cell that led here."""
    frame: Any = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename != running.filename:
        frame = frame.f_back
    return 1 if frame is None else int(frame.f_lineno)


def _duration(seconds: float) -> str:
    for unit, size in ("s", 1.0), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= size:
            return f"{seconds / size:.2f} {unit}"
    return f"{seconds * 1e9:.1f} ns"
