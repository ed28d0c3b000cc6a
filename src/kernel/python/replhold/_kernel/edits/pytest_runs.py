"""Lets `pytest.main` see the tests and the code as they are now, each time that it is called."""

from __future__ import annotations

import functools
import glob
import os
import sys
from collections.abc import Callable
from typing import Any

from .. import places
from . import loading

_test_files: set[str] = set()


def adapt(pytest: Any, update_modules: Callable[[], None]) -> None:
    main = pytest.main

    @functools.wraps(main)
    def afresh(*arguments: object, **options: object) -> object:
        if "PYTEST_CURRENT_TEST" in os.environ:  # A test may call it too.
            return main(*arguments, **options)
        update_modules()
        for path in _test_files:
            _drop_outdated_bytecode(path)
        try:
            return main(*arguments, **options)
        finally:
            _forget_tests()

    afresh.__module__ = "pytest"  # Where pickle must look for it now.
    pytest.main = afresh


def _forget_tests() -> None:
    """pytest imports these itself, to rewrite their assertions, and only if they are not loaded."""
    for name, module in list(sys.modules.items()):
        variables = getattr(module, "__dict__", {})
        path, loader = variables.get("__file__"), variables.get("__loader__")
        if type(loader).__name__ == "AssertionRewritingHook" and path and places.is_users(path):
            del sys.modules[name]
            package, _, short_name = name.rpartition(".")
            getattr(sys.modules.get(package), "__dict__", {}).pop(short_name, None)
            _test_files.add(path)


def _drop_outdated_bytecode(path: str) -> None:
    folder, file = os.path.split(path.removesuffix(".py"))
    stem = glob.escape(os.path.join(folder, "__pycache__", file))
    for cache in glob.glob(f"{stem}.*-pytest-*.pyc"):
        loading.drop_outdated_bytecode(path, cache)
