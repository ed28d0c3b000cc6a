"""Hooks that make Python's prompts declare themselves. Written for Python 3.6 and later.

Every Python on a terminal imports this, so the hooks for other modules load only with those.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

own_input = input

# The module that is imported, and ours that adapts it.
_ADAPTERS = {
    "cmd": "consoles",
    "code": "consoles",
    "pdb": "consoles",
    "gdb": "gdb_prompt",
    "IPython.terminal.debugger": "ipython",
    "IPython.terminal.interactiveshell": "ipython",
}


def _adapt(module: "Any") -> None:
    __import__(f"{__name__}.{_ADAPTERS[module.__name__]}", fromlist=["adapt"]).adapt(module)


class _AdaptingFinder:
    """Finds what the path finder would, and adapts it once it has run."""

    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _ADAPTERS:
            return None
        from importlib.machinery import PathFinder, SourceFileLoader

        spec: Any = PathFinder.find_spec(name, path, target)
        if spec is not None and isinstance(spec.loader, SourceFileLoader):
            loader: Any = spec.loader

            def run_and_adapt(module: "Any") -> None:
                del loader.exec_module
                loader.exec_module(module)
                _adapt(module)

            loader.exec_module = run_and_adapt
        return spec


class _InteractiveHook:
    """Python calls this just before its REPL starts."""

    def __init__(self, own: "Any") -> None:
        self.own = own

    def __call__(self) -> None:
        from . import repl

        repl.start(self.own)


def is_sessions_terminal() -> bool:
    try:
        return os.ttyname(0) == os.environ.get("REPLHOLD_TTY")
    except OSError:
        return False


def install() -> None:
    """May be called again, after code that could have replaced a hook."""
    hook = getattr(sys, "__interactivehook__", None)
    if not isinstance(hook, _InteractiveHook):
        vars(sys)["__interactivehook__"] = _InteractiveHook(hook)
    finders: Any = sys.meta_path
    if _AdaptingFinder not in finders:
        names = [getattr(finder, "__name__", "") for finder in finders]
        finders.insert(names.index("PathFinder") if "PathFinder" in names else 0, _AdaptingFinder)
        for name in _ADAPTERS.keys() & sys.modules.keys():
            _adapt(sys.modules[name])
    if "IPython" in sys.modules:
        from . import ipython

        ipython.adopt(sys.modules["IPython"].get_ipython())
