"""Chooses how each object is pickled: by name where it can be imported, else by value."""

from __future__ import annotations

import dis
import enum
import functools
import gc
import marshal
import pickle
import sys
import types
import weakref
from collections.abc import Callable
from typing import Any

from . import classes, handles, rebuild

Reducer = Callable[[Any], Any]

_FUNCTION_ATTRIBUTES = (
    *("__name__", "__qualname__", "__module__", "__doc__", "__dict__"),
    *("__defaults__", "__kwdefaults__", "__type_params__"),
)
_GLOBAL_OPERATIONS = ("LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
# Their module-level instances are compared by identity, or are the state of the process.
_MODULES_WITH_CONSTANTS = ("dataclasses", "os", "random")
_TYPING_FORMS = ("TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "TypeAliasType")
_TYPING_OPTIONS = ("bound", "covariant", "contravariant", "infer_variance", "default")
HEAP_TYPE = 1 << 9


def is_named(value: Any) -> bool:
    """Whether its module has this very object under its qualified name."""
    found: object = sys.modules.get(getattr(value, "__module__", None) or "")
    for part in getattr(value, "__qualname__", "<unnamed>").split("."):
        found = getattr(found, part, None)
    return found is value


def is_importable(value: Any) -> bool:
    return getattr(value, "__module__", None) != "__main__" and is_named(value)


@functools.lru_cache(maxsize=1024)
def global_names(code: types.CodeType) -> frozenset[str]:
    names = {i.argval for i in dis.get_instructions(code) if i.opname in _GLOBAL_OPERATIONS}
    inner = (global_names(c) for c in code.co_consts if isinstance(c, types.CodeType))
    return frozenset(names.union(*inner))


class Reducers:
    """The state of one pickling. `reduce` is the pickler's `reducer_override`."""

    def __init__(self) -> None:
        self.filenames: set[str] = set()
        self.latest: object = None
        self._by_type: dict[type, Reducer | None] = {}
        self._private_globals: dict[int, dict[str, object]] = {}

    def pickler(
        self, file: Any, persistent_id: Callable[[Any], object] | None = None
    ) -> pickle.Pickler:
        hooks: dict[str, object] = {"reducer_override": staticmethod(self.reduce)}
        if persistent_id is not None:
            hooks["persistent_id"] = staticmethod(persistent_id)
        made: pickle.Pickler = type("Pickler", (pickle.Pickler,), hooks)(file, protocol=5)
        return made

    def reduce(self, value: object) -> Any:
        self.latest = value
        kind = type(value)
        try:
            reducer = self._by_type[kind]
        except KeyError:
            reducer = self._by_type[kind] = self.choose(kind)
        return NotImplemented if reducer is None else reducer(value)

    def choose(self, kind: type) -> Reducer | None:
        if kind is types.FunctionType:
            return self.function
        if kind is types.CodeType:
            return self._code
        if issubclass(kind, type):
            return self.a_class
        if issubclass(kind, types.ModuleType):
            return _module
        if issubclass(kind, enum.Enum) and not is_importable(kind):
            return self.member
        if kind.__module__ == "typing" and kind.__name__ in _TYPING_FORMS:
            return _typing_form
        if (kind.__module__, kind.__name__) == ("annotationlib", "ForwardRef"):
            return _forward_reference
        if kind.__module__ in _MODULES_WITH_CONSTANTS:
            return _constant
        return _BY_EXACT_TYPE.get(kind) or (self.handle if handles.kind_of(kind) else None)

    def function(self, value: types.FunctionType) -> Any:
        if is_importable(value):
            return NotImplemented
        scope = value.__globals__
        home: Any = scope.get("__name__")
        used = {}
        if getattr(sys.modules.get(home), "__dict__", None) is not scope:
            # Made by `exec`, as the methods of a named tuple are.
            home = self._private_globals.setdefault(id(scope), {})
            used = {name: scope[name] for name in global_names(value.__code__) if name in scope}
        attributes = {k: getattr(value, k) for k in _FUNCTION_ATTRIBUTES if hasattr(value, k)}
        # From Python 3.14 on, reading annotations evaluates them, and they may name anything.
        annotations = "__annotate__" if getattr(value, "__annotate__", None) else "__annotations__"
        attributes[annotations] = getattr(value, annotations)
        arguments = (value.__code__, home, _closure(value))
        return rebuild.function, arguments, (attributes, used), None, None, rebuild.fill_function

    def a_class(self, value: type) -> Any:
        if is_importable(value):
            return NotImplemented
        if value.__flags__ & HEAP_TYPE:
            return classes.reduce_class(value)
        names = [name for name, kind in vars(types).items() if kind is value]
        in_pickle = value in (type(None), type(...), type(NotImplemented))
        return (
            (rebuild.constant, ("types", names[0])) if names and not in_pickle else NotImplemented
        )

    def member(self, value: enum.Enum) -> Any:
        return classes.reduce_member(value)

    def handle(self, value: object) -> Any:
        if name := handles.standard_stream(value):
            return rebuild.constant, ("sys", name)
        raise handles.HandleError(handles.kind_of(type(value)))

    def _code(self, value: types.CodeType) -> Any:
        self.filenames.add(value.co_filename)
        return rebuild.code, (marshal.dumps(value),)


def _closure(function: types.FunctionType) -> tuple[types.CellType, ...] | None:
    """Annotations in a class close over all of its namespace. They need only what they name."""
    code = function.__code__
    if function.__closure__ is None or "__classdict__" not in code.co_freevars:
        return function.__closure__
    cells = dict(zip(code.co_freevars, function.__closure__))
    scope = cells["__classdict__"].cell_contents
    needed = {name: scope[name] for name in code.co_names if name in scope}
    cells["__classdict__"] = types.CellType(needed)
    return tuple(cells.values())


def _forward_reference(value: Any) -> Any:
    """Its text alone: it also holds the globals that it was written among."""
    kind: type = type(value)
    return functools.partial(kind, module="__main__"), (value.__forward_arg__,)


def _module(value: types.ModuleType) -> Any:
    name = value.__name__
    if sys.modules.get(name) is not value or (value.__spec__ is None and name != "__main__"):
        raise handles.HandleError("a module that cannot be imported by name")
    submodules = [
        other
        for other in list(sys.modules)
        if other.startswith(name + ".") and "._" not in other[len(name) :]
    ]
    return rebuild.module, (name, submodules)


def _constant(value: object) -> Any:
    home = type(value).__module__
    for name, candidate in vars(sys.modules[home]).items():
        if candidate is value:
            return rebuild.constant, (home, name)
    return NotImplemented


def _typing_form(value: Any) -> Any:
    if getattr(sys.modules.get(value.__module__), value.__name__, None) is value:
        if value.__module__ != "__main__":
            return NotImplemented
    kind = type(value).__name__
    arguments = (value.__name__, *getattr(value, "__constraints__", ()))
    options = {k: getattr(value, f"__{k}__") for k in _TYPING_OPTIONS if hasattr(value, f"__{k}__")}
    if kind == "NewType":
        arguments, options = (value.__name__, value.__supertype__), {}
    elif kind == "TypeAliasType":
        arguments = (value.__name__, value.__value__)
        options = {"type_params": value.__type_params__}
    return rebuild.typing_form, (kind, arguments, options)


def _cell(value: types.CellType) -> Any:
    # An object of its own, so that closures that share a variable still do.
    try:
        return rebuild.cell, (), (value.cell_contents,), None, None, rebuild.fill_cell
    except ValueError:
        return rebuild.cell, ()


def _method(value: types.MethodType) -> Any:
    if is_importable(value.__func__):
        return NotImplemented
    return rebuild.method, (value.__func__, value.__self__)


def _cached_function(value: Any) -> Any:
    if is_importable(value):
        return NotImplemented
    limits = value.cache_parameters()
    attributes = {k: v for k, v in vars(value).items() if k != "cache_parameters"}
    arguments = (value.__wrapped__, limits["maxsize"], limits["typed"])
    return rebuild.cached_function, arguments, attributes, None, None, rebuild.set_attributes


def _cached_property(value: Any) -> Any:
    return functools.cached_property, (value.func,), {"attrname": value.attrname}


def _weak_mapping(value: Any) -> Any:
    return type(value), (), None, None, iter(list(value.items()))


def _weak_reference(value: weakref.ref[Any]) -> Any:
    target = value()
    # An empty set is dropped as soon as it is loaded, which leaves the copy dead too.
    return weakref.ref, (set() if target is None else target,)


def _behind(view: object) -> object:
    """The dictionary itself, so that the view stays live."""
    return gc.get_referents(view)[0]


_BY_EXACT_TYPE: dict[type, Reducer] = {
    types.CellType: _cell,
    types.MethodType: _method,
    types.MappingProxyType: lambda value: (rebuild.read_only, (_behind(value),)),
    type({}.keys()): lambda value: (rebuild.view, (_behind(value), "keys")),
    type({}.values()): lambda value: (rebuild.view, (_behind(value), "values")),
    type({}.items()): lambda value: (rebuild.view, (_behind(value), "items")),
    classmethod: lambda value: (classmethod, (value.__func__,)),
    staticmethod: lambda value: (staticmethod, (value.__func__,)),
    property: lambda value: (property, (value.fget, value.fset, value.fdel, value.__doc__)),
    type(global_names): _cached_function,
    functools.cached_property: _cached_property,
    weakref.ref: _weak_reference,
    weakref.WeakKeyDictionary: _weak_mapping,
    weakref.WeakValueDictionary: _weak_mapping,
}
