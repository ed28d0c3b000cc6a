"""The modules that a module's import has put something into: routes, handlers, tables.

Running it again would add to what it left there, so those must run again first.
"""

from __future__ import annotations

import ast
import logging
from collections.abc import Iterator
from types import FunctionType, ModuleType

from . import codes, loading, outline
from .loading import Source

_CONTAINERS = (dict, list, set)


def owners(source: Source) -> list[Source]:
    try:
        statements = outline.of(source.text).statements
    except SyntaxError:
        return []
    used = (_first_object(node, source) for node in _given_something(statements))
    registries = {id(value) for value in used if keeps_things(value)}
    if not registries:
        return []
    return [it for it in loading.sources() if it is not source and _defines(it, registries)]


def _given_something(statements: list[ast.stmt]) -> Iterator[ast.expr]:
    for node in outline.evaluated(statements):
        yield from getattr(node, "decorator_list", ())
        if isinstance(node, ast.ClassDef):
            yield from (*node.bases, *(keyword.value for keyword in node.keywords))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            yield node.value
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield node


def _first_object(node: ast.AST, source: Source) -> object:
    """What `a.b.c()` starts with, past any modules."""
    if isinstance(node, ast.Name):
        return source.variables.get(node.id)
    inner = node.func if isinstance(node, ast.Call) else getattr(node, "value", None)
    value = _first_object(inner, source) if isinstance(inner, ast.AST) else None
    if isinstance(node, ast.Attribute) and type(value) is ModuleType:
        return vars(value).get(node.attr)
    return value


def keeps_things(value: object) -> bool:
    if type(value) is FunctionType:
        if hasattr(value, "registry"):  # As `functools.singledispatch` makes it.
            return True
        names = (name for code in codes.within(value.__code__) for name in code.co_names)
        is_users = codes.is_users_function(value)
        return is_users and any(isinstance(value.__globals__.get(it), _CONTAINERS) for it in names)
    if isinstance(value, type):
        # SQLAlchemy's bases have both.
        if hasattr(value, "metadata") and hasattr(value, "registry"):
            return True
        metaclass = value if issubclass(value, type) else type(value)
        makers = [vars(base).get("__init_subclass__") for base in value.__mro__]
        makers += [vars(metaclass).get(name) for name in ("__new__", "__init__")]
        return any(codes.is_users_function(getattr(it, "__func__", it)) for it in makers)
    return value is not None and not isinstance(value, (ModuleType, logging.Logger))


def _defines(source: Source, addresses: set[int]) -> bool:
    names = [name for name, value in source.variables.copy().items() if id(value) in addresses]
    if not names:
        return False
    statements = outline.of(source.text).statements
    own = [it for it in statements if not isinstance(it, (ast.Import, ast.ImportFrom))]
    return not outline.bound(own).keys().isdisjoint(names)
