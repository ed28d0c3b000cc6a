"""The text of cells, under the file names that tracebacks, pdb and `inspect` ask for."""

from __future__ import annotations

import io
import sys

from . import hooks

texts: dict[str, str] = {}


def install() -> None:
    hooks.when_imported("linecache", lambda _: republish())


def register(cell: int, text: str) -> str:
    """Returns the cell's file name. A number used again gets another, as old code may live on."""
    name, repeat = f"<cell {cell}>", 1
    while texts.get(name, text) != text:
        repeat += 1
        name = f"<cell {cell} #{repeat}>"
    publish(name, text)
    return name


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
