"""Puts an object's earlier contents back into it, so that whatever else holds it sees them too."""

from __future__ import annotations

import collections
import sys
import types
from typing import Any

from ..pickling import classes
from ..pickling.obstacles import MAPPINGS
from ..pickling.reducers import HEAP_TYPE, is_importable
from .survey import is_users_plain_class

_SEQUENCES = (list, collections.deque, bytearray)
_PICKLING_METHODS = ("__reduce_ex__", "__reduce__", "__getstate__", "__setstate__")


def identity(value: object) -> tuple[int, int, object]:
    """Its address, its class and its form, which is None if it cannot be refilled."""
    return id(value), id(type(value)), _form(value)


def _form(value: Any) -> object:
    kind = type(value)
    if _is_array(value):
        return (value.shape, str(value.dtype)) if value.flags.writeable else None
    if issubclass(kind, type):
        return None if is_importable(value) or not value.__flags__ & HEAP_TYPE else "class"
    is_container = kind in MAPPINGS or kind in _SEQUENCES or kind is set
    return "contents" if is_container or _is_its_attributes(kind) else None


def _is_array(value: object) -> bool:
    return type(value) is getattr(sys.modules.get("numpy"), "ndarray", None)


def _is_its_attributes(kind: type) -> bool:
    """Whether an instance has no state but its `__dict__`."""
    if kind is types.SimpleNamespace or is_users_plain_class(kind):
        return True
    for base in kind.__mro__[:-1]:
        has_own_state = vars(base).get("__slots__") or vars(base).keys() & _PICKLING_METHODS
        if has_own_state or not base.__flags__ & HEAP_TYPE:
            return False
    return any("__dict__" in vars(base) for base in kind.__mro__)


def as_view(value: Any, live: set[int]) -> tuple[object, ...] | None:
    """How to make an array again that is a view of one of the objects at these addresses."""
    if not _is_array(value) or id(value.base) not in live or not _is_array(value.base):
        return None
    if value.dtype.hasobject or not value.base.flags.c_contiguous:
        return None
    offset = value.__array_interface__["data"][0] - value.base.__array_interface__["data"][0]
    return id(value.base), value.shape, value.dtype, offset, value.strides


def view(base: object, shape: Any, dtype: Any, offset: int, strides: Any) -> object:
    return sys.modules["numpy"].ndarray(shape, dtype, base, offset, strides)


def contents(value: Any) -> object:
    """Another object, since the value itself is sent as a mere reference."""
    if _is_array(value):
        return value.view()
    if isinstance(value, type):
        return classes.own_attributes(value)
    if type(value) in MAPPINGS:
        return list(value.items())
    if type(value) is bytearray:
        return bytes(value)
    return list(value) if type(value) in (*_SEQUENCES, set) else dict(vars(value))


def put(target: Any, earlier: Any) -> None:
    if _is_array(target):
        target[...] = earlier
    elif isinstance(target, type):
        for name in classes.own_attributes(target).keys() - earlier.keys():
            type.__delattr__(target, name)
        for name, value in earlier.items():
            type.__setattr__(target, name, value)
    elif type(target) is bytearray:
        target[:] = earlier
    elif type(target) in _SEQUENCES:
        target.clear()
        target.extend(earlier)
    elif type(target) is set:
        target.clear()
        target.update(earlier)
    else:
        mapping = target if type(target) in MAPPINGS else vars(target)
        mapping.clear()
        mapping.update(dict(earlier))
