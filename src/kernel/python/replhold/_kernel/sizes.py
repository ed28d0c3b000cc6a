"""Rough sizes of values, at a cost that does not grow with the value."""

from __future__ import annotations

import collections
import itertools
import sys

from .libraries import is_instance

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CONTAINERS = (dict, list, tuple, set, frozenset, collections.deque)


def byte_count(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"


def footprint(value: Any) -> int:
    """A number of bytes, from a sample of a container's items. It is 0 if the value resists."""
    try:
        if type(value) not in _CONTAINERS:
            return _shallow(value)
        sample = list(itertools.islice(value.values() if type(value) is dict else value, 20))
        each = sum(map(_shallow, sample)) // max(len(sample), 1)
        return sys.getsizeof(value) + each * len(value)
    except Exception:
        return 0


def _shallow(value: Any) -> int:
    if type(value).__module__ == "builtins":
        return sys.getsizeof(value)
    if is_instance(value, "numpy", "ndarray") or is_instance(value, "pandas", "Series"):
        return int(value.nbytes)
    if is_instance(value, "pandas", "DataFrame"):
        return len(value) * sum(int(getattr(dtype, "itemsize", 8)) for dtype in value.dtypes)
    return 64
