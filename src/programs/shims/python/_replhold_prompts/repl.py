"""Python's own REPL."""

import sys

from . import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Prompt(str):
    """It is its plain text to Python code. The REPL, which has no frame, gets the marks too."""

    own: object
    step: str

    def __str__(self) -> str:
        if sys._getframe().f_back is not None or not marks.is_on_terminal():
            return str(self.own)
        if self.step == "more":
            # The REPL asks for both prompts before each statement, so one can mend the other.
            if type(vars(sys).get("ps1")) is not _Prompt:
                _wrap_prompts()
            return marks.in_prompt(str(self.own), "more", "")
        if type(vars(sys).get("ps2")) is not _Prompt:
            _wrap_prompts()
        marks.next_prompt()
        return marks.in_prompt(str(self.own), "ready", f"program=python;wraps=1;{marks.failure()}")


def _wrap_prompts() -> None:
    for name, step, default in ("ps1", "ready", ">>> "), ("ps2", "more", "... "):
        own = getattr(sys, name, default)
        if not isinstance(own, _Prompt):
            prompt = _Prompt(own if isinstance(own, str) else default)
            prompt.own, prompt.step = own, step
            setattr(sys, name, prompt)


def _enable_completion() -> None:
    try:
        import readline
        import rlcompleter  # noqa: F401
    except ImportError:
        return
    is_libedit = "libedit" in (readline.__doc__ or "")
    readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")


def start(own_hook: "Any") -> None:
    # Before 3.13 Python's hook always uses ~/.python_history. Completion is all we want of it.
    if sys.hexversion < 0x030D0000 and getattr(own_hook, "__module__", "") == "site":
        _enable_completion()
    elif own_hook is not None:
        own_hook()
    marks.replace_input()
    _wrap_prompts()
