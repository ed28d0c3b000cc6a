"""Recognises other libraries' objects without importing those libraries."""

from __future__ import annotations

import sys


def is_instance(value: object, module: str, name: str) -> bool:
    """Unlike `isinstance`, this does not trust a proxy's `__class__`."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and issubclass(type(value), kind)


def library_of(value: object) -> str:
    """The top-level package that its class comes from."""
    return str(type(value).__module__).partition(".")[0]
