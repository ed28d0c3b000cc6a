"""The real IPython, on our namespace. Importing this module starts it.

IPython translates cells and supplies the magics. The kernel still runs the code, so values,
tracebacks and `await` behave the same in every cell.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from . import commands, display, namespace, running, terminal
from .magics import own

_InteractiveShell: Any = import_module("IPython.core.interactiveshell").InteractiveShell
_DisplayPublisher: Any = import_module("IPython.core.displaypub").DisplayPublisher
_DisplayHook: Any = import_module("IPython.core.displayhook").DisplayHook


class _Publisher(_DisplayPublisher):  # type: ignore[misc]
    def publish(self, data: dict[str, Any], *_: object, **_options: object) -> None:
        display.show_bundle(data)

    def clear_output(self, wait: bool = False) -> None:
        """What has been shown stays in the transcript."""


class _ResultHook(_DisplayHook):  # type: ignore[misc]
    """Shows the value of a cell that a magic runs itself."""

    def __call__(self, result: object = None) -> None:
        if result is not None:
            display.display(result)


class _Shell(_InteractiveShell):  # type: ignore[misc]
    def init_virtualenv(self) -> None:
        """The holder has chosen the interpreter; IPython would mix in another's packages."""

    def init_user_ns(self) -> None:
        """Keeps IPython's own names out of the variables, at start and after `%reset`."""
        super().init_user_ns()
        # These would hide our `_` and the real builtins.
        for name in ("_", "__", "___", "open", "exit", "quit"):
            namespace.values.pop(name, None)
        present = self.user_ns_hidden.keys() & namespace.values.keys()
        namespace.furniture.update({name: self.user_ns_hidden[name] for name in present})

    def init_prompts(self) -> None:
        """Setting `sys.ps1` would tell libraries that a person is typing."""

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no window system to serve."""

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        return None, "inline"

    def system(self, command: str) -> None:
        commands.system(self.var_expand(command, depth=1))

    def showtraceback(self, exc_tuple: Any = None, *_: object, **_options: object) -> None:
        error = (exc_tuple or sys.exc_info())[1] or getattr(sys, "last_value", None)
        if error is not None:
            running.report(error)

    def showsyntaxerror(self, *_: object, **_options: object) -> None:
        self.showtraceback()

    def ask_exit(self) -> None:
        raise SystemExit


def _page(_shell: object, data: Any, start: int = 0, screen_lines: int = 0) -> None:
    text = data["text/plain"] if isinstance(data, dict) else data
    terminal.write(text.rstrip("\n") + "\n")


def _but_autoreload(load: Callable[[str], object]) -> Callable[[str], object]:
    return lambda line: None if own.is_autoreload(line) else load(line)


def _start() -> Any:
    config = import_module("traitlets.config").Config()
    config.HistoryManager.enabled = False
    # The name lost its capitals in IPython 9.
    modern = import_module("IPython").version_info[0] >= 9
    config.InteractiveShell.colors = "nocolor" if modern else "NoColor"
    before = dict(namespace.values)  # It writes over variables with names such as `In`.
    started = _Shell.instance(
        config=config,
        user_module=namespace.module,
        display_pub_class=_Publisher,
        displayhook_class=_ResultHook,
    )
    started.set_hook("show_in_pager", _page)
    started.register_magic_function(commands.pip, "line", "pip")
    for name, magic in own.MAGICS.items():
        started.register_magic_function(magic, "line", name.removeprefix("%"))
    for name in "load_ext", "reload_ext":
        started.register_magic_function(_but_autoreload(started.find_magic(name)), "line", name)
    started.init_user_ns()
    namespace.values.update(before)
    vars(builtins).update(display=display.display, get_ipython=started.get_ipython)
    return started


shell = _start()
