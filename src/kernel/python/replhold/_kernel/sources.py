"""The text of cells, under the file names that tracebacks, pdb and `inspect` ask for."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType

from . import hooks

texts: dict[str, str] = {}
_renamed: dict[str, str] = {}


def install() -> None:
    hooks.when_imported("linecache", lambda _: republish())


def register(cell: int, text: str) -> str:
    """Returns the cell's file name. A number used again gets another, as old code may live on."""
    return _register(f"<cell {cell}", text)


def _register(stem: str, text: str) -> str:
    name, repeat = f"{stem}>", 1
    while texts.get(name, text) != text:
        repeat += 1
        name = f"{stem} #{repeat}>"
    publish(name, text)
    return name


@contextmanager
def arriving(foreign: dict[str, str]) -> Iterator[None]:
    """For loading code from another kernel's cells, whose names ours may have too."""
    for name, text in foreign.items():
        _renamed[name] = _register(name.removesuffix(">").partition(" #")[0], text)
    try:
        yield
    finally:
        _renamed.clear()


def under_own_name(code: CodeType) -> CodeType:
    if _renamed.get(code.co_filename, code.co_filename) == code.co_filename:
        return code
    constants = tuple(under_own_name(c) if type(c) is CodeType else c for c in code.co_consts)
    return code.replace(co_filename=_renamed[code.co_filename], co_consts=constants)


def publish(name: str, text: str) -> None:
    texts[name] = text
    _publish(name)


def adopt(restored: dict[str, str]) -> None:
    """Replaces the cells of a namespace that is gone with those of a checkpoint."""
    texts.clear()
    texts.update(restored)
    for name in restored:
        _publish(name)


def republish() -> None:
    """Fills the line cache again: anyone may clear it."""
    cache = getattr(sys.modules.get("linecache"), "cache", {})
    for name in texts.keys() - cache.keys():
        _publish(name)


def lines(text: str) -> list[str]:
    """Splits where the compiler does, which `str.splitlines` does not."""
    return io.StringIO(text if text.endswith("\n") else text + "\n", newline=None).readlines()


def _publish(name: str) -> None:
    cache = getattr(sys.modules.get("linecache"), "cache", None)
    if cache is not None:
        # With no modification time, `checkcache` leaves the entry alone.
        cache[name] = (len(texts[name]), None, lines(texts[name]), name)
