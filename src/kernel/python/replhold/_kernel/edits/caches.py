"""Results and compiled copies that would outlive the code that they came from."""

from __future__ import annotations

import collections
import functools
import itertools
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from .. import notes, places
from ..libraries import library_of
from . import codes, loading

_CACHE: Any = type(functools.cache(len))
_COMPILERS = {"jax", "jaxlib", "numba", "tensorflow"}
_ITEMS_FOLLOWED = 200


def clear_affected(changed: set[str]) -> None:
    """Empties each `lru_cache` whose function may use something of one of these names."""
    found = codes.live(FunctionType, _CACHE)
    caches = [it for it in found if type(it) is _CACHE and _is_users(it) and it.cache_info()[3]]
    if not caches:
        return
    by_name = collections.defaultdict(list)
    for function in found:
        if type(function) is FunctionType and _is_users(function):
            for name in _names_of(function):
                by_name[name].append(function)
    affected = [it for it in caches if _reaches(it.__wrapped__, changed, by_name)]
    for cache in affected:
        cache.cache_clear()
    if affected:
        notes.add(f"emptied the cache of {notes.name_some(it.__name__ for it in affected)}")


def mark_compiled(edited: loading.Source) -> None:
    """A compiler has a copy of each function that it has run, and of those that they call."""
    if _COMPILERS.isdisjoint(sys.modules):
        return
    short_name = edited.name.rpartition(".")[2].encode()
    for source in loading.sources():
        if source is edited or short_name in source.text:
            for name, value in list(source.variables.items()):
                if library_of(value) in _COMPILERS and _is_users(value):
                    loading.mark_outdated(source, f"{name} is compiled")


def _is_users(value: object) -> bool:
    function = value if type(value) is FunctionType else getattr(value, "__wrapped__", None)
    return type(function) is FunctionType and places.is_users(function.__code__.co_filename)


def _names_of(function: FunctionType) -> list[str]:
    """Special methods are called without being named, so they go by their class."""
    *outer, name = function.__qualname__.split(".")
    return [name, *outer[-1:]] if name.startswith("__") else [name]


def _reaches(
    start: FunctionType, changed: set[str], by_name: dict[str, list[FunctionType]]
) -> bool:
    waiting, seen = [start.__name__], set()
    by_name[start.__name__].append(start)
    while waiting:
        if (name := waiting.pop()) in changed:
            return True
        if name not in seen:
            seen.add(name)
            for function in by_name.get(name, ()):
                waiting += _used_names(function)
    return False


def _used_names(function: FunctionType) -> Iterator[str]:
    """Also the true names of what it has under another, or in a table."""
    for code in codes.within(function.__code__):
        yield code.co_name
        for name in code.co_names:
            yield name
            value = function.__globals__.get(name)
            items = value.values() if type(value) is dict else value
            table = items if type(value) in (dict, list, tuple) else [value]
            for item in itertools.islice(table or (), _ITEMS_FOLLOWED):
                is_named = issubclass(type(item), (FunctionType, type, _CACHE))
                yield item.__name__ if is_named else type(item).__name__  # type: ignore[union-attr]
