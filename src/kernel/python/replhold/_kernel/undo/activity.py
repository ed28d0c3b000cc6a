"""Whether threads or tasks have worked since a snapshot, which then is not the present state."""

from __future__ import annotations

import sys
import threading
from time import process_time, thread_time

# The two clocks are not read at the same instant.
_NOISE_SECONDS = 20e-6


class Activity:
    def __init__(self) -> None:
        tasks = sys.modules.get("replhold._kernel.tasks")
        self._had_tasks = tasks is not None and tasks.are_any_pending()
        self._had_threads = threading.active_count() > 1
        self._seconds = _seconds_of_other_threads()

    def has_gone_on(self) -> bool:
        if self._had_threads and _seconds_of_other_threads() - self._seconds > _NOISE_SECONDS:
            return True
        return self._had_tasks


def _seconds_of_other_threads() -> float:
    return process_time() - thread_time()
