"""`name?`, `name??` and `%debug`."""

from __future__ import annotations

import contextlib
import inspect
import sys

from .. import namespace, preview, shelter, sources, terminal
from ..errors import UsageError
from .shell import Scope


def explain(name: str, scope: Scope, with_source: bool) -> None:
    value = eval(name, namespace.values, scope)
    lines = [f"Type: {type(value).__name__}"]
    if callable(value):
        with contextlib.suppress(TypeError, ValueError):
            lines.append(f"Signature: {name}{inspect.signature(value)}")
    else:
        lines.append(f"Value: {preview.text(value, 200)}")
    with contextlib.suppress(TypeError, OSError):
        lines.append(f"File: {inspect.getfile(value)}")
    if with_source and (source := _source(value)):
        lines.append(f"Source:\n{source}")
    elif docstring := inspect.getdoc(value):
        lines.append(f"Docstring:\n{docstring}")
    terminal.write("\n".join(lines) + "\n")


def _source(value: object) -> str:
    sources.republish()
    try:
        return inspect.getsource(value).rstrip()  # type: ignore[arg-type]
    except (TypeError, OSError):
        return ""


def debug() -> None:
    trace = getattr(sys, "last_traceback", None)
    if trace is None:
        raise UsageError("No cell has failed, so there is nothing to debug.")
    with shelter.standard_library():
        import pdb
    pdb.post_mortem(trace)
