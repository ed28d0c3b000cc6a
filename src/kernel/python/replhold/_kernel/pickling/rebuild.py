"""The functions that pickles call to put objects together.

Checkpoints on disk name this module and its public functions: never rename one, or change what
its arguments mean.
"""

from __future__ import annotations

import abc
import builtins
import functools
import importlib
import marshal
import types
import typing
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .. import sources

# Metaclasses whose whole effect is in the class's attributes, which are restored as they were.
_PASSIVE_MODULES = ("__main__", "abc", "builtins", "enum", "typing", "typing_extensions")


def module(name: str, submodules: list[str]) -> types.ModuleType:
    """After `import a.b`, the variable is `a`, and `a.b` must be there too."""
    imported = importlib.import_module(name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for submodule in submodules:
            try:
                importlib.import_module(submodule)
            except Exception:
                pass  # Perhaps never used, or only part of another version.
    return imported


def constant(module_name: str, name: str) -> object:
    return getattr(importlib.import_module(module_name), name)


def code(marshalled: bytes) -> object:
    return sources.under_own_name(marshal.loads(marshalled))


def cell() -> types.CellType:
    return types.CellType()


def fill_cell(target: types.CellType, contents: tuple[object]) -> None:
    (target.cell_contents,) = contents


def function(
    body: types.CodeType, home: str | dict[str, Any], closure: tuple[types.CellType, ...] | None
) -> types.FunctionType:
    """`home` names the module whose live globals the function uses, or stands in for them."""
    scope = vars(importlib.import_module(home)) if isinstance(home, str) else home
    scope.setdefault("__builtins__", builtins)
    return types.FunctionType(body, scope, None, None, closure)


def fill_function(target: Any, state: tuple[dict[str, object], dict[str, object]]) -> None:
    attributes, private_globals = state
    target.__globals__.update(private_globals)
    set_attributes(target, attributes)


def set_attributes(target: object, attributes: dict[str, object]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def method(underlying: Any, owner: object) -> types.MethodType:
    return types.MethodType(underlying, owner)


def cached_function(underlying: Any, maxsize: int | None, typed: bool) -> object:
    return functools.lru_cache(maxsize, typed)(underlying)


def read_only(mapping: dict[object, object]) -> object:
    return types.MappingProxyType(mapping)


def view(mapping: dict[object, object], kind: str) -> object:
    return getattr(mapping, kind)()


def typing_form(kind: str, arguments: tuple[object, ...], options: dict[str, object]) -> object:
    # These take their module from the globals of their caller.
    scope = {"__name__": "__main__", "make": getattr(typing, kind), "a": arguments, "o": options}
    return eval("make(*a, **o)", scope)


def empty_class(meta: Any, name: str, bases: tuple[type, ...], body: dict[str, object]) -> type:
    """A class without its attributes, which may refer back to it."""
    with _without_subclass_hooks(bases):
        made: type
        if all(kind.__module__ in _PASSIVE_MODULES for kind in meta.__mro__):
            maker: Any = abc.ABCMeta if issubclass(meta, abc.ABCMeta) else type
            made = maker.__new__(meta, name, bases, dict(body))
        else:
            made = types.new_class(name, bases, {"metaclass": meta}, lambda ns: ns.update(body))
    return made


def fill_class(target: type, attributes: dict[str, object]) -> None:
    for name, value in attributes.items():
        # Past the metaclass: an enum's forbids setting members.
        type.__setattr__(target, name, value)


def finish_class(target: Any, state: tuple[None, dict[str, object], list[type]]) -> None:
    _methods_are_set, attributes, virtual_subclasses = state
    fill_class(target, attributes)
    for subclass in virtual_subclasses:
        target.register(subclass)


def enum_member(kind: Any, data_type: Any, arguments: tuple[object, ...]) -> object:
    return data_type.__new__(kind, *arguments)


def fill_instance(target: object, attributes: dict[str, object]) -> None:
    vars(target).update(attributes)


@contextmanager
def _without_subclass_hooks(bases: tuple[type, ...]) -> Iterator[None]:
    """`__init_subclass__` ran when the cell did; again, it would register the class twice."""
    hooks = {
        ancestor: vars(ancestor)["__init_subclass__"]
        for base in bases
        for ancestor in base.__mro__
        if ancestor.__module__ in ("__main__", "typing", "typing_extensions")
        and "__init_subclass__" in vars(ancestor)
    }
    for ancestor in hooks:
        type.__setattr__(ancestor, "__init_subclass__", classmethod(lambda *_, **__: None))
    try:
        yield
    finally:
        for ancestor, hook in hooks.items():
            type.__setattr__(ancestor, "__init_subclass__", hook)
