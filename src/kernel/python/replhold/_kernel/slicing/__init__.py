"""Which cells some variables need, for an export. It runs in a process of its own.

A cell is needed if it may have set or changed something that a needed cell reads. Where the text
leaves that open, the cell is kept.
"""

from __future__ import annotations

import json
import sys
from typing import Any

from .effects import Effects, Reader


def main() -> None:
    request = json.loads(sys.stdin.buffer.read())
    json.dump(choose(request["cells"], request["variables"]), sys.stdout)


def choose(cells: list[dict[str, Any]], variables: list[str]) -> dict[str, object]:
    reader = Reader()
    all_effects: list[Effects] = []
    for cell in cells:
        effects = reader.read_cell(cell["code"])
        made = set(cell["set"] or ())
        if cell["failed"]:
            effects.surely_sets.clear()
        effects.sets |= made
        all_effects.append(effects)
    wanted = reader.with_their_needs(set(variables))
    needed = []
    for index, effects in reversed(list(enumerate(all_effects))):
        if wanted & (effects.sets | effects.changes):
            needed.append(index)
            wanted = (wanted - effects.surely_sets) | effects.reads
    known = set().union(*(effects.sets for effects in all_effects))
    return {"needed": needed[::-1], "unknown": [name for name in variables if name not in known]}
