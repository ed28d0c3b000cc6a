"""Short descriptions of values, at a cost that does not grow with the value."""

from __future__ import annotations

import collections
import dataclasses
import inspect
import os
import types
from collections.abc import Iterable
from typing import Any

from .libraries import is_instance, library_of

_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}"}
_BRACKETS[collections.deque] = "[]"
_SIZED = (str, bytes, bytearray, dict, range, *_BRACKETS)
_MAX_INT_BITS = 2000
_LAZY = ("DuckDBPyRelation", "LazyFrame", "QuerySet", "RawQuerySet")
_LAZY_LIBRARIES = ("bigframes", "daft", "ibis", "pyspark", "snowflake")


def cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: max(width - 3, 0)] + "..."


def is_lazy(value: object) -> bool:
    """Whether asking for its size or its `repr` may run a query or a computation."""
    kind = type(value)
    if kind.__module__.startswith(("dask.dataframe", "dask_expr")):
        return True
    return library_of(value) in _LAZY_LIBRARIES or any(b.__name__ in _LAZY for b in kind.__mro__)


def size(value: Any) -> str:
    """The shape or length. Lazy collections are not asked, as answering may compute them."""
    if is_lazy(value):
        return ""
    if not isinstance(value, (type, types.ModuleType)) and hasattr(type(value), "shape"):
        shape = value.shape
        if isinstance(shape, tuple):
            dtype = f" {value.dtype}" if hasattr(type(value), "dtype") else ""
            return cut(f"{'x'.join(map(str, shape)) or 'scalar'}{dtype}", 40)
    return f"len {len(value)}" if issubclass(type(value), _SIZED) else ""


def text(value: Any, width: int) -> str:
    """Like `repr`, on one line of at most `width` characters."""
    return cut(_text(value, width, depth=4), width)


def _text(value: Any, width: int, depth: int) -> str:
    kind = type(value)
    if kind in (str, bytes, bytearray):
        return repr(value[:width])
    if kind is int and value.bit_length() > _MAX_INT_BITS:
        return f"<{value.bit_length():,} bits>"
    if kind in (dict, collections.defaultdict, collections.Counter, collections.OrderedDict):
        return _join("{}", ((f"{_text(k, width, 1)}: ", v) for k, v in value.items()), width, depth)
    if kind in _BRACKETS and value:
        brackets = ("(", ",)") if kind is tuple and len(value) == 1 else _BRACKETS[kind]
        return _join(brackets, (("", item) for item in value), width, depth)
    if value is os.environ:
        return _text(list(value), width, depth)  # Names only: the values are often secrets.
    if kind is types.FunctionType:
        return f"{value.__name__}{inspect.signature(value)}"
    if is_instance(value, "pandas", "DataFrame"):
        return "columns " + _text(list(value.columns[:width]), width, depth)
    if is_instance(value, "pandas", "Series"):
        return _text(value.iloc[:width].tolist(), width, depth)
    if is_instance(value, "numpy", "ndarray"):
        return _text(value.flat[:width].tolist(), width, depth)
    if dataclasses.is_dataclass(kind) and hasattr(kind.__repr__, "__wrapped__"):
        shown = (field.name for field in dataclasses.fields(kind) if field.repr)
        fields = ((f"{name}=", getattr(value, name)) for name in shown)
        return kind.__name__ + _join("()", fields, width, depth)
    if is_lazy(value):
        return f"<{kind.__name__}, not evaluated>"
    return " ".join(repr(value)[: width * 4].split())


def _join(brackets: Any, items: Iterable[tuple[str, object]], width: int, depth: int) -> str:
    parts = []
    for label, item in items:
        if width <= 0 or depth == 0:
            parts.append("...")
            break
        parts.append(label + _text(item, width, depth - 1))
        width -= len(parts[-1]) + 2
    return f"{brackets[0]}{', '.join(parts)}{brackets[1]}"
