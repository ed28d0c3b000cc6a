"""What replies leave out to stay short. `%more` shows it, until a later cell folds something."""

from __future__ import annotations

from . import namespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_KEPT = 1000

_kept: list[Callable[[], None]] = []
_cell = 0


def keep(show: Callable[[], None]) -> None:
    global _cell
    if _cell != namespace.running_cell:
        _cell = namespace.running_cell
        _kept.clear()
    if len(_kept) < _MAX_KEPT:
        _kept.append(show)


def show_all() -> bool:
    """Returns whether there was anything."""
    shows = list(_kept)
    for show in shows:
        show()
    return bool(shows)
