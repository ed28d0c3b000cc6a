"""Words for the variables that were saved, and for those that were not."""

from __future__ import annotations

import collections

_MAX_REASONS = 20
_MAX_NAMES = 20


def count(names: list[str]) -> str:
    """Such as "2 variables (a, b)"."""
    noun = "variable" if len(names) == 1 else "variables"
    shown = names if len(names) <= _MAX_NAMES else [*names[:_MAX_NAMES], "..."]
    return f"{len(names)} {noun}" + (f" ({', '.join(shown)})" if names else "")


def section(title: str, reasons: dict[str, str]) -> list[str]:
    """A line for each reason, with all the names it applies to."""
    names = collections.defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    groups = list(names.items())
    lines = [f"  {', '.join(group)}: {reason}" for reason, group in groups[:_MAX_REASONS]]
    if rest := [name for _, group in groups[_MAX_REASONS:] for name in group]:
        lines.append(f"  and, for other reasons: {', '.join(rest)}")
    return [title, *lines] if lines else []
