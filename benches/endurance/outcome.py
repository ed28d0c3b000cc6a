"""What a part found, gathered from lanes that run side by side."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from random import Random

from harness.client import Wrong
from harness.place import Place

SHOWN = 20


@dataclass
class Outcome:
    seed: int
    part: str
    summary: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    violations: list[str] = field(default_factory=list)
    #: The first wrong replies that said `sure=false`, which are counted but allowed.
    wrong_guesses: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._lock = threading.Lock()

    def add(self, what: str, number: int = 1) -> None:
        with self._lock:
            self.counts[what] += number

    def violation(self, what: str) -> None:
        self.violations.append(f"seed {self.seed}, {self.part}: {what}")
        if len(self.violations) <= SHOWN and not Place.is_stopping:
            print(f"VIOLATION {self.violations[-1]}", file=sys.stderr, flush=True)

    def guessed_wrong(self, what: str) -> None:
        if len(self.wrong_guesses) < 10 * SHOWN:
            self.wrong_guesses.append(what)

    def run(self, lanes: Mapping[str, Callable[[Place, Random], None]]) -> None:
        """A lane's choices depend on the seed and its name alone, so it can be run again alone."""

        def run_lane(name: str) -> None:
            try:
                with Place() as place:
                    lanes[name](place, Random(f"{self.seed} {self.part} {name}"))
                    for complaint in place.complaints():
                        self.violation(f"{name}: a holder complained: {complaint}")
            except Exception as error:
                self.violation(f"{name}: {error if isinstance(error, Wrong) else repr(error)}")

        threads = [threading.Thread(target=run_lane, args=[name]) for name in lanes]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()


def shares(total: int, lanes: int) -> list[int]:
    """Splits a count as evenly as it goes, among no more lanes than it can fill."""
    return [len(range(lane, total, lanes)) for lane in range(min(lanes, total))]


def moment(random: Random, shortest: float, longest: float) -> float:
    """A time in which each order of magnitude is as likely as the next."""
    return float(shortest * (longest / shortest) ** random.random())
