"""What a module's text does when it is imported, as far as can be read from it. No I/O."""

from __future__ import annotations

import ast
import collections
import contextlib
import functools
import importlib.util
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Union

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]

_NEVER_ON_IMPORT = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")


class FromImport(NamedTuple):
    module: str
    #: It may be `*`.
    name: str
    alias: str


class Outline:
    def __init__(self, text: bytes | str) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.tree = ast.parse(text)
        self.statements = statements(self.tree.body)
        self.bound = bound(self.statements)

    @functools.cached_property
    def read(self) -> set[str]:
        return read(self.statements)

    @functools.cached_property
    def declared_global(self) -> set[str]:
        declarations = (node for node in ast.walk(self.tree) if isinstance(node, ast.Global))
        return {name for node in declarations for name in node.names}

    def from_imports(self, package: str) -> list[FromImport]:
        found = []
        for node in evaluated(self.statements, into_classes=False):
            if isinstance(node, ast.ImportFrom):
                with contextlib.suppress(ImportError):
                    name = "." * node.level + (node.module or "")
                    module = importlib.util.resolve_name(name, package)
                    found += [
                        FromImport(module, it.name, it.asname or it.name) for it in node.names
                    ]
        return found


@functools.lru_cache(maxsize=64)
def of(text: bytes | str) -> Outline:
    return Outline(text)


def statements(body: list[ast.stmt]) -> list[ast.stmt]:
    """Those that have an effect on import, with one for each name that is imported."""
    found: list[ast.stmt] = []
    for node in body:
        if isinstance(node, ast.Import):
            found += [ast.copy_location(ast.Import([name]), node) for name in node.names]
        elif isinstance(node, ast.ImportFrom):
            each = (ast.ImportFrom(node.module, [name], node.level) for name in node.names)
            found += [ast.copy_location(one, node) for one in each]
        elif isinstance(node, ast.If) and ast.unparse(node.test) in _NEVER_ON_IMPORT:
            found += statements(node.orelse)
        elif not _is_idle(node):
            found.append(node)
    return found


def _is_idle(node: ast.stmt) -> bool:
    is_constant = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_constant or isinstance(node, ast.Pass)


def evaluated(nodes: Iterable[ast.AST], into_classes: bool = True) -> Iterator[ast.AST]:
    """These nodes and those in them, in order, but for the bodies of functions."""
    for node in nodes:
        yield node
        has_own_scope = isinstance(node, (*FUNCTIONS, ast.Lambda)) or (
            isinstance(node, ast.ClassDef) and not into_classes
        )
        for field, value in ast.iter_fields(node):
            if not (has_own_scope and field == "body"):
                parts = value if isinstance(value, list) else [value]
                yield from evaluated((p for p in parts if isinstance(p, ast.AST)), into_classes)


def bound(body: Iterable[ast.stmt]) -> collections.Counter[str]:
    """How often each name is bound or deleted in this scope."""
    names: collections.Counter[str] = collections.Counter()
    for node in evaluated(body, into_classes=False):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names[node.id] += 1
        elif isinstance(node, ast.alias):
            names[node.asname or node.name.partition(".")[0]] += 1
        elif isinstance(name := getattr(node, "name", None), str):
            names[name] += 1
    return names


def read(body: Iterable[ast.AST]) -> set[str]:
    """The variables and attributes that these may look up. A string may be the name of one."""
    names = set()
    for node in evaluated(one for one in body if assigned_name(one) != "__all__"):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.Attribute):
            names.add(node.attr)
        elif isinstance(node, ast.Call):
            constants = (it.value for it in node.args if isinstance(it, ast.Constant))
            names.update(value for value in constants if isinstance(value, str))
    return names


def assigned_name(node: ast.AST) -> str | None:
    """That of `name = value` or `name: kind = value`."""
    if isinstance(node, ast.Assign) and len(node.targets) == 1:
        return getattr(node.targets[0], "id", None)
    if isinstance(node, ast.AnnAssign) and node.value is not None:
        return getattr(node.target, "id", None)
    return None


def shape(node: object) -> object:
    """Equal for two nodes that differ only in their places and in the bodies of functions."""
    if isinstance(node, list):
        return tuple(map(shape, node))
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = dict(ast.iter_fields(node))
    if isinstance(node, FUNCTIONS):
        # A decorator may treat generators differently.
        own = evaluated(node.body)
        fields["body"] = any(isinstance(part, (ast.Yield, ast.YieldFrom)) for part in own)
    elif isinstance(node, ast.ClassDef):
        fields["body"] = statements(node.body)
    return (type(node).__name__, *map(shape, fields.values()))


def functions_in(nodes: Iterable[ast.AST]) -> list[Function]:
    """The outermost ones."""
    return [node for node in evaluated(nodes) if isinstance(node, FUNCTIONS)]


def place(function: Function) -> tuple[str, int]:
    return function.name, first_line(function)


def first_line(node: Function | ast.ClassDef) -> int:
    """As its code has it."""
    return min(part.lineno for part in (node, *node.decorator_list))
