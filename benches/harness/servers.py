"""The tests' database servers."""

from __future__ import annotations

import importlib
import sys
from contextlib import AbstractContextManager, nullcontext

from .place import PROJECT


def server(name: str) -> AbstractContextManager[str]:
    """Yields the arguments that reach it. An empty name starts none."""
    if not name:
        return nullcontext("")
    sys.path.append(str(PROJECT / "tests"))
    started: AbstractContextManager[str] = getattr(importlib.import_module("servers"), name)()
    return started
