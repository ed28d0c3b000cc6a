"""Results and compiled copies that would outlive the code that they came from."""

from __future__ import annotations

import ast
import collections
import functools
import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from .. import notes
from ..libraries import library_of
from . import codes, holders, importers, loading, outline

_CACHE: Any = type(functools.cache(len))
_COMPILERS = {"jax", "jaxlib", "numba", "tensorflow"}
_OBJECTS_FOLLOWED = 200


def clear_affected(changed: set[str]) -> list[str]:
    """Empties the caches that may depend on something of one of these names, or says that it can't.

    Returns the names of the functions whose caches it has emptied.
    """
    found = codes.live(FunctionType, _CACHE, functools.cached_property)
    functions = [it for it in found if type(it) is FunctionType and _is_users(it)]
    reach = _Reach(functions, changed)
    emptied = []
    for cache in found:
        if type(cache) is _CACHE and _is_users(cache) and cache.cache_info().currsize:
            # Its keys may be functions that it was given.
            if reach.leads_to_change(cache.__wrapped__, *_names_within(cache)):
                cache.cache_clear()
                emptied.append(cache.__name__)
        elif type(cache) is functools.cached_property and _is_users(cache.func):
            if reach.leads_to_change(cache.func) and _empty_property(cache):
                emptied.append(cache.func.__qualname__)
    if emptied:
        notes.add(f"emptied the cache of {notes.name_some(emptied)}")
    _note_memos(functions, reach)
    return emptied


def mark_compiled(edited: loading.Source) -> None:
    """A compiler has a copy of each function that it has run, and of those that they call."""
    if _COMPILERS.isdisjoint(sys.modules):
        return
    for source in loading.sources():
        if source is edited or importers.mentions(source.text, edited):
            for name, value in list(source.variables.items()):
                if library_of(value) in _COMPILERS and _is_users(value):
                    source.mark_outdated(f"{name} is compiled")


def _is_users(value: object) -> bool:
    function = value if type(value) is FunctionType else getattr(value, "__wrapped__", None)
    return codes.is_users_function(function)


def _empty_property(cache: functools.cached_property[Any]) -> bool:
    """Returns whether any instance had a value."""
    owners: list[Any] = [cache.func.__globals__.get(cache.func.__qualname__.partition(".")[0])]
    if not isinstance(owners[0], type) or cache.attrname is None:
        return False
    for owner in owners:
        owners += type.__subclasses__(owner)
    filled = [it for it in codes.live(*owners) if cache.attrname in vars(it)]
    for instance in filled:
        del vars(instance)[cache.attrname]
    return bool(filled)


def _note_memos(functions: list[FunctionType], reach: _Reach) -> None:
    """One that is written by hand cannot be told from other state, so it is only named."""
    memos: dict[str, None] = {}
    for function in functions:
        source = loading.source_of(function.__globals__)
        filled = _filled_variables(function) if source is not None else set()
        if source is not None and filled and reach.leads_to_change(function):
            if filled & _memos_in(source, function):
                wrapped = getattr(function, "__wrapped__", function)
                memos[f"{wrapped.__module__}.{wrapped.__qualname__}"] = None
    if memos:
        notes.add(
            f"may still remember results of the old code: {notes.name_some(memos)}. "
            "%reload MODULE starts one afresh"
        )


def _filled_variables(function: FunctionType) -> set[str]:
    code = function.__code__
    values = {name: function.__globals__.get(name) for name in code.co_names}
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        values[name] = _contents(cell)
    return {name for name, it in values.items() if _is_filled(it)}


def _contents(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _is_filled(value: object) -> bool:
    if issubclass(type(value), (dict, list, set)):
        return bool(value)
    return value is not None and not issubclass(type(value), (type, FunctionType, type(sys)))


def _memos_in(source: loading.Source, function: FunctionType) -> set[str]:
    """The variables that it both tests and stores into."""
    tested: set[str] = set()
    stored: set[str] = set()
    for definition in ast.walk(outline.of(source.text).tree):
        if not isinstance(definition, outline.FUNCTIONS):
            continue
        if outline.place(definition) == codes.place(function.__code__):
            for node in ast.walk(definition):
                if isinstance(node, (ast.Global, ast.Nonlocal)):
                    stored.update(node.names)
                elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
                    stored.add(getattr(node.value, "id", ""))
                elif isinstance(node, (ast.If, ast.Try)):
                    tested |= outline.read([node.test] if isinstance(node, ast.If) else node.body)
    return tested & stored


class _Reach:
    """Which of the user's functions may use something that has changed. It goes by names."""

    def __init__(self, functions: list[FunctionType], changed: set[str]) -> None:
        self._changed = changed
        self._by_name = collections.defaultdict(list)
        self._used: dict[FunctionType, set[str]] = {}
        for function in functions:
            *outer, name = function.__qualname__.split(".")
            # Special methods are called without being named, so they go by their class.
            for key in [name, *outer[-1:]] if name.startswith("__") else [name]:
                self._by_name[key].append(function)

    def leads_to_change(self, start: Any, *more_names: str) -> bool:
        waiting, seen = [*self._used_by(start), *more_names], set()
        while waiting:
            if (name := waiting.pop()) in self._changed:
                return True
            if name not in seen:
                seen.add(name)
                for function in self._by_name.get(name, ()):
                    waiting += self._used_by(function)
        return False

    def _used_by(self, function: FunctionType) -> set[str]:
        """Also the true names of what it has under another, in a table or in its closure."""
        if function not in self._used:
            parts = list(codes.within(function.__code__))
            names = {name for code in parts for name in (code.co_name, *code.co_names)}
            values = [function, *(function.__globals__.get(name) for name in names)]
            self._used[function] = names.union(*map(_names_within, values))
        return self._used[function]


def _names_within(value: object) -> Iterator[str]:
    for part in holders.within(value, _OBJECTS_FOLLOWED):
        if type(part) is FunctionType:
            yield part.__code__.co_name
        elif issubclass(type(part), type):
            yield getattr(part, "__name__", "")
