"""The entries of `programs.toml`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomllib

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Program:
    command: str
    set: str
    use: str
    slow: str
    block: str
    error: str
    forever: str
    exit: str
    prepare: str = ""
    server: str = ""
    then: str = ""
    ends: bool = False
    in_tests: bool = False


def _load() -> dict[str, Program]:
    entries: dict[str, Any] = tomllib.loads((FOLDER / "programs.toml").read_text())
    for name, entry in entries.items():
        if "like" in entry:
            entries[name] = {**entries[entry.pop("like")], **entry}
    return {name: Program(**entry) for name, entry in entries.items()}


PROGRAMS = _load()
