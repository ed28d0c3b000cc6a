"""Whether a statement can be run by itself, long after the import, to the same effect. No I/O."""

from __future__ import annotations

import ast

from . import outline
from .outline import FUNCTIONS

# They keep nothing of a function but the function, and register it nowhere.
_DECORATORS = {
    *("cache", "cached_property", "classmethod", "contextmanager", "asynccontextmanager"),
    *("dataclass", "final", "lru_cache", "override", "property", "staticmethod"),
}
# They only make a value.
_MAKERS = {
    *("Counter", "Decimal", "Fraction", "Path", "TypeVar", "auto", "compile", "date", "datetime"),
    *("defaultdict", "deque", "dict", "field", "float", "frozenset", "getLogger", "int", "list"),
    *("object", "range", "set", "timedelta", "tuple"),
}


def last_name(node: ast.expr) -> str:
    """`cache`, for `cache`, `functools.cache` and `functools.cache()`."""
    if isinstance(node, ast.Call):
        return last_name(node.func)
    return getattr(node, "attr", None) or getattr(node, "id", "")


def is_statement(node: ast.stmt) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.module != "__future__" and node.names[0].name != "*"
    if isinstance(node, FUNCTIONS):
        defaults = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        return _has_plain_decorators(node) and all(map(is_value, defaults))
    if isinstance(node, ast.ClassDef):
        members = outline.statements(node.body)
        return _has_plain_decorators(node) and not node.keywords and all(map(_is_member, members))
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value is not None:
        return outline.assigned_name(node) is not None and is_value(node.value)
    return isinstance(node, ast.Import)


def is_value(node: ast.expr) -> bool:
    for part in ast.walk(node):
        if isinstance(part, ast.Call) and last_name(part) not in _MAKERS:
            return False
        if isinstance(part, (ast.Lambda, ast.NamedExpr, ast.Subscript, ast.comprehension)):
            return False
    return True


def is_constant(node: ast.stmt) -> bool:
    """Whether what it binds is the same now as when it ran."""
    if not isinstance(node, (ast.Assign, ast.AnnAssign)):
        return isinstance(node, (*FUNCTIONS, ast.ClassDef, ast.Import, ast.ImportFrom))
    changeable = (ast.Call, ast.Dict, ast.List, ast.Set, ast.comprehension)
    return not any(isinstance(part, changeable) for part in ast.walk(node.value or node))


def _is_member(node: ast.stmt) -> bool:
    return is_statement(node) or (isinstance(node, ast.AnnAssign) and node.value is None)


def _has_plain_decorators(node: outline.Function | ast.ClassDef) -> bool:
    return all(last_name(decorator) in _DECORATORS for decorator in node.decorator_list)
