"""What other modules, and the cells, have taken from a module."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import magic_syntax, namespace, notes, sources
from . import loading, outline
from .loading import Source
from .outline import Outline
from .plan import INTROSPECTION, Change, Unsafe

#: Stands for the value of a variable that does not exist.
ABSENT: Any = object()
ATOMS = (bool, bytes, float, int, str, type(None))

# For each variable of the cells that has followed an edit: the module's variables, the name there,
# and the cells that count as having set it.
_followed: dict[str, tuple[dict[str, Any], str, set[int]]] = {}


class Copy(NamedTuple):
    """A variable that `from module import name` has set, or would set now."""

    #: None for the cells.
    importer: Source | None
    alias: str
    is_by_star: bool

    @property
    def variables(self) -> dict[str, Any]:
        return namespace.values if self.importer is None else self.importer.variables

    def is_contested(self, importer: Outline) -> bool:
        """Whether the importer also sets that name in another way."""
        return importer.bound[self.alias] > (0 if self.is_by_star else 1)

    def follow(self, source: Source, name: str) -> None:
        """Gives it what `name` is now. A cell keeps what the module no longer has."""
        if name not in source.variables and self.importer is None:
            notes.add(f"{source.name} no longer has {name}; {self.alias} is the old one")
        elif name not in source.variables:
            self.variables.pop(self.alias, None)
        elif name != "__all__":
            if self.importer is None:
                setters = _followed.setdefault(self.alias, (source.variables, name, set()))[2]
                setters.update((namespace.setter(self.alias), namespace.running_cell))
            self.variables[self.alias] = source.variables[name]


def is_same(one: object, other: object) -> bool:
    return one is other or (type(one) is type(other) and type(one) in ATOMS and one == other)


def follow_again() -> None:
    """For variables that an undo or a restore has taken back to before they followed an edit."""
    origins = dict(namespace.origins())
    renewed = []
    for alias, (variables, name, setters) in _followed.items():
        if alias in namespace.values and origins.get(alias) in setters and name in variables:
            if not is_same(namespace.values[alias], variables[name]):
                namespace.values[alias] = variables[name]
                renewed.append(alias)
    if renewed:
        notes.add(f"imported, so as in the edited module even now: {notes.name_some(renewed)}")
        namespace.adopt(namespace.last_cell, origins)


def copies(source: Source, name: str) -> list[Copy]:
    if not source.is_imported:
        return []
    is_public = name in source.variables.get("__all__", [] if name.startswith("_") else [name])
    found = []
    for importer, parsed in _that_may_import(source, name):
        package = importer and importer.variables.get("__package__")
        for one in parsed.from_imports(package or ""):
            if one.module == source.name and one.name == name:
                found.append(Copy(importer, one.alias, is_by_star=False))
            elif one.module == source.name and one.name == "*" and (is_public or name == "__all__"):
                found.append(Copy(importer, name, is_by_star=True))
    return found


def mentions(text: bytes, source: Source) -> bool:
    """Whether that text may import `source`. It is quicker than parsing it."""
    is_package = "__path__" in source.variables
    name = re.escape(source.name.rpartition(".")[2].encode())
    return bool(re.search(rb"\b%s\b" % name, text)) or (is_package and b"from ." in text)


def _that_may_import(source: Source, name: str) -> Iterator[tuple[Source | None, Outline]]:
    def may(text: bytes) -> bool:
        return (name.encode() in text or b"import *" in text) and mentions(text, source)

    for other in loading.sources():
        if other is not source and may(other.text):
            with contextlib.suppress(SyntaxError):
                yield other, outline.of(other.text)
    for cell in list(sources.texts.values()):
        if may(cell.encode(errors="replace")):
            with contextlib.suppress(SyntaxError, ValueError):
                yield None, outline.of(magic_syntax.translate(cell))


def to_update(source: Source, change: Change) -> list[Copy]:
    """The copies that must follow this change. Raises Unsafe if anything was made from one."""
    if change.is_signature:
        return []
    if change.owner is not None:
        name, is_dunder = change.name, change.name.startswith("__")
        if reader_of(change.owner.name) and (
            reader := reader_of(change.owner.name if is_dunder else name)
        ):
            raise Unsafe(f"{change.owner.name}.{name} may be used as {reader.name} is imported")
        return []
    if change.old is not None and (reader := reader_of(change.name, besides=source)):
        raise Unsafe(f"{change.name} is used as {reader.name} is imported")
    found: list[Copy] = []
    _follow(source, change.name, change, found)
    return found


def _follow(source: Source, name: str, change: Change, found: list[Copy]) -> None:
    for other in loading.sources():
        for code in other.ran:
            if code.co_filename == source.path and {name, *INTROSPECTION} & {*code.co_names}:
                raise Unsafe(f"{name} is used as {other.name} is imported")
    for copy in copies(source, name):
        if copy in found:
            continue
        found.append(copy)
        if copy.importer is None:
            continue
        parsed, importer = outline.of(copy.importer.text), copy.importer.name
        is_missing = change.new is None and not copy.is_by_star
        # Another star may be where it has that name from.
        is_taken = change.old is None and copy.alias in copy.variables
        if copy.is_contested(parsed) or is_missing or is_taken or name == "__all__":
            raise Unsafe(f"{importer} imports {name}")
        if copy.alias in parsed.declared_global or reader_of(copy.alias, besides=source):
            raise Unsafe(f"{name} is used as {importer} is imported")
        _follow(copy.importer, copy.alias, change, found)


def reader_of(name: str, besides: Source | None = None) -> Source | None:
    """A module whose import has looked up something of that name."""
    for source in loading.sources():
        if any(name in code.co_names for code in source.ran):
            return source
        if source is not besides and name.encode() in source.text:
            with contextlib.suppress(SyntaxError):
                if name in outline.of(source.text).read:
                    return source
    return None
