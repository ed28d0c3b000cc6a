"""Which variables a cell can have set, told from its code, for when there are too many to compare.

Code sets a variable by naming it, or by getting hold of the namespace itself. It may also do either
through a function that an earlier cell defined.
"""

from __future__ import annotations

from types import CodeType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# Code with one of these names can set a variable that it does not name.
_WAYS_TO_THE_NAMESPACE = frozenset(
    "globals locals vars exec eval * __main__ modules __globals__ f_globals f_locals "
    "breakpoint pdb set_trace __replhold_magic__ get_ipython".split()
)
_PLAIN_DATA = (int, float, complex, bool, str, bytes, type(None))

# Any later cell may call the functions that these stand in.
_named_in_functions: set[str] = set()
# Variables that may lead to the namespace, such as `g` after `g = globals()`.
_indirect_ways: set[str] = set()


class Reach:
    def __init__(self, code: CodeType | None) -> None:
        self.named = _names(code) if code else set()
        self.is_unlimited = not (
            self.named.isdisjoint(_WAYS_TO_THE_NAMESPACE) and self.named.isdisjoint(_indirect_ways)
        )

    def candidates(self) -> set[str]:
        """The names that it can have set, unless it `is_unlimited`."""
        return self.named | _named_in_functions

    def note_set(self, name: str, value: object) -> None:
        if self.is_unlimited and name in self.named and not issubclass(type(value), _PLAIN_DATA):
            _indirect_ways.add(name)
        else:
            _indirect_ways.discard(name)


def distrust(names: Iterable[str]) -> None:
    """For functions and classes whose code has not been seen, such as those of a checkpoint."""
    _indirect_ways.update(names)


def _names(code: CodeType) -> set[str]:
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner = _names(constant)
            _named_in_functions.update(inner)
            names |= inner
        elif type(constant) is tuple and constant == ("*",):  # As in `from math import *`.
            names.add("*")
    return names
