"""The same roots, as a snapshot reports them and as they are now."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable
from typing import Any

from . import survey
from .survey import Report, Root, Survey


class SurveyPair:
    def __init__(self, now: dict[str, object]) -> None:
        self.now = now
        #: These two are the snapshot's.
        self.reports: dict[Root, Report] = {}
        self.shared: dict[Root, dict[int, int]] = {}
        #: These two are of the roots that still exist.
        self.values: dict[Root, object] = {}
        self.surveys: dict[Root, Survey] = {}
        #: The root that the snapshot began on last.
        self.latest: Root = None

    def take(self, worker: Any) -> dict[str, int]:
        """Returns the cells that had set the variables."""
        self._take_round(worker, self._scope_of)
        changed = [
            root for root in self.reports if isinstance(root, str) and not self.is_equal(root)
        ]
        pickle.dump(changed, worker)
        worker.flush()
        parts: dict[int, object] = {}
        for name in self.surveys.keys() & changed:
            parts.update(self.surveys[name].parts)
        self._take_round(worker, lambda address: (parts, address))
        self.shared = pickle.load(worker)
        set_in: dict[str, int] = pickle.load(worker)
        return set_in

    def is_equal(self, root: Root) -> bool:
        report = self.reports[root]
        if root not in self.surveys:
            return False
        if report.digest is None:
            return report.identity[0] in self.surveys[root].parts
        return self.surveys[root].digest == report.digest

    def _take_round(self, worker: Any, locate: Callable[[Root], tuple[Any, object]]) -> None:
        """Both processes work at once: we survey each root while the snapshot is at the next."""
        while (root := pickle.load(worker)) is not None:
            self.latest = root
            report = self.reports[root] = pickle.load(worker)
            scope, key = locate(root)
            if key in scope:
                value = self.values[root] = scope[key]
                is_one_piece = report.digest is None
                self.surveys[root] = (
                    Survey(None, {id(value): value})
                    if is_one_piece
                    else survey.of(value, report.pinned)
                )

    def _scope_of(self, root: Root) -> tuple[dict[str, object], str]:
        if isinstance(root, str):
            return self.now, root
        return getattr(sys.modules.get(root[0]), "__dict__", {}), root[1]
