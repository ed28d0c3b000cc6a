"""The code objects of a module, and putting other code into a live function."""

from __future__ import annotations

import collections
import contextlib
import gc
import inspect
import warnings
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

from .. import places

_TARGET = "the function that this one stands for"


def of_module(text: bytes, path: str) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return compile(text, path, "exec", dont_inherit=True)


def place(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def is_function(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_OPTIMIZED)


def is_users_function(value: object) -> bool:
    return type(value) is FunctionType and places.is_users(value.__code__.co_filename)


def children(code: CodeType) -> list[CodeType]:
    """From Python 3.14 on, annotations are functions too. They go with their signatures."""
    return [it for it in code.co_consts if type(it) is CodeType and it.co_name != "__annotate__"]


def within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for child in children(code):
        yield from within(child)


def outermost_functions(code: CodeType) -> Iterator[CodeType]:
    """Those of a module and of its classes."""
    for child in children(code):
        if is_function(child) and not child.co_name.startswith("<generic parameters"):
            yield child
        else:
            yield from outermost_functions(child)


def counterparts(
    old: CodeType, new: CodeType, is_edited: Callable[[CodeType], bool]
) -> Iterator[tuple[CodeType, CodeType]]:
    """What each piece of `old` has become, where the names leave no doubt."""
    by_name = collections.defaultdict(list)
    for child in children(new):
        by_name[child.co_name].append(child)
    for name in {child.co_name for child in children(old)}:
        namesakes = [child for child in children(old) if child.co_name == name]
        if len(namesakes) == len(by_name[name]) and (len(namesakes) == 1 or not is_edited(old)):
            for pair in zip(namesakes, by_name[name]):
                yield pair
                yield from counterparts(*pair, is_edited)


def live(*kinds: type) -> list[Any]:
    """Every object of exactly these classes."""
    gc.unfreeze()  # Frozen objects are not listed.
    wanted = set(map(id, kinds))  # A metaclass may make its classes unhashable.
    return [value for value in gc.get_objects() if id(type(value)) in wanted]


def set_code(function: FunctionType, code: CodeType) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python 3.13 warns when it becomes a generator.
        function.__code__ = code


def take_signature(function: FunctionType, model: FunctionType) -> None:
    function.__defaults__, function.__kwdefaults__ = model.__defaults__, model.__kwdefaults__
    if annotate := getattr(model, "__annotate__", None):
        function.__annotate__ = annotate  # type: ignore[attr-defined,unused-ignore]
    else:
        function.__annotations__ = model.__annotations__


def become(function: FunctionType, model: FunctionType) -> None:
    """Makes `function` do what `model` does, for all who hold it."""
    if function.__code__.co_freevars != model.__code__.co_freevars:
        return _forward(function, model)
    set_code(function, model.__code__)
    take_signature(function, model)
    function.__doc__ = model.__doc__
    for cell, models in zip(function.__closure__ or (), model.__closure__ or ()):
        with contextlib.suppress(ValueError):  # It is empty.
            cell.cell_contents = models.cell_contents


def _forward(function: FunctionType, target: FunctionType) -> None:
    """A function's closure is fixed, and a method needs one as soon as it calls `super()`."""
    free = ", ".join(f"free{n}" for n in range(len(function.__closure__ or ())))
    text = f"lambda {free}: lambda *a, **k: ({_TARGET!r}, [{free}])[0](*a, **k)"
    (outer,) = children(compile(text, __file__, "eval"))
    (code,) = children(outer)
    constants = tuple(target if it == _TARGET else it for it in code.co_consts)
    set_code(function, code.replace(co_consts=constants, co_name=function.__code__.co_name))
    function.__defaults__ = function.__kwdefaults__ = None
    function.__wrapped__ = target  # type: ignore[attr-defined]
