"""Tells of variables that the automatic checkpoint has no room for, while they can be saved."""

from __future__ import annotations

from collections.abc import Iterable

from .. import namespace, notes, secrets, settings, sizes

_CHECKED_EACH_CELL = 20

_told: set[str] = set()


def estimate(changed: list[str]) -> None:
    """For those that a cell has just set, long before a checkpoint would find out."""
    limit = settings.max_automatic_bytes
    if limit is not None and not secrets.may_be_held:
        names = changed[:_CHECKED_EACH_CELL]
        tell(name for name in names if sizes.footprint(namespace.values.get(name)) > limit)


def tell(names: Iterable[str]) -> None:
    if news := [name for name in names if name not in _told and name in namespace.values]:
        _told.update(news)
        notes.add(
            f"too large for the automatic checkpoint, so lost in a crash: {notes.name_some(news)}. "
            "kernel_state checkpoint has no limit"
        )
