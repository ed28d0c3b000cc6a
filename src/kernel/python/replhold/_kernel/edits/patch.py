"""Applies an edit to a live module, without running the module again."""

from __future__ import annotations

import ast
import linecache
import sys
from types import AsyncGeneratorType, CellType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

from .. import notes
from ..errors import describe
from . import caches, codes, holders, importers, loading, outline
from .bindings import Bindings
from .loading import Source
from .plan import Plan, Unsafe

_INITIALISERS = ("__init__", "__new__", "__post_init__")
_FRAME_ATTRIBUTES: dict[type, str] = {
    GeneratorType: "gi_frame",
    CoroutineType: "cr_frame",
    AsyncGeneratorType: "ag_frame",
}


def apply_all(sources: list[Source]) -> list[Source]:
    """Returns those that it has patched. The others are told why not."""
    patched: list[Source] = []
    changed_names: set[str] = set()
    left_behind: list[object] = []
    live: dict[int, list[Any]] = {id(source.variables): [] for source in sources}
    for value in codes.live(FunctionType, *_FRAME_ATTRIBUTES):
        if (home := id(_globals(value))) in live:
            live[home].append(value)
    # One may import what another has only just gained.
    while sources:
        for source in sources:
            try:
                patch = _Patch(source, live[id(source.variables)])
                changed_names |= patch.apply()
                left_behind += patch.left_behind
                patched.append(source)
            except Unsafe as reason:
                source.mark_unpatched(str(reason))
            except SyntaxError as error:
                source.mark_unpatched(f"line {error.lineno}: {error.msg}")
            except Exception as error:
                source.mark_unpatched(describe(error))
        failed = [source for source in sources if source not in patched]
        sources = failed if len(failed) < len(sources) else []
    holders.note_old_code(left_behind)
    for name in caches.clear_affected(changed_names) if changed_names else ():
        if reader := importers.reader_of(name):
            reader.mark_outdated(f"its import may have had a result of the old {name}")
    return patched


def _globals(value: Any) -> object:
    if type(value) is FunctionType:
        return value.__globals__
    return getattr(_frame(value), "f_globals", None)


def _frame(suspended: object) -> Any:
    return getattr(suspended, _FRAME_ATTRIBUTES[type(suspended)])


