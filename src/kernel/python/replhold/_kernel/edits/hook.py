"""Has `loading` run the user's modules, whoever imports them."""

from __future__ import annotations

import functools
from importlib.machinery import ExtensionFileLoader, SourceFileLoader

from .. import places, shelter
from . import loading, unpatchable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def install() -> None:
    for loader in SourceFileLoader, ExtensionFileLoader:
        loader.exec_module = _Hook(loader.exec_module)  # type: ignore[method-assign,assignment]


class _Hook:
    """A descriptor, so that importing a library puts no frame of ours on the stack."""

    def __init__(self, plain: Callable[..., None]) -> None:
        self._plain = plain

    def __get__(self, loader: Any, owner: type) -> Any:
        if isinstance(getattr(loader, "path", None), str):
            if isinstance(loader, SourceFileLoader) and places.is_users(loader.path):
                return functools.partial(_execute, loader)
            unpatchable.add(loader.name, loader.path)
        return self._plain.__get__(loader, owner)


@loading.as_import_machinery
def _execute(loader: SourceFileLoader, module: Any) -> None:
    variables = vars(module)
    earlier = loading.source_of(variables)
    if earlier is None:
        loading.load(loader, variables)
        return
    # This is `importlib.reload`.
    before = dict(variables)
    try:
        source = loading.load(loader, variables)
    except BaseException:
        earlier.mark_outdated("reloading it failed half way")
        raise
    if earlier.was_patched or earlier.why_stale or earlier.text != source.text:
        with shelter.standard_library():
            from . import renewal
        renewal.spread(earlier, source, before)
        renewal.note_holders()
