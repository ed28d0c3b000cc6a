"""Shows a warning once in a cell, and counts its repeats."""

from __future__ import annotations

import os
import sys
import warnings

from . import folded, notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")

_kernel_pid = os.getpid()
_plain_show = warnings.showwarning
_repeats: dict[tuple[str, str, int, str], int] = {}


def install() -> None:
    warnings.showwarning = _show


def end_cell() -> None:
    counts: dict[str, int] = {}
    for (category, *_), count in list(_repeats.items()):
        counts[category] = counts.get(category, 0) + count
    _repeats.clear()
    if said := [f"{count} more like that {name}" for name, count in counts.items() if count]:
        notes.add(f"{', '.join(said)}; %more shows them")


def _show(
    message: Warning | str,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: Any = None,
    line: str | None = None,
) -> None:
    # A solver's warnings differ only in their figures.
    likeness = (category.__name__, filename, lineno, str(message).translate(_WITHOUT_DIGITS))
    is_for_reply = file is None and sys.stderr is sys.__stderr__ and os.getpid() == _kernel_pid
    if is_for_reply and likeness in _repeats:
        _repeats[likeness] += 1
        text = warnings.formatwarning(message, category, filename, lineno, line)
        folded.keep_text(text.removesuffix("\n"))
    else:
        _repeats.setdefault(likeness, 0)
        _plain_show(message, category, filename, lineno, file, line)
