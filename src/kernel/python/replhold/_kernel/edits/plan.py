"""Compares two texts of a module, and says what would turn the one into the other. No I/O."""

from __future__ import annotations

import ast
import difflib
from typing import NamedTuple

from . import inert, outline
from .outline import FUNCTIONS, Function, Outline

# With these, code can depend on a name that it does not spell out.
INTROSPECTION = {"__dict__", "dir", "eval", "exec", "getmembers", "globals", "locals", "vars"}
# A class is made differently when it has one of these.
_SHAPE_A_CLASS = {
    *("__class_getitem__", "__eq__", "__hash__", "__init_subclass__", "__new__"),
    *("__post_init__", "__set_name__", "__slots__"),
}


class Unsafe(Exception):
    """The edit cannot be applied without running the module again. The message says why."""


class Change(NamedTuple):
    """A name that is added, removed or set by another statement, or a function's signature."""

    #: The class that it is in, if any.
    owner: ast.ClassDef | None
    name: str
    old: ast.stmt | None
    new: ast.stmt | None

    @property
    def is_signature(self) -> bool:
        return isinstance(self.old, FUNCTIONS) and isinstance(self.new, FUNCTIONS)


class Plan:
    def __init__(self, old: Outline, new: Outline) -> None:
        """Raises Unsafe."""
        self._old, self._new = old, new
        #: In the order of the new text, after the removals.
        self.changes: list[Change] = []
        #: Each outermost function of the old text that is still there, and what it is now.
        self.functions: list[tuple[Function, Function]] = []
        #: The old functions that do something else now, by name and first line.
        self.edited: set[tuple[str, int]] = set()
        self._compare_scopes(None, old.statements, new.statements)
        self.changes.sort(key=lambda change: change.new.lineno if change.new else 0)
        kept = self._kept_statements()
        for change in self.changes:
            self._check(change, kept)

    def _compare_scopes(
        self, owner: ast.ClassDef | None, old: list[ast.stmt], new: list[ast.stmt]
    ) -> None:
        old_keys, new_keys = ([_key(node, owner) for node in nodes] for nodes in (old, new))
        matcher = difflib.SequenceMatcher(None, old_keys, new_keys, autojunk=False)
        removed: dict[str, ast.stmt] = {}
        added: dict[str, ast.stmt] = {}
        for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            before, after = old[old_start:old_end], new[new_start:new_end]
            if operation == "equal":
                for pair in zip(before, after):
                    self._compare_alike(owner, *pair)
            else:
                added.update((_only_name(node, new, "line"), node) for node in after)
                removed.update((_only_name(node, old, "the old line"), node) for node in before)
        for name in {**removed, **added}:
            change = Change(owner, name, removed.get(name), added.get(name))
            is_in_both = name in outline.bound(old) and name in outline.bound(new)
            if is_in_both and (change.old is None or change.new is None):
                raise Unsafe(f"{name} is set more than once")
            self.changes.append(change)
            if isinstance(change.old, FUNCTIONS):
                self.edited.add(outline.place(change.old))
                if isinstance(change.new, FUNCTIONS):
                    self.functions.append((change.old, change.new))

    def _compare_alike(self, owner: ast.ClassDef | None, old: ast.stmt, new: ast.stmt) -> None:
        if owner is None and isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
            self._compare_scopes(new, outline.statements(old.body), outline.statements(new.body))
            return
        for pair in zip(outline.functions_in([old]), outline.functions_in([new])):
            self.functions.append(pair)
            self._compare_bodies(*pair)

    def _compare_bodies(self, old: Function, new: Function) -> None:
        bodies = [outline.statements(node.body) for node in (old, new)]
        if outline.shape(bodies[0]) != outline.shape(bodies[1]):
            self.edited.add(outline.place(old))
            return
        for pair in zip(*map(outline.functions_in, bodies)):
            self._compare_bodies(*pair)

    def _check(self, change: Change, kept: list[ast.AST]) -> None:
        owner, name, old, new = change
        if isinstance(old, ast.ClassDef) and new is not None:
            raise Unsafe(f"class {name} has other bases, decorators or neighbours")
        if isinstance(old, FUNCTIONS) and new is not None and not _is_decorated_alike(old, new):
            raise Unsafe(f"{name} is another kind of thing, or has other decorators")
        if owner is not None:
            self._check_member(owner, change)
        if name in self._new.declared_global and old is not None and owner is None:
            raise Unsafe(f"its functions set {name} too")
        if new is not None:
            self._check_order(owner, name, new)
        if change.is_signature:
            if name in _arguments(kept):
                raise Unsafe(f"{name} has a new signature, and is passed on during the import")
        elif owner is None and not outline.read(kept).isdisjoint({name, *INTROSPECTION}):
            raise Unsafe(f"{name} is used during the import")

    def _check_member(self, owner: ast.ClassDef, change: Change) -> None:
        if change.is_signature:
            return
        name, statement = change.name, change.new or change.old
        decorators = set(map(inert.last_name, owner.decorator_list))
        is_method = isinstance(statement, FUNCTIONS) and not name.startswith("__")
        is_special = name in _SHAPE_A_CLASS or (name.startswith("__") and not name.endswith("__"))
        if is_special or (decorators and not (decorators == {"dataclass"} and is_method)):
            raise Unsafe(f"class {owner.name} has other members")
        if name in outline.read(node for node in owner.body if node is not change.new):
            raise Unsafe(f"{owner.name}.{name} is used during the import")

    def _check_order(self, owner: ast.ClassDef | None, name: str, new: ast.stmt) -> None:
        """It is run after all the rest, so the rest must not matter to it, nor it to them."""
        place = self._new.statements.index(owner or new)
        above = self._new.statements[:place]
        if owner is None and name in _variables(above):
            raise Unsafe(f"{name} is used above line {new.lineno}")
        if owner is not None and _variables([new]) & outline.bound(owner.body).keys():
            raise Unsafe(f"line {new.lineno} uses other members of {owner.name}")
        constants = outline.bound(filter(inert.is_constant, above))
        for used in _variables([new]) & self._new.bound.keys():
            is_fixed = used in constants and used not in self._new.declared_global
            if (not is_fixed or self._new.bound[used] > 1) and not self._is_lazy(used, new):
                raise Unsafe(f"line {new.lineno} depends on {used}")

    def _is_lazy(self, name: str, node: ast.stmt) -> bool:
        """Whether `name` is only in annotations, and those are not evaluated."""
        if not any(it[:2] == ("__future__", "annotations") for it in self._new.from_imports("")):
            return False
        parts = list(outline.evaluated([node]))
        notes = [
            getattr(part, field, None) for part in parts for field in ("annotation", "returns")
        ]
        lazy = {id(part) for note in notes if note is not None for part in ast.walk(note)}
        return all(id(part) in lazy for part in parts if getattr(part, "id", None) == name)

    def _kept_statements(self) -> list[ast.AST]:
        """Those of the new text that will not be run."""
        run = {id(change.new) for change in self.changes}
        kept: list[ast.AST] = []
        for node in self._new.statements:
            if isinstance(node, ast.ClassDef) and id(node) not in run:
                kept += [*node.bases, *node.keywords, *node.decorator_list, *node.body]
            else:
                kept.append(node)
        return [node for node in kept if id(node) not in run]


def _key(node: ast.stmt, owner: ast.ClassDef | None) -> object:
    """An outermost class is the same one whatever its members."""
    if owner is None and isinstance(node, ast.ClassDef):
        return tuple(outline.shape(v) for field, v in ast.iter_fields(node) if field != "body")
    return outline.shape(node)


def _only_name(node: ast.stmt, scope: list[ast.stmt], line: str) -> str:
    if not inert.is_statement(node):
        raise Unsafe(f"{line} {node.lineno} runs on import")
    name = next(iter(outline.bound([node])))
    if outline.bound(scope)[name] > 1:
        raise Unsafe(f"{name} is set more than once")
    return name


def _is_decorated_alike(old: Function, new: ast.stmt) -> bool:
    if not isinstance(new, FUNCTIONS):
        return False
    return outline.shape(old.decorator_list) == outline.shape(new.decorator_list)


def _variables(nodes: list[ast.stmt]) -> set[str]:
    names = (node for node in outline.evaluated(nodes) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Load)}


def _arguments(nodes: list[ast.AST]) -> set[str]:
    calls = (node for node in outline.evaluated(nodes) if isinstance(node, ast.Call))
    return outline.read(part for call in calls for part in (*call.args, *call.keywords))
