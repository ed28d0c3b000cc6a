"""The state before a restore: the very objects that it replaced, so that undoing it is exact."""

from __future__ import annotations

import os

from .. import channel, namespace, notes, sizes, sources
from ..errors import Refused, describe
from .position import Position


class Displaced:
    """Made before a restore, and told by `settle` once that is done."""

    def __init__(self, history: str | None) -> None:
        """`history` is the holder's file, if the restore is going to replace it."""
        self.position = Position()
        self.values = namespace.variables()
        self.size = 0
        self._added: list[str] = []
        self._set_in = dict(namespace.origins())
        self._sources = None if history is None else dict(sources.texts)
        # Kept open, it outlives its name.
        self._history: int | None = None
        if history is not None and os.path.exists(history):
            with open(history, "rb") as file:
                self._history = channel.private_copy(file.fileno())

    def settle(self) -> None:
        now = namespace.variables()
        self._added = [name for name in now if name not in self.values]
        self.values = {k: v for k, v in self.values.items() if k not in now or now[k] is not v}
        distinct = {id(value): value for value in self.values.values()}
        self.size = sum(map(sizes.footprint, distinct.values()))

    def put_back(self, new_history: str) -> tuple[str, str]:
        """Returns what to say, and what has become of the history."""
        if self._sources is not None:
            self._write_history(new_history)
            sources.adopt(self._sources)
        for name in self._added:
            namespace.values.pop(name, None)
        namespace.values.update(self.values)
        lines = [f"Undid the restore: back to {self.position.words()}."]
        lines += [f"Put back: {notes.name_some(self.values)}"] if self.values else []
        lines += [f"Removed: {notes.name_some(self._added)}"] if self._added else []
        lines += self.position.resume(self._set_in)
        return "\n".join(lines), "kept" if self._sources is None else "replaced"

    def close(self) -> None:
        self.values = {}
        if self._history is not None:
            os.close(self._history)
            self._history = None

    def _write_history(self, path: str) -> None:
        try:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                if self._history is not None:
                    file.write(os.pread(self._history, os.fstat(self._history).st_size, 0))
        except OSError as error:
            raise Refused(
                f"Nothing was undone: the history could not be written: {describe(error)}."
            ) from None
