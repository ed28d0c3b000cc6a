"""What other modules, and the cells, have taken from a module."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import magic_syntax, namespace, sources
from . import loading, outline
from .loading import Source
from .outline import Outline
from .plan import INTROSPECTION, Change, Unsafe


class Copy(NamedTuple):
    """A variable that `from module import name` has set, or would set now."""

    #: None for the cells.
    importer: Source | None
    alias: str
    is_by_star: bool

    @property
    def variables(self) -> dict[str, Any]:
        return namespace.values if self.importer is None else self.importer.variables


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
    return source.name.rpartition(".")[2].encode() in text or (is_package and b"from ." in text)


def _that_may_import(source: Source, name: str) -> Iterator[tuple[Source | None, Outline]]:
    def may(text: bytes) -> bool:
        return mentions(text, source) and (name.encode() in text or b"import *" in text)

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
        if _user(change.owner.name) and (user := _user(change.owner.name if is_dunder else name)):
            raise Unsafe(f"{change.owner.name}.{name} may be used as {user.name} is imported")
        return []
    if change.old is not None and (user := _user(change.name, besides=source)):
        raise Unsafe(f"{change.name} is used as {user.name} is imported")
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
        is_contested = parsed.bound[copy.alias] > (0 if copy.is_by_star else 1)
        is_missing = change.new is None and not copy.is_by_star
        # Another star may be where it has that name from.
        is_taken = change.old is None and copy.alias in copy.variables
        if is_contested or is_missing or is_taken or name == "__all__":
            raise Unsafe(f"{importer} imports {name}")
        if copy.alias in parsed.declared_global or _user(copy.alias, besides=source):
            raise Unsafe(f"{name} is used as {importer} is imported")
        _follow(copy.importer, copy.alias, change, found)


def _user(name: str, besides: Source | None = None) -> Source | None:
    """A module whose import has looked up something of that name."""
    for source in loading.sources():
        if any(name in code.co_names for code in source.ran):
            return source
        if source is not besides and name.encode() in source.text:
            with contextlib.suppress(SyntaxError):
                if name in outline.of(source.text).read:
                    return source
    return None
