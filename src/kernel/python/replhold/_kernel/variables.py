"""`vars`: what the kernel holds, listed briefly or one variable in detail."""

from __future__ import annotations

import difflib
import inspect
import sys
import time
import types
from collections.abc import Callable
from functools import partial
from typing import Any

from . import deadline, frames, interrupts, namespace, preview, secrets, sizes, sources
from .errors import Refused
from .libraries import is_instance

_SECONDS_EACH = 0.1
_SECONDS_IN_ALL = 1.0
# Previews shrink as variables multiply, so that every name fits in a default reply.
_PREVIEW_BUDGET = 4000
_PREVIEW_WIDTH = 60
_DETAIL_WIDTH = 2000


def describe(request: dict[str, Any]) -> str:
    name = request.get("name")
    return secrets.mask(_detail(name) if name else _listing(request["max_chars"]))


def _listing(max_chars: int) -> str:
    """Every name, with as much about each as fits."""
    found = namespace.variables()
    modules = {k: v for k, v in found.items() if issubclass(type(v), types.ModuleType)}
    imported = [name for name, value in found.items() if _is_imported(name, value)]
    brief = {*modules, *imported}
    others = {name: value for name, value in found.items() if name not in brief}
    width = min(_PREVIEW_WIDTH, _PREVIEW_BUDGET // max(len(others), 1))
    ends = time.monotonic() + _SECONDS_IN_ALL
    origins = namespace.origins()
    headings, previews = [], []
    for name, value in others.items():
        # Once the time is spent, quick values still get their turn.
        seconds = _SECONDS_EACH if time.monotonic() < ends else 0.002
        headings.append(_heading(name, value, origins.get(name), seconds))
        if width >= 12:
            shown = _attempt(partial(preview.text, value, width), seconds)
            previews.append(f"{headings[-1]} = {shown}")
    rest = []
    if modules:
        rest.append("modules: " + ", ".join(_imported_as(*entry) for entry in modules.items()))
    if imported:
        rest.append("imported: " + ", ".join(imported))
    for lines in (previews or headings, headings, [", ".join(others)]):
        text = "\n".join(lines + rest)
        if len(text) <= max_chars:
            break
    return text or "No variables."


def _detail(name: str) -> str:
    found = namespace.variables()
    if name not in found:
        close = difflib.get_close_matches(name, found)
        hint = f" Similar: {', '.join(close)}." if close else ""
        raise Refused(f'No variable "{name}".{hint} Leave out `name` to list them all.')
    value = found[name]
    lines = [_heading(name, value, namespace.origins().get(name), _SECONDS_EACH)]
    if aliases := [other for other in found if other != name and found[other] is value]:
        if type(value) not in (int, float, bool, str, bytes, type(None)):
            lines.append("same object as: " + preview.cut(", ".join(aliases), 200))
    for part in (_memory, _contents, _attributes):
        lines.append(_attempt(partial(part, value), _SECONDS_IN_ALL / 2))
    return "\n".join(line for line in lines if line)


def _heading(name: str, value: object, set_in: int | None, seconds: float) -> str:
    kind = "class" if issubclass(type(value), type) else type(value).__name__
    size = _attempt(partial(preview.size, value), seconds)
    cell = "" if set_in is None else f"cell {set_in}"
    facts = ", ".join(fact for fact in (size, cell) if fact and not fact.startswith("<"))
    return f"{name}: {kind} ({facts})" if facts else f"{name}: {kind}"


def _is_imported(name: str, value: Any) -> bool:
    """Whether it is a library's function or class under its own name, which says it all."""
    if not issubclass(type(value), (type, types.FunctionType, types.BuiltinFunctionType)):
        return False
    home = getattr(value, "__module__", None)
    exported = getattr(sys.modules.get(home or ""), "__dict__", {})
    return home != "__main__" and exported.get(name) is value


def _imported_as(name: str, module: types.ModuleType) -> str:
    real = object.__getattribute__(module, "__dict__").get("__name__", name)
    return name if real == name else f"{real} as {name}"


def _attempt(describe: Callable[[], str], seconds: float) -> str:
    try:
        return deadline.limited(seconds, lambda: interrupts.interruptible(describe))
    except deadline.TooSlow:
        return "<too slow to show>"
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return f"<showing it raised {type(error).__name__}>"


def _memory(value: object) -> str:
    count = sizes.footprint(value)
    return f"memory: about {sizes.byte_count(count)}" if count >= 10_000 else ""


def _contents(value: Any) -> str:
    if is_instance(value, "pandas", "DataFrame"):
        dtypes = ", ".join(f"{column} {dtype}" for column, dtype in value.dtypes[:200].items())
        head = frames.text(value.head()).text
        return f"columns: {preview.cut(dtypes, 1000)}\n{preview.cut(head, _DETAIL_WIDTH)}"
    if is_instance(value, "numpy", "ndarray"):
        return preview.cut(repr(value), _DETAIL_WIDTH)
    if inspect.isfunction(value):
        sources.republish()
        try:
            return preview.cut(inspect.getsource(value).rstrip(), _DETAIL_WIDTH)
        except OSError:
            pass
    return preview.text(value, _DETAIL_WIDTH)


def _attributes(value: object) -> str:
    """Stored attributes only: properties may have effects."""
    if not (isinstance(value, type) or type(value).__module__ == "__main__"):
        return ""
    stored = [item for item in getattr(value, "__dict__", {}).items() if item[0][:2] != "__"]
    lines = [f".{name} = {preview.text(item, _PREVIEW_WIDTH)}" for name, item in stored[:30]]
    if len(stored) > len(lines):
        lines.append(f"and {len(stored) - len(lines)} more attributes")
    return "\n".join(lines)
