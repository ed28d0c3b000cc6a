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


def lines_before(error: BaseException, text: str, filename: str) -> int:
    """How many of the cell's lines had run to their end, if they did more than show things."""
    trace = error.__traceback__
    while trace is not None and trace.tb_frame.f_code.co_filename != filename:
        trace = trace.tb_next
    if trace is None or not trace.tb_lineno or trace.tb_lineno == 1:
        return 0
    try:
        body = compile(text, filename, "exec", _flags | ast.PyCF_ONLY_AST, dont_inherit=True).body
    except SyntaxError:
        return 0
    done = [statement for statement in body if statement.end_lineno < trace.tb_lineno]
    # One that shares its line with the start of the next cannot be cut off.
    while done and len(done) < len(body) and done[-1].end_lineno == body[len(done)].lineno:
        done.pop()
    return done[-1].end_lineno if any(not _is_print(statement) for statement in done) else 0


def _is_print(statement: ast.stmt) -> bool:
    callee = getattr(getattr(statement, "value", None), "func", None)
    return isinstance(statement, ast.Expr) and getattr(callee, "id", "") in ("print", "display")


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
