"""Turns a cell into one code object that also keeps the value of its last expression."""

from __future__ import annotations
import __future__

import ast

from . import sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

RESULT = "__replhold_result__"

_COROUTINE = 0x80
_FUTURE_ANNOTATIONS = __future__.annotations.compiler_flag
_flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


class Program:
    def __init__(self, code: CodeType, assigned: list[str]) -> None:
        self.code = code
        self.assigned = assigned
        self.awaits = bool(code.co_flags & _COROUTINE)


def build(text: str, filename: str) -> Program:
    """Raises SyntaxError if `text` is not Python."""
    global _flags
    tree = compile(text, filename, "exec", _flags | ast.PyCF_ONLY_AST, dont_inherit=True)
    assigned = [name for statement in tree.body for name in _assigned(statement)]
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr) and not _silenced(text, last):
        # An assignment in place, so that a debugger steps through the cell as one frame.
        place = {key: getattr(last, key) for key in last._attributes}
        tree.body[-1] = ast.Assign([ast.Name(RESULT, ast.Store(), **place)], last.value, **place)
    code = compile(tree, filename, "exec", _flags, dont_inherit=True)
    _flags |= code.co_flags & _FUTURE_ANNOTATIONS
    return Program(code, assigned)


def _silenced(text: str, last: ast.Expr) -> bool:
    if ";" not in text or last.end_lineno is None:
        return False
    line = sources.lines(text)[last.end_lineno - 1].encode()
    return line[last.end_col_offset :].lstrip().startswith(b";")


def _assigned(node: ast.AST) -> list[str]:
    """The names that a statement is certain to bind."""
    if isinstance(node, ast.Name):
        return [node.id]
    if isinstance(node, ast.Assign):
        return [name for target in node.targets for name in _assigned(target)]
    if isinstance(node, (ast.Tuple, ast.List)):
        return [name for target in node.elts for name in _assigned(target)]
    if isinstance(node, (ast.AugAssign, ast.AnnAssign)) and node.value is not None:
        return _assigned(node.target)
    return []
