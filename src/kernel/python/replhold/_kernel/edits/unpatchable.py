"""Code that only a restart replaces: installed packages, and the user's compiled extensions."""

from __future__ import annotations

from .. import notes, places
from . import watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .watch import Stamp

# For each module its file, and that file's stamp when it was imported.
_extensions: dict[str, tuple[str, Stamp]] = {}
_packages: dict[str, tuple[str, Stamp]] = {}
# Installing anything changes its site-packages, so the packages need a look only then.
_folders: dict[str, Stamp] = {}

stale: set[str] = set()


def add(name: str, path: str) -> None:
    if places.is_users(path):
        _extensions[name] = path, _stamp(path)
    elif "." not in name and places.is_installed(path):
        _packages[name] = path, _stamp(path)
        stale.discard(name)
        folder = "".join(path.rpartition("-packages")[:2])
        if folder not in _folders:
            _folders[folder] = watch.stamp(folder)


def check() -> None:
    now = {folder: watch.stamp(folder) for folder in list(_folders)}
    suspects = {**_extensions, **(_packages if now != _folders else {})}
    _folders.update(now)
    replaced = [name for name, (path, stamp) in suspects.items() if _stamp(path) != stamp]
    # pip upgrades itself, and never runs in the kernel.
    if news := [name for name in replaced if name not in stale and name != "pip"]:
        stale.update(news)
        notes.add(advice(news))


def advice(names: list[str]) -> str:
    return f"replaced on disk, which takes kernel_state restart: {notes.name_some(names)}"


def _stamp(path: str) -> Stamp:
    """Without the time of the last change of status: uv links each file into every venv."""
    return watch.stamp(path)[1:]
