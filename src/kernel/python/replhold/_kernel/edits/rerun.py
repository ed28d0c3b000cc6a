"""Runs stale modules again, and then those that had made something from them."""

from __future__ import annotations

import collections
import os
import sys
from collections.abc import Iterator

from ..errors import describe
from . import codes, importers, loading, outline, registries, renewal
from .loading import Source

# Modules that import each other would go on outdating each other.
_MAX_RUNS = 3


def run(wanted: list[Source]) -> Iterator[str]:
    """Yields the name of each that has run. One that fails stays as it was, and raises."""
    waiting = set(wanted)
    runs: collections.Counter[int] = collections.Counter()
    failures: dict[Source, BaseException] = {}
    while waiting:
        source = _first_owner(_next(waiting), runs)
        waiting.discard(source)
        runs[id(source.variables)] += 1
        try:
            outdated = _run_again(source)
        except (Exception, SystemExit) as error:
            failures[source] = error
            source.mark_outdated(f"running it raised {describe(error)}")
            continue
        yield source.name
        # It may be what the failed ones were missing.
        again = {it for it in (*outdated, *failures) if runs[id(it.variables)] < _MAX_RUNS}
        failures = {it: error for it, error in failures.items() if it not in again}
        waiting |= again
    renewal.note_holders()
    for failure in failures.values():
        raise failure


def _first_owner(source: Source, runs: collections.Counter[int]) -> Source:
    """The module that must run before it, or else itself."""
    try:
        codes.of_module(source.on_disk or b"", source.path)
    except (SyntaxError, ValueError):
        return source  # It is going to fail, so the others would lose their state for nothing.
    chain = [source]
    while True:
        owners = registries.owners(chain[-1])
        new = [it for it in owners if not runs[id(it.variables)] and it not in chain]
        if not new:
            return chain[-1]
        chain.append(new[0])


def _next(waiting: set[Source]) -> Source:
    """One that imports none of the others, if there is one."""
    in_order = sorted(waiting, key=lambda source: source.ordinal)
    for source in in_order:
        text = source.on_disk or b""
        if not any(importers.mentions(text, other) for other in waiting if other is not source):
            return source
    return in_order[0]


def _run_again(source: Source) -> list[Source]:
    if not os.path.exists(source.path):
        if source.is_imported:
            del sys.modules[source.name]
        source.forget()
        return []
    variables, before = source.variables, dict(source.variables)
    for name in _own_names(source):
        variables.pop(name, None)
    try:
        renewed = loading.load(source.loader, variables)
    except BaseException:
        variables.clear()
        variables.update(before)
        raise
    return renewal.spread(source, renewed, before)


def _own_names(source: Source) -> set[str]:
    """What its text has set, which the new text may not. A package keeps its submodules."""
    try:
        parsed = outline.of(source.text)
    except SyntaxError:
        return set()
    names = {*parsed.bound, *parsed.declared_global}
    for one in parsed.from_imports(source.variables.get("__package__") or ""):
        if one.name == "*":
            offered = getattr(sys.modules.get(one.module), "__dict__", {})
            names.update(name for name in offered if not name.startswith("_"))
    submodules = {name for name in names if f"{source.name}.{name}" in sys.modules}
    return names - submodules - {"__path__", "__name__", "__file__"}
