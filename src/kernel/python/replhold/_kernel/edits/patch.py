"""Applies an edit to a live module, without running the module again."""

from __future__ import annotations

import ast
import linecache
import sys
from types import CellType, CodeType, FunctionType

from .. import notes
from ..errors import describe
from . import caches, codes, loading, outline
from .bindings import Bindings
from .loading import Source
from .plan import Plan, Unsafe


def apply_all(texts: dict[Source, bytes]) -> list[Source]:
    """Returns those that it has patched. The others are told why not."""
    patched: list[Source] = []
    changed_names: set[str] = set()
    functions = codes.live(FunctionType)
    waiting = sorted(texts, key=lambda source: source.ordinal)
    # One may import what another has only just gained.
    while True:
        for source in waiting:
            own = [it for it in functions if it.__globals__ is source.variables]
            try:
                changed_names |= _Patch(source, texts[source], own).apply()
                patched.append(source)
            except Unsafe as reason:
                source.why_unpatched = str(reason)
            except SyntaxError as error:
                source.why_unpatched = f"line {error.lineno}: {error.msg}"
            except Exception as error:
                source.why_unpatched = describe(error)
        left = [source for source in waiting if source not in patched]
        if len(left) in (0, len(waiting)):
            break
        waiting = left
    if changed_names:
        caches.clear_affected(changed_names)
    return patched


class _Patch:
    def __init__(self, source: Source, text: bytes, functions: list[FunctionType]) -> None:
        self._source, self._text = source, text
        self._functions = [it for it in functions if it.__code__.co_filename == source.path]
        new_code = codes.of_module(text, source.path)
        old_code = codes.of_module(source.text, source.path)
        self._old, self._new = outline.of(source.text), outline.of(text)
        self._plan = Plan(self._old, self._new)
        self._bindings = Bindings(source, new_code)
        self._known = set(codes.within(old_code))
        self._outermost = set(codes.outermost_functions(old_code))
        edited = (code for code in self._known if codes.place(code) in self._plan.edited)
        self._edited = {inner for code in edited for inner in codes.within(code)}
        self._successors = dict(codes.counterparts(old_code, new_code, self._edited.__contains__))

    def apply(self) -> set[str]:
        """Returns the names of what has changed. Changes nothing if it raises Unsafe."""
        for function in self._functions:
            self._check(function)
        self._bindings.apply(self._plan.changes)
        left_behind = [it.__qualname__ for it in self._functions if not self._update(it)]
        if left_behind:
            listed = notes.name_some(dict.fromkeys(left_behind))
            notes.add(f"made before the edit, and still on the old code: {listed}")
        self._update_descriptions()
        self._outdate_callers()
        source = self._source
        source.text, source.was_patched, source.why_unpatched = self._text, True, ""
        linecache.cache.pop(source.path, None)
        names = {name for name, _ in self._plan.edited} | {it.name for it in self._plan.changes}
        if names:
            caches.mark_compiled(source)
        return names | {it.owner.name for it in self._plan.changes if it.owner}

    def _check(self, function: FunctionType) -> None:
        code = function.__code__
        if code not in self._known and codes.place(code) in self._plan.edited:
            raise Unsafe(f"something has rewritten the code of {code.co_name}")
        if code in self._outermost and code in self._edited:
            new = self._successors.get(code)
            if new is not None and new.co_freevars != code.co_freevars:
                self._closure_for(function, new)
            elif new is None and any(
                codes.place(code) == _place(old) for old, _ in self._plan.functions
            ):
                raise Unsafe(f"{code.co_name} is defined more than once")

    def _closure_for(self, method: FunctionType, code: CodeType) -> tuple[CellType, ...]:
        if code.co_freevars not in ((), ("__class__",)):
            raise Unsafe(f"{code.co_name} uses other type parameters")
        owner = method.__qualname__.rpartition(".")[0]
        return tuple(CellType(self._bindings.owner(owner)) for _ in code.co_freevars)

    def _update(self, function: FunctionType) -> bool:
        """Returns False for a closure that cannot take its new code."""
        old = function.__code__
        new = self._successors.get(old)
        if old not in self._outermost:
            fits = new is not None and new.co_freevars == old.co_freevars
            if new is None or not fits or not codes.have_same_parameters(old, new):
                return old not in self._edited
        if new is None:
            return True  # It has been removed.
        if new.co_freevars != old.co_freevars:
            closure = self._closure_for(function, new)
            successor = FunctionType(new, function.__globals__, closure=closure)
            successor.__qualname__ = function.__qualname__
            codes.take_signature(successor, self._bindings.models.get(codes.place(new), function))
            codes.become(function, successor)
            return True
        codes.set_code(function, new)
        if model := self._bindings.models.get(codes.place(new)):
            codes.take_signature(function, model)
        return True

    def _update_descriptions(self) -> None:
        """Docstrings, and the line at which `inspect` looks for a class."""
        variables = self._source.variables
        if _docstring(self._old.tree) != _docstring(self._new.tree):
            variables["__doc__"] = _docstring(self._new.tree)
        pairs = self._plan.functions
        changed = {_place(new): new for old, new in pairs if _docstring(old) != _docstring(new)}
        for function in self._functions:
            if node := changed.get(codes.place(function.__code__)):
                function.__doc__ = _docstring(node)
        before = {it.name: it for it in self._old.statements if isinstance(it, ast.ClassDef)}
        for statement in self._new.statements:
            if isinstance(statement, ast.ClassDef) and statement.name in before:
                _describe_class(variables.get(statement.name), before[statement.name], statement)

    def _outdate_callers(self) -> None:
        path = self._source.path
        for source in loading.sources():
            for index, code in enumerate(source.ran):
                if code.co_filename == path:
                    if codes.place(code) in self._plan.edited:
                        loading.mark_outdated(source, f"its import ran the old {code.co_name}")
                    source.ran[index] = self._successors.get(code, code)


def _place(node: outline.Function) -> tuple[str, int]:
    return node.name, outline.first_line(node)


def _docstring(node: ast.Module | ast.ClassDef | outline.Function) -> str | None:
    return ast.get_docstring(node, clean=sys.version_info >= (3, 13))


def _describe_class(live: object, old: ast.ClassDef, new: ast.ClassDef) -> None:
    if isinstance(live, type) and live.__qualname__ == new.name:
        if _docstring(old) != _docstring(new):
            type.__setattr__(live, "__doc__", _docstring(new))
        if "__firstlineno__" in vars(live):
            type.__setattr__(live, "__firstlineno__", outline.first_line(new))
