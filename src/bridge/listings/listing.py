"""Prints the variables of a Jupyter kernel for Python."""

import reprlib
import types
from typing import Any

_IPYTHONS = ("In", "Out", "exit", "quit", "get_ipython", "open")
_PLAIN = (type(None), bool, int, float, str, bytes, list, tuple, set, dict)


def describe(space: "dict[str, Any]", wanted: str) -> None:
    if wanted:
        if wanted in space:
            print(f"{_line(wanted, space[wanted])}\n{space[wanted]!r}")
        return
    names = [name for name in space if not name.startswith("_") and name not in _IPYTHONS]
    modules = [name for name in names if isinstance(space[name], types.ModuleType)]
    lines = [_line(name, space[name]) for name in names if name not in modules]
    lines += ["modules: " + ", ".join(modules)] if modules else []
    print("\n".join(lines) or "No variables.")


def _line(name: str, value: Any) -> str:
    """Another class's `repr` or `len` may compute for hours."""
    kind = type(value)
    text = f"{name}: {kind.__name__}"
    if kind.__module__.partition(".")[0] in ("numpy", "pandas", "torch") and hasattr(kind, "shape"):
        return f"{text} ({'x'.join(map(str, value.shape))})"
    if kind not in _PLAIN:
        return text
    length = f" (len {len(value)})" if hasattr(kind, "__len__") else ""
    return f"{text}{length} = {reprlib.repr(value)[:80]}"
