"""Takes apart the classes that cells define, and the members of their enums."""

from __future__ import annotations

import enum
import types
from typing import Any

from .. import virtual_subclasses
from . import rebuild

Reduction = tuple[Any, ...]

_MADE_WITH_THE_CLASS = ("__dict__", "__weakref__", "_abc_impl", "__slots__", "__slotnames__")
_METHODS = (types.FunctionType, classmethod, staticmethod, property)


class Call:
    """Pickles as a call, made at this point of the loading."""

    def __init__(self, function: object, *arguments: object) -> None:
        self.reduction = (function, arguments)

    def __reduce__(self) -> Reduction:
        return self.reduction


def reduce_class(kind: type, fill: object = rebuild.fill_class) -> Reduction:
    body: dict[str, object] = {"__module__": kind.__module__, "__qualname__": kind.__qualname__}
    if "__slots__" in vars(kind):
        body["__slots__"] = vars(kind)["__slots__"]
    methods: dict[str, object] = {}
    data: dict[str, object] = {}
    for name, value in own_attributes(kind).items():
        (methods if isinstance(value, _METHODS) else data)[name] = value
    # Methods first: the data may hold instances, which need their `__hash__` and `__new__`.
    state = (Call(fill, kind, methods), data, virtual_subclasses.of(kind))
    arguments = (type(kind), kind.__name__, kind.__bases__, body)
    return rebuild.empty_class, arguments, state, None, None, rebuild.finish_class


def own_attributes(kind: type) -> dict[str, object]:
    """Those that a new class would not have by itself."""

    def is_slot(value: object) -> bool:
        return isinstance(value, types.MemberDescriptorType) and value.__objclass__ is kind

    attributes = vars(kind).items()
    return {k: v for k, v in attributes if not is_slot(v) and k not in _MADE_WITH_THE_CLASS}


def reduce_member(member: enum.Enum) -> Reduction:
    """By its state, as looking it up by value needs a class that is still being built."""
    data_type = _data_type(type(member))
    if data_type is object or data_type.__new__ is object.__new__:
        arguments = ()
    elif hasattr(data_type, "__getnewargs__"):
        arguments = data_type.__getnewargs__(member)
    else:
        arguments = data_type.__reduce__(member)[1]
    made_from = (type(member), data_type, arguments)
    return rebuild.enum_member, made_from, dict(vars(member)), None, None, rebuild.fill_instance


def _data_type(kind: type) -> Any:
    """What an enum's members are besides, such as `int`."""
    mixed_in = (base for base in kind.__mro__ if not issubclass(base, enum.Enum))
    return next(base for base in mixed_in if "__new__" in vars(base))
