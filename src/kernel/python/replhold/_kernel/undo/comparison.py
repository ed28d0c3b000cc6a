"""Decides, from both surveys, what going back to a snapshot takes."""

from __future__ import annotations

import weakref

from . import refill, survey
from .survey import Pinned, Root
from .survey_pair import SurveyPair


class Comparison:
    def __init__(
        self, pair: SurveyPair, rebound: set[str], handles: dict[int, weakref.ref[object]]
    ) -> None:
        """For the variables in `rebound`, an address does not prove that it is the same object."""
        now, reports = pair.now, pair.reports
        self._now, self._reports, self._surveys = now, reports, pair.surveys
        self._is_equal = pair.is_equal
        #: What stands for an address of the snapshot's, instead of a copy.
        self.live: dict[int, object] = {}
        #: The variables that the snapshot does not have.
        self.added = [name for name in now if name not in reports]
        #: The variables that get their contents back, and those that get another object.
        self.refilled: dict[str, None] = {}
        self.replaced: dict[str, None] = {}
        #: Those of both that differ in more than what they share with others.
        self.changed: list[str] = []
        #: What cannot be pickled: the variable and place of what is still there, and what is not.
        self.kept: list[tuple[str, str]] = []
        self.gone: dict[str, str] = {}
        #: The variables that have changed, but are a module's objects and must stay those.
        self.of_modules: list[str] = []

        lost = self._find_pinned(handles)
        names = [name for name in reports if isinstance(name, str) and name not in lost]
        self.changed = [name for name in names if not pair.is_equal(name)]
        for name in self.changed:
            if name not in rebound:
                self._try_refill(name)
        self._keep_modules_objects(pair)
        untouched = self._match_equal_roots(pair)
        for name in names:
            if name not in untouched and not self._is_in_place(name):
                self.replaced[name] = None

    def _is_in_place(self, name: str) -> bool:
        address = self._reports[name].identity[0]
        return name in self._now and address in self.live and self.live[address] is self._now[name]

    def _keep_modules_objects(self, pair: SurveyPair) -> None:
        kept = set()
        for root, value in pair.values.items():
            if isinstance(root, tuple) and self._reports[root].identity[0] == id(value):
                if not pair.is_equal(root) and id(value) not in self.live:
                    self.live[id(value)] = value
                    kept.add(id(value))
        for name in list(self.changed):
            if self._reports[name].identity[0] in kept and self._is_in_place(name):
                self.changed.remove(name)
                self.of_modules.append(name)

    def _find_pinned(self, handles: dict[int, weakref.ref[object]]) -> set[Root]:
        """Returns the roots that were themselves something that is gone."""
        pinned = [(root, one) for root, report in self._reports.items() for one in report.pinned]
        for root, one in pinned:
            if self.live.get(one.address) is None:
                weak = handles.get(one.address)
                self.live[one.address] = weak() if weak else self._still_in(root, one)
        lost = set()
        for root, one in pinned:
            if not isinstance(root, str):
                continue
            if self.live[one.address] is not None:
                self.kept.append((root, one.place))
            elif one.place == root:
                lost.add(root)
                self.gone[root] = one.what + ("; its new value stays" if root in self._now else "")
            else:
                self.gone[one.place] = f"{one.what}; None is in its place"
        return lost

    def _still_in(self, root: Root, pinned: Pinned) -> object:
        """Only where it was: anywhere else, a new object may have been given its address."""
        if root not in self._surveys:
            return None
        digest, parts = self._surveys[root]
        is_unfinished = digest is None and self._reports[root].digest is not None
        if pinned.address not in parts and is_unfinished and root in self._now:
            parts = {id(it.value): it.value for it in survey.obstacles_in(self._now[root])}
        found = parts.get(pinned.address)
        return found if id(type(found)) == pinned.kind else None

    def _try_refill(self, name: str) -> None:
        address, _, form = identity = self._reports[name].identity
        if form is None or address in self.live or name not in self._now:
            return
        if refill.identity(self._now[name]) == identity:
            self.live[address] = self._now[name]
            self.refilled[name] = None

    def _match_equal_roots(self, pair: SurveyPair) -> set[Root]:
        """Returns those that can stay as they are: equal, and sharing what they shared then."""
        shared, shared_now = pair.shared, survey.shared(self._surveys)
        # The snapshot's address for each live object that is spoken for, if it has told us one.
        addresses: dict[int, int | None] = {id(part): at for at, part in self.live.items()}
        untouched = set()
        for root in sorted(filter(self._is_equal, self._reports), key=self._precedence):
            parts = list(self._surveys[root].parts.values())
            places = shared[root].keys() | shared_now[root].keys()
            if max(places, default=-1) >= len(parts):
                continue
            pairs = [(shared[root].get(index), parts[index]) for index in places]
            if all(self._agrees(address, part, addresses) for address, part in pairs):
                untouched.add(root)
                addresses.update((id(part), address) for address, part in pairs)
                self.live.update((at, part) for at, part in pairs if at is not None)
                self.live.setdefault(self._reports[root].identity[0], pair.values[root])
        return untouched

    def _agrees(self, address: int | None, part: object, addresses: dict[int, int | None]) -> bool:
        if id(part) in addresses:
            # One that only a single root had then is still itself if it has not moved.
            return addresses[id(part)] == (id(part) if address is None else address)
        return address not in self.live

    def _precedence(self, root: Root) -> tuple[bool, bool, bool]:
        """Where two disagree, a module is right, and then a variable that has not been rebound."""
        is_variable, address = isinstance(root, str), self._reports[root].identity[0]
        return isinstance(root, int), is_variable, is_variable and id(self._now[root]) != address
