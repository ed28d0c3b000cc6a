"""Our own remarks, which come after the output in the next reply."""

from __future__ import annotations

from collections.abc import Iterable

_MAX_NOTES = 20
_MAX_NAMES = 20

_queued: dict[str, None] = {}


def add(text: str) -> None:
    if len(_queued) < _MAX_NOTES:
        _queued[text] = None


def take() -> list[str]:
    taken = list(_queued)
    _queued.clear()
    return taken


def name_some(names: Iterable[str]) -> str:
    listed = list(names)
    more = len(listed) - _MAX_NAMES
    return ", ".join(listed[:_MAX_NAMES]) + (f" and {more} more" if more > 0 else "")
