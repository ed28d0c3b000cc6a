"""Cells that are not Python: IPython takes them where it is installed, or else these magics."""

from __future__ import annotations

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from . import commands, compiler, magic_syntax, namespace, running, terminal
from .errors import UsageError, describe

Scope = dict[str, Any]

_EXPANSION = re.compile(r"\{\{|\}\}|\$\$|\$([A-Za-z_]\w*)|(?<!\$)\{([^{}]+)\}")
_previous_folder = "."
_ipython_is_broken = False


def translate(text: str) -> str:
    shell = ipython_shell()
    if shell is None:
        return magic_syntax.translate(text)
    # IPython drops leading blank lines, which tracebacks count.
    above = "\n" * text[: len(text) - len(text.lstrip())].count("\n")
    return above + str(shell.transform_cell(text))


def ipython_shell() -> Any:
    """The real IPython on our namespace, started on first use, or None."""
    global _ipython_is_broken
    if _ipython_is_broken or importlib.util.find_spec("IPython") is None:
        return None
    try:
        from . import ipython
    except Exception as error:
        _ipython_is_broken = True
        terminal.note(f"IPython failed to load, so only basic magics work: {describe(error)}")
        return None
    return ipython.shell


def call(scope: Scope, name: str, line: str, body: str = "") -> object:
    if name not in _MAGICS:
        raise UsageError(
            f"{name} needs IPython: run `%pip install ipython`, then this cell again. "
            f"Without it there are {', '.join(known for known in _MAGICS if known != '!!')}."
        )
    return _MAGICS[name](line, body, scope)


def _expand(line: str, scope: Scope) -> str:
    """Fills in `{expression}` and `$name`. What Python cannot evaluate is left to the shell."""

    def value(match: re.Match[str]) -> str:
        variable, expression = match.groups()
        if variable:
            quoted = line.count("'", 0, match.start()) % 2
            known = {**namespace.values, **scope}
            return str(known[variable]) if variable in known and not quoted else match[0]
        if not expression:
            return match[0][0]
        try:
            # Braces around a list are the shell's, though Python would see a tuple.
            result = eval(expression, namespace.values, scope)
            return match[0] if isinstance(result, tuple) and "," in expression else str(result)
        except Exception:
            return match[0]

    return _EXPANSION.sub(value, line)


def _capture(line: str, _body: str, scope: Scope) -> list[str]:
    finished = subprocess.run(
        _expand(line, scope),
        shell=True,
        executable=shutil.which("bash"),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return finished.stdout.decode(errors="replace").splitlines()


def _script(shell: str) -> Callable[[str, str, Scope], None]:
    def run(line: str, body: str, scope: Scope) -> None:
        words = shlex.split(_expand(line, scope))
        if words[:1] == ["-s"]:
            del words[0]
        elif words:
            raise UsageError(f"%%{shell} {line} needs IPython: run `%pip install ipython`.")
        if status := subprocess.call([shell, "-c", body, shell, *words]):
            raise subprocess.CalledProcessError(status, shell)

    return run


def _cd(line: str, _body: str, scope: Scope) -> None:
    global _previous_folder
    target = _expand(line, scope).strip("'\"") or "~"
    leaving = namespace.folder()
    os.chdir(_previous_folder if target == "-" else os.path.expanduser(target))
    _previous_folder = leaving
    terminal.write(os.getcwd() + "\n")


def _time(line: str, body: str, scope: Scope) -> object:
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


def _cell_line() -> int:
    """The line of the running cell that led here."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code.co_filename != running.filename:
        frame = frame.f_back
    return 1 if frame is None else int(frame.f_lineno)


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"


_MAGICS: dict[str, Callable[[str, str, Scope], object]] = {
    "!": lambda line, _, scope: commands.system(_expand(line, scope)),
    "!!": _capture,
    "%cd": _cd,
    "%pwd": lambda *_: os.getcwd(),
    "%pip": lambda line, _, scope: commands.pip(_expand(line, scope)),
    "%time": _time,
    "%matplotlib": lambda *_: None,  # Figures always come back as images.
    "%%time": _time,
    "%%bash": _script("bash"),
    "%%sh": _script("sh"),
}
