"""What goes back together with the variables."""

from __future__ import annotations

import os

from .. import namespace


class Position:
    def __init__(self) -> None:
        self.cell = namespace.last_cell
        self._folder = namespace.folder()

    def words(self) -> str:
        return f"after cell {self.cell}" if self.cell else "the start"

    def resume(self, set_in: dict[str, int]) -> list[str]:
        """For once the variables are back. Returns what there is to say."""
        namespace.adopt(self.cell, set_in)
        return enter(self._folder)


def enter(folder: str) -> list[str]:
    if not folder or folder == namespace.folder():
        return []
    try:
        os.chdir(folder)
    except OSError:
        return [f"Its working directory {folder} is gone."]
    return [f"The working directory is now {folder}."]
