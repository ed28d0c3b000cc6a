"""IPython and ipdb, which draw their prompts with prompt_toolkit."""

import functools
import sys

from . import is_sessions_terminal, marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Declarer:
    """Follows the application that reads one shell's or debugger's input."""

    def __init__(self, owner: "Any", program: str) -> None:
        self.owner = owner
        self.program = program
        self.step = "ready"
        self.facts = ""
        self.lines = 0
        self.last_result = None

    def on_reset(self, application: "Any") -> None:
        if self.program == "pdb":
            from . import pdb_stops

            pdb_stops.tell_if_new(self.owner)
        marks.next_prompt()
        self.step, self.lines, self.facts = "ready", 0, self.failure()
        self.send(application, "start")

    def before_render(self, application: "Any") -> None:
        text = application.current_buffer.text
        earlier, self.lines = self.lines, text.count("\n")
        if self.lines > earlier and text.rstrip(" ").endswith("\n"):
            marks.next_prompt()
            self.step, self.facts = "more", ""
            self.send(application, "drawing")

    def after_render(self, application: "Any") -> None:
        if application.is_done:
            self.send(application, "left")
        # It draws again once it knows where it is, and may then end lines to make room below.
        elif not application.renderer.waiting_for_cpr:
            self.send(application, self.step, self.facts)

    def failure(self) -> str:
        if self.program != "ipython":
            return marks.debuggers_failure(self.owner)
        earlier, self.last_result = self.last_result, self.owner.last_execution_result
        result: Any = self.last_result
        error = result is not earlier and (result.error_before_exec or result.error_in_exec)
        return f"failed={isinstance(error, Exception):d}"

    def send(self, application: "Any", step: str, facts: str = "") -> None:
        application.output.write_raw(marks.mark(step, f"program={self.program};{facts}"))
        application.output.flush()


def _follow(owner: "Any", program: str) -> None:
    application = getattr(getattr(owner, "pt_app", None), "app", None)
    is_followed = hasattr(application, "_replhold_declarer")
    if application is not None and not is_followed and is_sessions_terminal():
        declarer = application._replhold_declarer = _Declarer(owner, program)
        if program == "ipython":
            marks.replace_input()
        application.on_reset += declarer.on_reset
        application.before_render += declarer.before_render
        application.after_render += declarer.after_render


def _follow_after(kind: "Any", method: str, program: str) -> None:
    own = getattr(kind, method, None)
    if own is None:
        return

    @functools.wraps(own)
    def following(self: object, *arguments: object, **options: object) -> object:
        result = own(self, *arguments, **options)
        _follow(self, program)
        return result

    setattr(kind, method, following)


def adapt(module: "Any") -> None:
    if module.__name__.endswith("debugger"):
        _follow_after(module.TerminalPdb, "pt_init", "pdb")
    else:
        _follow_after(module.TerminalInteractiveShell, "init_prompt_toolkit_cli", "ipython")


def adopt(shell: "Any") -> None:
    """For a shell that is running our start-up file. It is kept from the user's history too."""
    _follow(shell, "ipython")
    history = getattr(shell, "history_manager", None)
    if history is not None:
        history.db_cache_size = sys.maxsize
        history.writeout_cache = lambda *_, **__: None
