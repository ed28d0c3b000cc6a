"""The magics that are the same with and without IPython."""

from __future__ import annotations

import importlib
from collections.abc import Callable

from .. import folded, namespace, terminal
from ..edits import current
from ..edits.current import Mode
from ..errors import UsageError

_MODES = {
    **dict.fromkeys(("0", "off"), Mode.REPORT),
    **dict.fromkeys(("1", "explicit"), Mode.PATCH),
    **dict.fromkeys(("2", "all", "3", "complete"), Mode.RERUN),
}


def is_autoreload(extension: str) -> bool:
    """That extension is built in, so there is nothing to load."""
    return _words(extension) in (["autoreload"], ["IPython.extensions.autoreload"])


def _words(line: str) -> list[str]:
    return line.partition("#")[0].replace(",", " ").split()


def _more(_line: str) -> None:
    """Shows what the latest shortened reply left out."""
    if not folded.show_all():
        terminal.write("Nothing has been left out.\n")


def _reload(line: str) -> None:
    """Runs the stale modules again, or those that are named."""
    # A module may be given by the name of its variable.
    names = [getattr(namespace.values.get(word), "__name__", word) for word in _words(line)]
    if not current.reload(names):
        terminal.write("All modules are current.\n")


def _autoreload(line: str) -> None:
    """0 only reports edits, 1 patches them in, and 2 also runs stale modules again."""
    word = next((word.lower() for word in _words(line) if not word.startswith("-")), "now")
    if word == "now":
        current.reload([])
    elif word in _MODES:
        current.set_mode(_MODES[word])
    else:
        raise UsageError(f"%autoreload takes one of {', '.join(_MODES)}, or nothing.")


def _aimport(line: str) -> None:
    """Imports a module with `%autoreload 2` for it alone; with a minus, sets 0 for it."""
    for word in _words(line):
        if word.startswith("-"):
            current.set_mode(Mode.REPORT, word[1:])
        else:
            importlib.import_module(word)
            package = word.partition(".")[0]
            namespace.values[package] = importlib.import_module(package)
            current.set_mode(Mode.RERUN, word)


MAGICS: dict[str, Callable[[str], None]] = {
    "%more": _more,
    "%reload": _reload,
    "%autoreload": _autoreload,
    "%aimport": _aimport,
}
