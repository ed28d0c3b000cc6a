"""Finds FILE:LINE in Python's code.

Python reports a line whenever it comes back to it: to make a call that spans several, to leave a
`with`, and for each item of a comprehension. A person counts one run of the statement.
"""

from __future__ import annotations

import ast
import dis
import os
import sys
import types
from collections.abc import Container, Iterator

from . import places, python_frames
from .places import Refused

_EXPRESSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>", "<lambda>")


class Line:
    def __init__(self, file: str, number: int) -> None:
        self._path = _find(file)
        statement = _statement_at(_parsed(self._path, file, number), number)
        self._is_statement = statement is not None
        #: Those of its statement, less any block that it opens.
        self.numbers = _own_lines(statement) if statement else range(number, number + 1)
        self._starts: dict[tuple[str, types.CodeType], Container[int]] = {}

    def starts_in(self, code: types.CodeType) -> Container[int]:
        """The offsets at which a report of the line is a new run of it. Empty if none is."""
        # Equal code may come from another file.
        key = (code.co_filename, code)
        if key not in self._starts:
            is_in_file = os.path.realpath(code.co_filename) == self._path
            self._starts[key] = self._find_starts(code) if is_in_file else ()
        return self._starts[key]

    def _find_starts(self, code: types.CodeType) -> Container[int]:
        steps = {at: step for at, step in _steps(code) if step[0] in self.numbers}
        if not steps or (self._is_statement and code.co_name in _EXPRESSIONS):
            return ()
        if not self._is_statement:
            return steps
        # The compiler makes copies of some statements, such as those under `finally`.
        first = steps[min(steps)]
        return {at for at, step in steps.items() if step == first}


def _steps(code: types.CodeType) -> Iterator[tuple[int, tuple[int | None, str, int | None]]]:
    """Each instruction's offset; and its line, name and argument, which its copies share."""
    starts: dict[int, int | None] = dict(dis.findlinestarts(code))
    line = None
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset, line)
        yield instruction.offset, (line, instruction.opname.replace("_BORROW", ""), instruction.arg)


def _parsed(path: str, name: str, number: int) -> ast.Module:
    """The line must have code."""
    try:
        with open(path, "rb") as file:
            tree = ast.parse(file.read(), path)
        codes = [compile(tree, path, "exec", dont_inherit=True)]
    except (OSError, SyntaxError, ValueError) as error:
        raise Refused(f"{name} cannot be read as Python: {error}") from None
    numbers: set[int] = set()
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
        numbers |= {line for _, line in dis.findlinestarts(code) if line}
    if number not in numbers:
        following = min((it for it in numbers if it > number), default=None)
        raise Refused(places.no_code(name, number, following))
    return tree


def _statement_at(tree: ast.Module, number: int) -> ast.stmt | None:
    """None where every report counts: within a statement, or at the head of a loop."""
    statements = (it for it in ast.walk(tree) if isinstance(it, ast.stmt))
    found = next((it for it in statements if it.lineno == number), None)
    if isinstance(found, (ast.FunctionDef, ast.AsyncFunctionDef)):
        # As in gdb, a function's first line stands for its calls.
        has_text = ast.get_docstring(found) is not None
        running = [it for it in found.body if not isinstance(it, (ast.Global, ast.Nonlocal))]
        first = next(iter(running[has_text:]), None)
        return first if first and first.lineno > number else None
    return None if isinstance(found, (ast.For, ast.AsyncFor, ast.While)) else found


def _own_lines(statement: ast.stmt) -> range:
    inner = [it.lineno for it in ast.walk(statement) if isinstance(it, ast.stmt)][1:]
    end = min(inner, default=(statement.end_lineno or 0) + 1)
    return range(statement.lineno, max(end, statement.lineno + 1))


def _find(name: str) -> str:
    """By its path, or the end of it: among loaded modules, below here, or on the import path."""
    if os.path.isfile(name):
        return os.path.realpath(name)
    loaded = (
        getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.copy().values()
    )
    own = [path for path in loaded if isinstance(path, str) and python_frames.is_users(path)]
    importable = (os.path.join(folder, name) for folder in sys.path)
    for paths in (own, _sources(), filter(os.path.isfile, importable)):
        found = sorted({os.path.realpath(path) for path in paths if path.endswith(os.sep + name)})
        if len(found) > 1:
            listed = ", ".join(map(os.path.relpath, found[:5]))
            raise Refused(f"Several files are named {name}. Give one of: {listed}.")
        if found:
            return found[0]
    raise Refused(f"There is no file {name} here or on the import path.")


def _sources() -> Iterator[str]:
    for folder, inner, files in os.walk(os.getcwd()):
        is_environment = "pyvenv.cfg" in files
        inner[:] = [
            it for it in inner if it[0] != "." and it != "node_modules" and not is_environment
        ]
        yield from (os.path.join(folder, file) for file in files)
