"""After a module has run again: moves what still refers to its old self over to the new."""

from __future__ import annotations

import contextlib
import enum
import linecache
from types import FunctionType, ModuleType
from typing import Any

from .. import namespace, notes
from . import caches, codes, holders, importers, loading, outline
from .importers import ABSENT, ATOMS, is_same
from .loading import Source

# The classes and objects that modules had before they ran again, with their names, by address.
_replaced: dict[int, tuple[str, object]] = {}


def spread(earlier: Source, source: Source, before: dict[str, Any]) -> list[Source]:
    """`before` has the variables of `earlier`. Returns the modules that this makes outdated."""
    linecache.cache.pop(source.path, None)
    now = source.variables
    names = {name for name in (*before, *now) if name == "__all__" or not name.startswith("__")}
    changed = {n for n in names if not is_same(before.get(n, ABSENT), now.get(n, ABSENT))}
    classes = _successors(source, before, now)
    _renew_functions(earlier, source)
    _renew_instances(classes)
    _renew_variables(source, before, classes)
    outdated: dict[Source, None] = {}
    _renew_importers(source, {name: before.get(name, ABSENT) for name in changed}, outdated)
    for other in loading.sources():
        if other is not source and any(code.co_filename == source.path for code in other.ran):
            outdated[other] = None
    for other in outdated:
        other.mark_outdated(f"its import used the old {source.name}")
    caches.clear_affected(changed)
    _remember_replaced(source, {name: before[name] for name in changed & before.keys()}, classes)
    return list(outdated)


def _successors(source: Source, before: Any, now: Any) -> dict[int, tuple[type, type]]:
    """Each old class of the module and its new one, by the old one's address."""
    found = {}
    for name, old in before.items():
        new = now.get(name)
        is_class = issubclass(type(old), type) and issubclass(type(new), type)
        if is_class and old is not new and old.__module__ == source.name:
            found[id(old)] = old, new
            inner = {k: v for k, v in vars(old).items() if _is_defined_in(v, old)}
            found.update(_successors(source, inner, vars(new)))
    return found


def _is_defined_in(value: object, owner: type) -> bool:
    return isinstance(value, type) and value.__qualname__.startswith(owner.__qualname__ + ".")


def _renew_functions(earlier: Source, source: Source) -> None:
    """For callbacks, bound methods, and whatever else holds an old one."""
    outermost = set(codes.outermost_functions(earlier.code))
    functions = [it for it in codes.live(FunctionType) if it.__globals__ is source.variables]
    fresh = {id(code) for code in codes.within(source.code)}
    models = {it.__code__: it for it in functions if id(it.__code__) in fresh}
    successors = dict(codes.counterparts(earlier.code, source.code, lambda _: True))
    for function in functions:
        old = function.__code__
        if id(old) not in fresh and old in outermost and successors.get(old) in models:
            codes.become(function, models[successors[old]])


def _renew_instances(classes: dict[int, tuple[type, type]]) -> None:
    if not classes:
        return
    for instance in codes.live(*(old for old, _ in classes.values())):
        old, new = classes[id(type(instance))]
        # A named tuple's values would stay where they are, under other names.
        is_laid_out_alike = getattr(old, "_fields", None) == getattr(new, "_fields", None)
        if is_laid_out_alike and not isinstance(instance, enum.Enum):
            with contextlib.suppress(TypeError):
                object.__setattr__(instance, "__class__", new)
    for old, _ in classes.values():
        subclasses: list[type] = type.__subclasses__(old)
        for subclass in subclasses:
            if subclass.__module__ == "__main__":
                bases = (classes.get(id(base), (base, base))[1] for base in subclass.__bases__)
                with contextlib.suppress(TypeError):
                    subclass.__bases__ = tuple(bases)


def _remember_replaced(
    source: Source, olds: dict[str, Any], classes: dict[int, tuple[type, type]]
) -> None:
    moved_on = (*ATOMS, tuple, FunctionType, ModuleType)
    named = [(name, old) for name, old in olds.items() if type(old) not in moved_on]
    for name, old in (*named, *((old.__qualname__, old) for old, _ in classes.values())):
        _replaced.setdefault(id(old), (f"{source.name}.{name}", old))


def note_holders() -> None:
    """For once all modules have run: names the variables that still have something old in them."""
    replaced = dict(_replaced)
    _replaced.clear()

    def old_name(part: Any) -> str:
        kinds = part.__mro__ if issubclass(type(part), type) else (part, type(part))
        return next((replaced[id(it)][0] for it in kinds if id(it) in replaced), "")

    holders.note_old_functions()
    if held := holders.find(lambda part: bool(old_name(part))):
        what = notes.name_some(dict.fromkeys(map(old_name, held.values())))
        notes.add(f"made with the old {what}, so make again: {notes.name_some(held)}")


def _renew_variables(
    source: Source, before: dict[str, Any], classes: dict[int, tuple[type, type]]
) -> None:
    """Those of the cells that are an old function, class or member of an enum, by any name."""
    successors: dict[int, object] = {address: new for address, (_, new) in classes.items()}
    for name, old in before.items():
        if callable(old) and callable(source.variables.get(name)):
            if getattr(old, "__module__", None) == source.name:
                successors[id(old)] = source.variables[name]
    for name, value in namespace.variables().items():
        if id(value) in successors:
            namespace.values[name] = successors[id(value)]
        elif id(type(value)) in classes and isinstance(value, enum.Enum):
            namespace.values[name] = getattr(classes[id(type(value))][1], value.name, value)


def _renew_importers(source: Source, olds: dict[str, Any], outdated: dict[Source, None]) -> None:
    """`olds` are the earlier values of its variables that have changed."""
    for other in loading.sources():
        if other is not source and _has_used(other, source, olds):
            outdated[other] = None
    passed_on: dict[Source, dict[str, Any]] = {}
    for name, old in olds.items():
        new = source.variables.get(name, ABSENT)
        for copy in importers.copies(source, name):
            held = copy.variables.get(copy.alias, ABSENT)
            if copy.importer is not None and _needs_running(copy.importer, copy, new):
                outdated[copy.importer] = None
            elif is_same(held, old):
                copy.follow(source, name)
                if copy.importer is not None:
                    passed_on.setdefault(copy.importer, {})[copy.alias] = old
    for importer, its_olds in passed_on.items():
        _renew_importers(importer, its_olds, outdated)


def _has_used(user: Source, source: Source, names: dict[str, Any]) -> bool:
    """Whether its import has looked up one of these names in `source`, or may have."""
    for code in user.ran:
        if not names.keys().isdisjoint(code.co_names):
            if any(importers.mentions(it.text, source) for it in loading.sources(code.co_filename)):
                return True
    holds_module = any(
        type(value) is ModuleType and source.name.startswith(value.__name__)
        for value in list(user.variables.values())
    )
    if holds_module or importers.mentions(user.text, source):
        with contextlib.suppress(SyntaxError):
            return not names.keys().isdisjoint(outline.of(user.text).read)
    return False


def _needs_running(importer: Source, copy: importers.Copy, new: object) -> bool:
    parsed = outline.of(importer.text)
    is_missing = new is ABSENT and not copy.is_by_star
    return copy.is_contested(parsed) or is_missing or copy.alias in (*parsed.read, "__all__")
