"""Words for what a checkpoint leaves out, and where in a variable the obstacle sits."""

from __future__ import annotations

import collections
import itertools
import types
from collections.abc import Iterator
from typing import Any

from .. import preview
from ..errors import describe
from ..pickling.handles import HandleError

_MAX_VISITS = 20_000
_MAX_REASONS = 20
_MAX_NAMES = 20


def explain(name: str, value: object, error: BaseException, culprit: object) -> str:
    if isinstance(error, RecursionError):
        return "nested too deeply to pickle"
    if not isinstance(error, HandleError):
        return describe(error, limit=120)
    if culprit is value:
        return str(error)
    place = _find(name, value, culprit)
    return f"holds {error}" + (f" at {preview.cut(place, 80)}" if place else "")


def count(names: list[str]) -> str:
    """Such as "2 variables (a, b)"."""
    noun = "variable" if len(names) == 1 else "variables"
    shown = names if len(names) <= _MAX_NAMES else [*names[:_MAX_NAMES], "..."]
    return f"{len(names)} {noun}" + (f" ({', '.join(shown)})" if names else "")


def section(title: str, reasons: dict[str, str]) -> list[str]:
    """A line for each reason, with all the names it applies to."""
    names = collections.defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    groups = list(names.items())
    lines = [f"  {', '.join(group)}: {reason}" for reason, group in groups[:_MAX_REASONS]]
    if rest := [name for _, group in groups[_MAX_REASONS:] for name in group]:
        lines.append(f"  and, for other reasons: {', '.join(rest)}")
    return [title, *lines] if lines else []


def _find(name: str, value: object, culprit: object) -> str | None:
    queue = collections.deque([(name, value)])
    seen = {id(value)}
    try:
        while queue and len(seen) < _MAX_VISITS:
            path, holder = queue.popleft()
            for step, part in itertools.islice(_parts(holder), _MAX_VISITS):
                if part is culprit:
                    return path + step
                if id(part) not in seen:
                    seen.add(id(part))
                    queue.append((path + step, part))
    except Exception:
        pass  # The place is a courtesy; the name and the kind are already known.
    return None


def _parts(holder: Any) -> Iterator[tuple[str, object]]:
    if isinstance(holder, dict):
        yield from ((f"[{preview.text(key, 30)}]", part) for key, part in holder.items())
    elif isinstance(holder, (list, tuple, collections.deque)):
        yield from ((f"[{index}]", part) for index, part in enumerate(holder))
    elif isinstance(holder, types.FunctionType):
        for variable, cell in zip(holder.__code__.co_freevars, holder.__closure__ or ()):
            yield f" (closure variable {variable})", cell.cell_contents
    elif not isinstance(holder, types.ModuleType):
        yield from ((f".{key}", part) for key, part in getattr(holder, "__dict__", {}).items())
