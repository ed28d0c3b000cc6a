"""What was typed at `getpass`, which we must neither store nor show unasked."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TELLING = 6
entered: set[str] = set()


def adapt(getpass: Any) -> None:
    ask = getpass.getpass

    def remembering(*arguments: Any, **options: Any) -> Any:
        secret = ask(*arguments, **options)
        entered.update([secret] if secret else [])
        return secret

    remembering.__doc__ = ask.__doc__
    remembering.__module__ = "getpass"
    remembering.__name__ = remembering.__qualname__ = "getpass"
    getpass.getpass = remembering


def mask(text: str) -> str:
    """Hides each secret, also where a preview has cut it short."""
    for secret in {repr(secret)[1:-1] for secret in entered}:
        first, *rest = text.split(secret[:_TELLING])
        tails = (part[len(os.path.commonprefix([part, secret[_TELLING:]])) :] for part in rest)
        text = "<password>".join([first, *tails])
    return text
