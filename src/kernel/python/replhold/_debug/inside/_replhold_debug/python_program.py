"""Runs the program as Python would, between a first prompt and a look at any crash."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.util
import os
import pdb
import pkgutil  # noqa: F401 - `runpy` would import it once the program's folder comes first
import runpy
import sys
import threading
from typing import Any

from . import python_frames, python_tests
from .python_debugger import Debugger


def main(folder: str, stdin: str, words: list[str], has_own_folder: bool, loaded: set[str]) -> None:
    """`loaded` names the modules that Python had before any of ours."""
    module = words[1] if words[0] == "-m" else None
    sys.argv = words[1:] if module else words
    script = os.path.abspath(words[0])
    debugger = Debugger(folder)
    if has_own_folder:
        sys.path.insert(0, os.getcwd() if module else os.path.dirname(os.path.realpath(script)))
        _give_way(sys.path[0], loaded)
    if module and importlib.util.find_spec(module.partition(".")[0]) is None:
        sys.exit(f"{sys.executable} has no module {module}. Install it, or name another Python.")

    _stop_at_trouble(debugger)
    if stdin:
        os.dup2(os.open(stdin, os.O_RDONLY), 0)
        # A stream of its own, so that what it has read ahead is not taken for pdb's commands.
        sys.stdin = open(0, closefd=False)
    # A frame that has run nothing, but lets pdb's `break 7` and `list` mean the script.
    first = compile("stop()", "<not started>" if module else script, "exec")
    exec(first, {"stop": lambda: debugger.stop_at(sys._getframe(1), reason="stopped")})
    try:
        _run(debugger, module, script)
    except SystemExit:
        raise
    except BaseException as error:
        debugger.stop_after(error, error.__traceback__, "")
        _report(error)
        sys.exit(1)


def _give_way(folder: str, loaded: set[str]) -> None:
    """The program's own `code.py` or `queue.py` is the one that it imports, as without us."""
    for name in sys.modules.keys() - loaded:
        top = name.partition(".")[0]
        origin = getattr(getattr(sys.modules[name], "__spec__", None), "origin", None)
        namesake = importlib.machinery.PathFinder.find_spec(top, [folder])
        if namesake and namesake.origin and origin not in ("built-in", "frozen"):
            del sys.modules[name]


def _run(debugger: Debugger, module: str | None, script: str) -> None:
    if module == "pytest":
        plugins = [python_tests.PytestPlugin(debugger)]
        sys.exit(importlib.import_module("pytest").main(sys.argv[1:], plugins=plugins))
    python_tests.follow_unittest(debugger)
    if module:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(script, run_name="__main__")


def _stop_at_trouble(debugger: Debugger) -> None:
    def at_breakpoint(*_arguments: object, **_options: object) -> None:
        debugger.stop_at(sys._getframe(1), reason="breakpoint")

    def after_thread(failure: Any) -> None:
        if not isinstance(failure.exc_value, SystemExit):
            name = f"thread {threading.current_thread().name}"
            debugger.stop_after(failure.exc_value, failure.exc_traceback, name)
        usual_hook(failure)

    usual_hook, threading.excepthook = threading.excepthook, after_thread
    sys.breakpointhook = vars(pdb)["set_trace"] = at_breakpoint


def _report(error: BaseException) -> None:
    """The usual traceback, less the frames that ran the program."""
    trace = error.__traceback__
    while trace is not None and not python_frames.is_users(trace.tb_frame.f_code.co_filename):
        trace = trace.tb_next
    sys.excepthook(type(error), error.with_traceback(trace), trace)
