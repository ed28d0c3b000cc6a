"""The standard library's prompts: pdb, `code.interact` and programs built on `cmd`."""

import sys

from . import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# How the statement that runs a block starts and ends.
_WRAPPER = ("(lambda b: b.eval(", ".__module__))")


def adapt(module: "Any") -> None:
    """Gives the module an `input` of its own. A project's module of the same name is left alone."""
    for known, reader in (
        ("Pdb", _pdb_input),
        ("Cmd", _cmd_input),
        ("InteractiveConsole", _code_input),
    ):
        if getattr(getattr(module, known, None), "__module__", "") == module.__name__:
            module.input = reader


def _cmd_input(prompt: object = "") -> str:
    asker = sys._getframe(1).f_locals.get("self")
    # Under `python -m pdb` the class is in `__main__`.
    if not any(kind.__name__ == "Pdb" for kind in type(asker).__mro__):
        return marks.ask(prompt)
    from . import pdb_stops

    step = "more" if prompt == "(com) " else "ready"
    if step == "ready" and marks.is_on_terminal():
        pdb_stops.tell_if_new(asker)
    return marks.ask(prompt, step, f"program=pdb;{marks.debuggers_failure(asker)}")


def _pdb_input(prompt: object = "") -> str:
    if str(prompt).startswith("..."):
        return marks.ask(prompt, "more", "program=pdb")
    return marks.ask(prompt)


def _code_input(prompt: object = "") -> str:
    console: Any = sys._getframe(1).f_locals.get("self")
    # A subclass may be for another language, as sqlite3's is.
    methods = [getattr(type(console), name, None) for name in ("push", "runsource")]
    if any(getattr(it, "__module__", "") not in ("code", "_pyrepl.console") for it in methods):
        return marks.ask(prompt)
    if "_replhold_has_asked" not in vars(console):
        # An error from before it started is not its own.
        console._replhold_has_asked = marks.failure()
    step = "more" if console.buffer else "ready"
    text = marks.ask(prompt, step, f"program=python;wraps=1;{marks.failure()}")
    # The asyncio REPL of some versions takes no statement of several lines.
    while text.startswith(_WRAPPER[0]) and not text.endswith(_WRAPPER[1]):
        text += "\n" + marks.ask("... ", "more", "program=python")
    return text
