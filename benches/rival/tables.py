"""The contests, as Markdown."""

from __future__ import annotations

from collections.abc import Sequence

from harness.report import table

from .contest import Contest, Side

COSTS = ["Calls", "Bytes returned", "Bytes sent"]
TARGET_RATIO = 0.5


def by_task(contests: Sequence[Contest]) -> str:
    heads = ["Task", "replhold", *COSTS, "Shell", *COSTS, "tmux"]
    rows = (
        [it.task, *side_cells(it.ours), *side_cells(it.rival), "yes" if it.needed_tmux else "no"]
        for it in contests
    )
    return table(heads, rows)


def side_cells(side: Side) -> list[str]:
    faults = sorted({run["verdict"] for run in side.runs if not run["passed"]})
    return [f"**{', '.join(faults)}**" if faults else "right", *cost_cells(side.cost())]


def cost_cells(cost: Sequence[float]) -> list[str]:
    calls, returned, sent = cost
    return [f"{round(calls, 1):g}", f"{returned:,.0f}", f"{sent:,.0f}"]


def total_cost(sides: Sequence[Side]) -> list[float]:
    return [sum(column) for column in zip(*(side.cost() for side in sides))]


def total_cells(sides: Sequence[Side]) -> list[str]:
    return [f"{sum(it.is_right for it in sides)} of {len(sides)}", *cost_cells(total_cost(sides))]


def totals(contests: Sequence[Contest]) -> str:
    parts: dict[str, list[Contest]] = {}
    for contest in contests:
        parts.setdefault(contest.task.partition("/")[0], []).append(contest)
    parts["Where the shell needed tmux"] = [it for it in contests if it.needed_tmux]
    parts["Where it did not"] = [it for it in contests if not it.needed_tmux]
    parts["All"] = list(contests)
    rows = (
        [name, *total_cells([it.ours for it in part]), *total_cells([it.rival for it in part])]
        for name, part in parts.items()
        if part
    )
    return table(["Tasks", "replhold: right", *COSTS, "Shell: right", *COSTS], rows)


def targets(contests: Sequence[Contest]) -> str:
    """Costs are compared only where both sides were right, since giving up early is cheap."""
    right = sum(it.ours.is_right for it in contests)
    rows = [["Right", f"{right} of {len(contests)}", "all", outcome(right == len(contests))]]
    both = [it for it in contests if it.ours.is_right and it.rival.is_right]
    ours, rival = total_cost([it.ours for it in both]), total_cost([it.rival for it in both])
    # A model's context holds what it sent as well as what came back.
    both_ways = ("Bytes both ways", sum(ours[1:]), sum(rival[1:]))
    for name, our_cost, rival_cost in [*zip(COSTS, ours, rival), both_ways]:
        ratio = f"{our_cost / rival_cost:.2f}× the shell's" if rival_cost else "the shell had none"
        is_met = our_cost <= TARGET_RATIO * rival_cost
        rows.append([name, ratio, f"at most {TARGET_RATIO}×", outcome(is_met)])
    return table(["Measure", "replhold", "Target", "Result"], rows)


def outcome(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def exchange(side: Side) -> str:
    calls = (f"→ {it.tool} {it.sent}\n← " + it.returned.replace("\n", "\n  ") for it in side.calls)
    return "\n".join(["```", *calls, "```"])
