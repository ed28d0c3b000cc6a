"""Gaps: the places in a saved list or dict where something had to be left out.

A gap is stored as a persistent id: the variable, the keys that lead to the place, and the name of
the class that was there.
"""

from __future__ import annotations

import pickle
from typing import Any, BinaryIO

from .obstacles import Obstacle, items

Gap = tuple[str, tuple[object, ...], str]


def at(name: str, obstacle: Obstacle) -> Gap:
    return name, obstacle.steps, type(obstacle.value).__qualname__


class Live:
    """Fills each gap with what the kernel has in that place now, or else with None."""

    def __init__(self, variables: dict[str, object]) -> None:
        self._variables = variables
        #: The places that have been filled, as `Obstacle.place` words them.
        self.kept: set[str] = set()

    def fill(self, gap: Gap) -> object:
        name, steps, kind = gap
        found: Any = self._variables.get(name)
        for step in steps:
            found = dict(items(found) or ()).get(step)
        if type(found).__qualname__ != kind:
            return None
        self.kept.add(Obstacle(found, steps, kind).place(name))
        return found


class Unpickler(pickle.Unpickler):
    def __init__(self, file: BinaryIO, live: Live) -> None:
        super().__init__(file)
        self._live = live

    def persistent_load(self, gap: Any) -> object:
        return self._live.fill(gap)
