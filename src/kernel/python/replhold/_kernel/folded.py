"""What replies leave out to stay short. `%more` shows it, until a later cell folds something."""

from __future__ import annotations

from . import namespace, notes, secrets, terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_KEPT = 1000
_MAX_CHARACTERS = 2_000_000

_kept: list[Callable[[], None]] = []
_cell = 0
_texts: list[str] = []


def keep(show: Callable[[], None]) -> None:
    global _cell
    if _cell != namespace.running_cell:
        _cell = namespace.running_cell
        _kept.clear()
    if len(_kept) < _MAX_KEPT:
        _kept.append(show)


def keep_text(text: str) -> None:
    """This goes into the transcript too, where a look-up finds it."""
    keep(lambda: terminal.write(text + "\n"))
    if len(_texts) < _MAX_KEPT and sum(map(len, _texts)) < _MAX_CHARACTERS:
        _texts.append(secrets.mask(text))


def take_texts() -> list[str]:
    taken = list(_texts)
    _texts.clear()
    return taken


def show_all() -> bool:
    """Returns whether there was anything."""
    shows = list(_kept)
    if shows and _cell != namespace.last_cell:
        notes.add(f"this is what cell {_cell} left out")
    for show in shows:
        show()
    return bool(shows)
