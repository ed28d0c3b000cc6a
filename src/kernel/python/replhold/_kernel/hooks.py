"""Adapts a library when a cell first imports it, so that unused ones cost nothing."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_waiting: dict[str, Callable[[Any], None]] = {}


def when_imported(name: str, adapt: Callable[[Any], None]) -> None:
    """Calls `adapt(module)` once, now if the module is already loaded."""
    if name in sys.modules:
        adapt(sys.modules[name])
        return
    _waiting[name] = adapt
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)


class _Watcher:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _AdaptingLoader(spec)  # type: ignore[assignment]
                return spec
        return None


class _AdaptingLoader:
    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        adapt = _waiting.pop(self._spec.name, None)
        if adapt is not None:
            try:
                adapt(module)
            except (AttributeError, KeyError):
                pass  # A namesake, or a version we do not know: the import itself must succeed.


_watcher = _Watcher()
