"""Taking samples in turn, and holding the result against its target."""

from __future__ import annotations

import gc
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from statistics import median

Sampler = Callable[[], float]


@dataclass
class Row:
    measure: str
    ours: float
    against: str
    theirs: float
    #: The largest ratio of `ours` to `theirs` that meets the target. None if there is no target.
    limit: float | None
    unit: str = "ms"
    ratio: float | None = field(init=False)
    met: bool | None = field(init=False)

    def __post_init__(self) -> None:
        self.ratio = self.ours / self.theirs if self.theirs else None
        self.met = None if self.limit is None else self.ours <= self.limit * self.theirs

    def cells(self) -> list[str]:
        target = "" if self.limit is None else f"at most {self.limit:g}×"
        return [
            self.measure,
            f"{rounded(self.ours)} {self.unit}".strip(),
            f"{self.against}: {rounded(self.theirs)} {self.unit}".strip(),
            "" if self.ratio is None else f"{rounded(self.ratio)}×",
            target if self.theirs else "none at all",
            {True: "met", False: "**missed**", None: ""}[self.met],
        ]


def rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def p99(samples: list[float]) -> float:
    return sorted(samples)[math.ceil(0.99 * len(samples)) - 1]


def paced(sampler: Sampler, pause_seconds: float) -> Sampler:
    """After a pause every process is asleep and the caches are cold, as for a model's call."""

    def after_a_pause() -> float:
        time.sleep(pause_seconds)
        return sampler()

    return after_a_pause


def interleave(
    samplers: Mapping[str, Sampler], rounds: int, burst: int = 1, burst_seconds: float = 0.25
) -> dict[str, list[float]]:
    """Samples in milliseconds. Each round is led by another sampler; a first one only warms up.

    A burst ends at `burst` samples or `burst_seconds`, so slow samplers cost no more than fast.
    """
    names = list(samplers)
    samples: dict[str, list[float]] = {name: [] for name in names}
    gc.disable()
    try:
        for number in range(rounds + 1):
            lead = number % len(names)
            for name in names[lead:] + names[:lead]:
                taken: list[float] = []
                while len(taken) < burst and sum(taken) < burst_seconds:
                    taken.append(samplers[name]())
                samples[name] += [seconds * 1000 for seconds in taken if number]
    finally:
        gc.enable()
    return samples


def medians(samplers: Mapping[str, Sampler], rounds: int, burst: int = 1) -> list[float]:
    return [median(samples) for samples in interleave(samplers, rounds, burst).values()]
