"""Passwords that cells have read, which we must neither store nor show unasked."""

from __future__ import annotations

import builtins
import functools
import os
import re

from . import hooks, shelter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_TELLING = 6
# The prompts that the holder takes for a password's even when the answer is shown.
_ASKS_FOR_PASSWORD = (
    r"(?is)(?!.*\by(es)?\b).*(\b(pass(word| ?phrase|code|wort)|contraseña|mot de passe)\b|密码)"
    r".*[:：›?>]\s*$"
)

entered: set[str] = set()
#: A variable may hold one, perhaps in a form that we would not know.
may_be_held = False


def install() -> None:
    hooks.when_imported("getpass", _adapt_getpass)
    ask = builtins.input

    @functools.wraps(ask)
    def remembering(prompt: object = "", /, **options: Any) -> str:
        answer = ask(prompt, **options)
        if re.match(_ASKS_FOR_PASSWORD, str(prompt)):
            _remember(answer)
        return answer

    # Tells the prompt hooks that this is not a program's own, so they may go round it.
    remembering._replhold_wraps = ask  # type: ignore[attr-defined]
    shelter.replace_builtin("input", remembering)


def adopt(manifest: dict[str, Any]) -> None:
    """Takes over what the kernel that wrote a checkpoint knew."""
    global may_be_held
    entered.update(manifest.get("passwords", ()))
    may_be_held |= manifest.get("may_hold_password", False)


def _adapt_getpass(getpass: Any) -> None:
    ask = getpass.getpass

    def remembering(*arguments: Any, **options: Any) -> Any:
        secret = ask(*arguments, **options)
        _remember(secret)
        return secret

    remembering.__doc__ = ask.__doc__
    remembering.__module__ = "getpass"
    remembering.__name__ = remembering.__qualname__ = "getpass"
    getpass.getpass = remembering


def _remember(secret: str) -> None:
    global may_be_held
    if secret:
        entered.add(secret)
        may_be_held = True


def mask(text: str) -> str:
    """Hides each secret, also where a preview has cut it short."""
    for secret in {repr(secret)[1:-1] for secret in entered}:
        first, *rest = text.split(secret[:_TELLING])
        tails = (part[len(os.path.commonprefix([part, secret[_TELLING:]])) :] for part in rest)
        text = "<password>".join([first, *tails])
    return text
