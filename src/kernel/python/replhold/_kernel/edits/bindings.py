"""Carries out a plan's changes of names: all of them, or none."""

from __future__ import annotations
import __future__

import abc
import ast
import contextlib
import copy
import functools
import typing
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

from ..errors import describe
from . import codes, importers, outline, registries
from .importers import ABSENT, is_same
from .loading import Source
from .plan import Change, Unsafe


class Bindings:
    def __init__(self, source: Source, new_code: CodeType) -> None:
        self._source = source
        self._variables = source.variables
        self._flags = new_code.co_flags & __future__.annotations.compiler_flag
        self._functions = {codes.place(it): it for it in codes.outermost_functions(new_code)}
        self._reversals: list[Callable[[], None]] = []
        #: For each function with a new signature, one that has it, by its new name and line.
        self.models: dict[tuple[str, int], FunctionType] = {}

    def apply(self, changes: list[Change]) -> None:
        """Raises Unsafe."""
        copies = [importers.to_update(self._source, change) for change in changes]
        before = dict(self._variables)
        try:
            for change in changes:
                self._check_owner(change)
                self._check_is_untouched(change)
            for change in changes:
                self._apply(change)
        except BaseException as error:
            for reverse in reversed(self._reversals):
                reverse()
            if isinstance(error, (Unsafe, KeyboardInterrupt)):
                raise
            raise Unsafe(f"{change.name}: {describe(error)}") from None
        for change, its_copies in zip(changes, copies):
            for one in its_copies:
                if is_same(one.variables.get(one.alias, ABSENT), before.get(change.name, ABSENT)):
                    one.follow(self._source, change.name)

    def owner(self, name: str) -> type:
        found = self._variables.get(name)
        if not isinstance(found, type) or found.__qualname__ != name:
            raise Unsafe(f"{name} is not the class that the file defines")
        return found

    def _check_owner(self, change: Change) -> None:
        if isinstance(change.old, ast.ClassDef) and registries.keeps_things(
            self._variables.get(change.name)
        ):
            raise Unsafe(f"class {change.name} may be registered with its base")
        if change.owner is not None and not change.is_signature:
            if not _is_plain(self.owner(change.owner.name), change.name):
                raise Unsafe(f"class {change.owner.name} has other members")

    def _check_is_untouched(self, change: Change) -> None:
        """A variable that has been changed since the import is state, and must not be lost."""
        if not isinstance(change.old, (ast.Assign, ast.AnnAssign)) or change.old.value is None:
            return
        scope = vars(self.owner(change.owner.name)) if change.owner else self._variables
        code = compile(ast.Expression(change.old.value), self._source.path, "eval")
        first, now = eval(code, self._variables), scope.get(change.name)
        if type(first) is not type(now) or first != now:
            raise Unsafe(f"{change.name} has been changed since the import")

    def _apply(self, change: Change) -> None:
        if change.is_signature:
            self._make_model(change)
        elif change.owner is not None:
            self._set_member(change.owner, change)
        else:
            old = self._variables.get(change.name, ABSENT)
            self._reversals.append(functools.partial(_set, self._variables, change.name, old))
            if change.new is None:
                self._variables.pop(change.name, None)
            else:
                self._run(change.new, self._variables)

    def _make_model(self, change: Change) -> None:
        bare: Any = copy.copy(change.new)
        place = outline.place(bare)
        bare.decorator_list, bare.body = [], [ast.copy_location(ast.Pass(), bare)]
        scope: dict[str, Any] = {}
        exec(self._compile(bare), self._variables, scope)
        self.models[place] = scope[change.name]

    def _set_member(self, node: ast.ClassDef, change: Change) -> None:
        owner, name = self.owner(node.name), change.name
        old = vars(owner).get(name, ABSENT)
        self._reversals.append(functools.partial(_set_attribute, owner, name, old))
        if change.new is None:
            return _set_attribute(owner, name, ABSENT)
        # Within a class of that name, private names and `super()` compile as they should.
        stand_in = copy.copy(node)
        stand_in.bases, stand_in.keywords, stand_in.decorator_list = [], [], []
        stand_in.body = [change.new]
        scope: dict[str, Any] = {}
        self._run(stand_in, scope)
        value = vars(scope[node.name])[name]
        _set_attribute(owner, name, value)
        for cell in _cells_of(value):
            if cell.cell_contents is scope[node.name]:
                cell.cell_contents = owner

    def _run(self, statement: ast.stmt, scope: dict[str, Any]) -> None:
        exec(self._with_modules_code(self._compile(statement)), self._variables, scope)

    def _compile(self, statement: ast.stmt) -> CodeType:
        module = ast.Module([statement], [])
        code: CodeType = compile(module, self._source.path, "exec", self._flags, dont_inherit=True)
        return code

    def _with_modules_code(self, code: Any) -> Any:
        """Alone, a function may compile differently, and the next edit would not know it."""
        if type(code) is not CodeType:
            return code
        whole = self._functions.get(codes.place(code))
        if whole is not None and codes.is_function(code) and whole.co_freevars == code.co_freevars:
            return whole
        return code.replace(co_consts=tuple(map(self._with_modules_code, code.co_consts)))


def _set(variables: dict[str, Any], name: str, value: object) -> None:
    if value is ABSENT:
        variables.pop(name, None)
    else:
        variables[name] = value


def _set_attribute(owner: type, name: str, value: object) -> None:
    if value is not ABSENT:
        setattr(owner, name, value)
    elif name in vars(owner):
        delattr(owner, name)


def _is_plain(owner: type, member: str) -> bool:
    """Whether nothing has looked at its members as it, or a subclass of it, was made."""
    inspectors = [base for base in owner.__mro__[:-1] if "__init_subclass__" in vars(base)]
    if type(owner) not in (type, abc.ABCMeta) or {*inspectors} - {typing.Generic}:
        return False
    if any(member in getattr(base, "__abstractmethods__", ()) for base in owner.__mro__):
        return False
    subclasses: list[type] = type.__subclasses__(owner)
    return all(_is_plain(subclass, member) for subclass in subclasses)


def _cells_of(member: object) -> list[Any]:
    """Those of the function behind it."""
    for attribute in "__func__", "fget", "func", "__wrapped__":
        with contextlib.suppress(AttributeError):
            return _cells_of(getattr(member, attribute))
    return list(getattr(member, "__closure__", None) or ())
