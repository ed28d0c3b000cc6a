"""Which of the cells' variables hold something old, as far as a short search can tell."""

from __future__ import annotations

import collections
import gc
from collections.abc import Callable, Iterable, Iterator
from types import FrameType, FunctionType, ModuleType

from .. import namespace, notes
from . import codes, loading

_OBJECTS_EACH = 2000
_OBJECTS_IN_ALL = 100_000


def within(value: object, limit: int) -> Iterator[object]:
    """The value and what it holds, nearest first. Modules and classes are not looked into."""
    waiting, seen = collections.deque([value]), {id(value)}
    while waiting:
        yield (one := waiting.popleft())
        if type(one) is FunctionType:
            parts = [*(one.__closure__ or ()), one.__defaults__, one.__dict__]
        elif issubclass(type(one), (type, ModuleType, FrameType)) or _is_globals(one):
            continue
        else:
            parts = gc.get_referents(one)
        for part in parts[: max(limit - len(seen), 0)]:
            if id(part) not in seen:
                seen.add(id(part))
                waiting.append(part)


def _is_globals(value: object) -> bool:
    return type(value) is dict and "__builtins__" in value


def find(is_old: Callable[[object], bool]) -> dict[str, object]:
    """For each such variable, the first old object in it."""
    variables = namespace.variables()
    limit = min(_OBJECTS_EACH, _OBJECTS_IN_ALL // max(len(variables), 1))
    found = {}
    for name, value in variables.items():
        for part in filter(is_old, within(value, limit)):
            found[name] = part
            break
    return found


def note_old_code(objects: Iterable[object]) -> None:
    """For functions and generators that could not be given their new code."""
    old = {id(one): one for one in objects}
    if old:
        held = find(lambda part: id(part) in old)
        named = {id(part) for part in held.values()}
        others = (getattr(one, "__qualname__", "") for at, one in old.items() if at not in named)
        names = notes.name_some(dict.fromkeys([*held, *others]))
        notes.add(f"made before the edit, and still on the old code: {names}")


def note_old_functions() -> None:
    """For closures that have been loaded together with their code."""
    current: dict[str, set[object]] = {}

    def is_old(part: object) -> bool:
        if type(part) is not FunctionType or not (source := loading.source_of(part.__globals__)):
            return False
        if source.path not in current:
            current[source.path] = set(codes.within(source.code))
        code = part.__code__
        is_closure = code.co_filename == source.path and "<locals>" in part.__qualname__
        return is_closure and code not in current[source.path]

    note_old_code(find(is_old).values())
