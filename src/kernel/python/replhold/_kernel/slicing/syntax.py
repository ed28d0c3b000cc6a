"""The variables that a statement or an expression is about. No I/O."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from . import vocabulary


def arguments(call: ast.Call) -> set[str]:
    return roots([*call.args, *(keyword.value for keyword in call.keywords)])


def callee(node: ast.expr) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return getattr(function, "attr", None) or getattr(function, "id", "")


def roots(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables whose objects these expressions may be, hold or be part of."""
    found = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            found.add(node.id)
        elif isinstance(node, (ast.Attribute, ast.Subscript, ast.Starred)):
            found |= roots([node.value])
        elif isinstance(node, (ast.Tuple, ast.List, ast.Set, ast.Dict, ast.IfExp, ast.BoolOp)):
            found |= roots(ast.iter_child_nodes(node))
        elif isinstance(node, ast.Call) and callee(node) in vocabulary.GIVE_PARTS:
            found |= roots([getattr(node.func, "value", ast.Pass()), *node.args])
    return found


def shared(statement: ast.AST) -> list[set[str]]:
    """Groups of variables that it may leave with an object in common."""
    groups = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Assign):
            groups.append(roots([*node.targets, node.value]) if roots([node.value]) else set())
        elif isinstance(node, (ast.For, ast.comprehension)):
            groups.append(roots([node.target, node.iter]))
        elif isinstance(node, ast.Call) and callee(node) in vocabulary.STORE_ARGUMENTS:
            groups.append(roots([node.func, *node.args]))
    return groups


def imported(node: ast.Import | ast.ImportFrom) -> set[str]:
    return {it.asname or it.name.partition(".")[0] for it in node.names}


def surely_set(statement: ast.stmt) -> set[str]:
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        return {it.asname or it.name for it in statement.names if it.asname or "." not in it.name}
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return {statement.name}
    if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value is not None:
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        names = (node for target in targets for node in ast.walk(target))
        return {it.id for it in names if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    return set()
