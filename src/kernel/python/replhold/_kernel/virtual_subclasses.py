"""What has been registered with each abstract class, which `abc` offers no way to ask."""

from __future__ import annotations

import abc
import functools
import weakref

_registered: weakref.WeakKeyDictionary[type, weakref.WeakSet[type]] = weakref.WeakKeyDictionary()


def install() -> None:
    register = abc.ABCMeta.register

    @functools.wraps(register)
    def recording(cls: abc.ABCMeta, subclass: type) -> type:
        result: type = register(cls, subclass)
        _registered.setdefault(cls, weakref.WeakSet()).add(subclass)
        return result

    abc.ABCMeta.register = recording  # type: ignore[method-assign]


def of(kind: type) -> list[type]:
    return list(_registered.get(kind, ())) if isinstance(kind, abc.ABCMeta) else []
