"""Stops in a test that has failed, before its fixtures are torn down where the runner allows."""

from __future__ import annotations

import functools
import unittest
from typing import Any

from .python_debugger import Debugger

# These would run the tests in other processes, take the trace function, or end a stopped test.
_PLUGINS_OFF = {"xdist": "-n0", "pytest_cov": "--no-cov", "timeout": "--timeout=0"}


class PytestPlugin:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger

    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> None:
        args += [
            it for name, it in _PLUGINS_OFF.items() if early_config.pluginmanager.hasplugin(name)
        ]

    def pytest_exception_interact(self, node: Any, call: Any) -> None:
        error = call.excinfo.value
        # A module that cannot be imported is reported through an error of pytest's own.
        if type(error).__name__ == "CollectError" and error.__cause__ is not None:
            error = error.__cause__
        self._debugger.stop_after(error, error.__traceback__, node.nodeid)


def follow_unittest(debugger: Debugger) -> None:
    """In any program, since a script or a framework's own command may run them too."""

    def stopping_first(method: Any) -> Any:
        @functools.wraps(method)
        def add(result: object, *arguments: Any) -> Any:
            *_, test, failure = arguments
            if failure is not None:
                debugger.stop_after(failure[1], failure[2], test.id())
            return method(result, *arguments)

        return add

    for name in ("addError", "addFailure", "addSubTest"):
        setattr(unittest.TestResult, name, stopping_first(getattr(unittest.TestResult, name)))