class _Patch:
    def __init__(self, source: Source, live: list[Any]) -> None:
        """`live` has the module's functions, generators and coroutines."""
        self._source, self._text = source, source.on_disk or b""
        functions = [it for it in live if type(it) is FunctionType]
        self._functions = [it for it in functions if it.__code__.co_filename == source.path]
        self._code = codes.of_module(self._text, source.path)
        old_code = codes.of_module(source.text, source.path)
        self._old, self._new = outline.of(source.text), outline.of(self._text)
        self._plan = Plan(self._old, self._new)
        self._bindings = Bindings(source, self._code)
        self._outermost = set(codes.outermost_functions(old_code))
        self._edited = {it for it in codes.within(old_code) if codes.place(it) in self._plan.edited}
        # What an edited function made before has captured the values of the old code.
        self._orphans = {
            inner
            for code in self._edited
            for child in codes.children(code)
            for inner in codes.within(child)
        }
        self._successors = dict(codes.counterparts(old_code, self._code, self._edited.__contains__))
        suspended = [it for it in live if type(it) is not FunctionType]
        self.left_behind = [
            *(it for it in self._functions if it.__code__ in self._orphans),
            *(it for it in suspended if _frame(it).f_code in self._edited | self._orphans),
        ]

    def apply(self) -> set[str]:
        """Returns the names of what has changed. Changes nothing if it raises Unsafe."""
        self._check()
        self._bindings.apply(self._plan.changes)
        for function in self._functions:
            self._update(function)
        self._update_descriptions()
        self._outdate_callers()
        self._note_instances()
        self._source.take_patch(self._text, self._code)
        linecache.cache.pop(self._source.path, None)
        names = {name for name, _ in self._plan.edited} | {it.name for it in self._plan.changes}
        if names:
            caches.mark_compiled(self._source)
        return names | {it.owner.name for it in self._plan.changes if it.owner}

    def _check(self) -> None:
        remaining = {outline.place(old) for old, _ in self._plan.functions}
        for code in self._edited & self._outermost:
            if codes.place(code) not in remaining:
                continue
            functions = [it for it in self._functions if it.__code__ == code]
            # Something may have rewritten or compiled it, and kept only the result.
            if not functions or code not in self._successors:
                raise Unsafe(f"{code.co_name} is not in the module as the file defines it")
            if self._successors[code].co_freevars != code.co_freevars:
                self._closure_for(functions[0], self._successors[code])

    def _closure_for(self, method: FunctionType, code: CodeType) -> tuple[CellType, ...]:
        if code.co_freevars not in ((), ("__class__",)):
            raise Unsafe(f"{code.co_name} uses other type parameters")
        owner = method.__qualname__.rpartition(".")[0]
        return tuple(CellType(self._bindings.owner(owner)) for _ in code.co_freevars)

    def _update(self, function: FunctionType) -> None:
        old = function.__code__
        new = self._successors.get(old)
        if new is None or old in self._orphans:
            return
        model = self._bindings.models.get(codes.place(new))
        if new.co_freevars == old.co_freevars:
            codes.set_code(function, new)
            if model is not None:
                codes.take_signature(function, model)
        elif old in self._outermost:
            closure = self._closure_for(function, new)
            successor = FunctionType(new, function.__globals__, closure=closure)
            successor.__qualname__ = function.__qualname__
            codes.take_signature(successor, model or function)
            codes.become(function, successor)
        else:
            self.left_behind.append(function)

    def _update_descriptions(self) -> None:
        """Docstrings, and the line at which `inspect` looks for a class."""
        variables = self._source.variables
        if _docstring(self._old.tree) != _docstring(self._new.tree):
            variables["__doc__"] = _docstring(self._new.tree)
        pairs = self._plan.functions
        changed = {
            outline.place(new): new for old, new in pairs if _docstring(old) != _docstring(new)
        }
        for function in self._functions:
            if node := changed.get(codes.place(function.__code__)):
                function.__doc__ = _docstring(node)
        before = {it.name: it for it in self._old.statements if isinstance(it, ast.ClassDef)}
        for statement in self._new.statements:
            if isinstance(statement, ast.ClassDef) and statement.name in before:
                _describe_class(variables.get(statement.name), before[statement.name], statement)

    def _note_instances(self) -> None:
        """They have the new methods, but the attributes that the old ones gave them."""
        owners = []
        for node in self._old.statements:
            if isinstance(node, ast.ClassDef):
                makers = (it for it in outline.functions_in(node.body) if it.name in _INITIALISERS)
                if any(outline.place(it) in self._plan.edited for it in makers):
                    owners.append(self._source.variables.get(node.name))
        classes = tuple(owner for owner in owners if isinstance(owner, type))
        if classes and (held := holders.find(lambda part: issubclass(type(part), classes))):
            notes.add(f"made by the old __init__: {notes.name_some(held)}")

    def _outdate_callers(self) -> None:
        path = self._source.path
        for source in loading.sources():
            for index, code in enumerate(source.ran):
                if code.co_filename == path:
                    if codes.place(code) in self._plan.edited:
                        source.mark_outdated(f"its import ran the old {code.co_name}", self._source)
                    source.ran[index] = self._successors.get(code, code)


def _docstring(node: ast.Module | ast.ClassDef | outline.Function) -> str | None:
    return ast.get_docstring(node, clean=sys.version_info >= (3, 13))


def _describe_class(live: object, old: ast.ClassDef, new: ast.ClassDef) -> None:
    if isinstance(live, type) and live.__qualname__ == new.name:
        if _docstring(old) != _docstring(new):
            type.__setattr__(live, "__doc__", _docstring(new))
        if "__firstlineno__" in vars(live):
            type.__setattr__(live, "__firstlineno__", outline.first_line(new))
