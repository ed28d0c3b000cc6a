"""Where in a value the thing is that keeps it from being pickled."""

from __future__ import annotations

import collections
import itertools
import types
from collections.abc import Iterator
from typing import Any

from .. import preview

_MAX_VISITS = 20_000


def find(value: object, culprit: object) -> str | None:
    queue = collections.deque([("", value)])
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
