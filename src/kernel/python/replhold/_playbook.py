"""The `playbook` tool's actions, with Python values for results."""

from __future__ import annotations

import builtins
from typing import Any, NamedTuple

from . import _mcp
from ._kernel.pickling import rebuild


class Entry(NamedTuple):
    """One version of an entry."""

    name: str
    kind: str
    version: int
    text: str | None
    """None in a version that deletes it."""
    checks: tuple[str, ...]
    """Those that came with this version."""
    change: str
    author: str
    time: str


def _entry(found: dict[str, Any]) -> Entry:
    found["checks"] = tuple(found.get("checks", ()))
    return Entry(*(found[field] for field in Entry._fields))


def _change(action: str, **arguments: object) -> int | None:
    version: int | None = _mcp.call("playbook", {"action": action, **arguments}).get("version")
    return version


class Playbook:
    """A change returns its version's number; the reviewer's is a proposal, and returns None."""

    def list(self, kind: str | None = None) -> builtins.list[Entry]:
        return [_entry(found) for found in _mcp.ask("entries") if kind in (None, found["kind"])]

    def get(self, name: str, version: int | None = None) -> Entry:
        return _entry(_mcp.ask("entry", name=name, version=version)["entry"])

    def history(self, name: str) -> builtins.list[Entry]:
        return [_entry(found) for found in _mcp.ask("versions", name=name)]

    def put(
        self,
        name: str,
        text: str | None = None,
        *,
        kind: str | None = None,
        check: str | None = None,
        version: int | None = None,
        timeout_ms: int | None = None,
    ) -> int | None:
        """With `version`, stores it only if that is still the latest."""
        return _change(
            "put",
            name=name,
            text=text,
            kind=kind,
            check=check,
            version=version,
            timeout_ms=timeout_ms,
        )

    def delete(self, name: str) -> int | None:
        return _change("delete", name=name)

    def rollback(
        self, name: str, version: int | None = None, *, timeout_ms: int | None = None
    ) -> int | None:
        return _change("rollback", name=name, version=version, timeout_ms=timeout_ms)

    def review(self) -> str:
        digest: str = _mcp.call("playbook", {"action": "review"})["output"]
        return digest

    def __reduce__(self) -> tuple[object, ...]:
        # By its public name, which is all that a checkpoint may rely on.
        return rebuild.constant, ("replhold", "playbook")


playbook = Playbook()
