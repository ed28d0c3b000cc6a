"""Reads lldb's accounts of values, frames and stops."""

from __future__ import annotations

import os
import re

from .backend import Data
from .inside._replhold_debug import exchange
from .inside._replhold_debug.frames import whose
from .lldb_commands import Output

FRAME_FORMAT = (
    '"frame\\t{${function.name}}\\t{${line.file.fullpath}}\\t{${line.number}}'
    '\\t{${module.file.fullpath}}\\n"'
)
# Reading a variable's path needs no compiler, and is many times quicker.
_PATH = re.compile(r"[*&]?[A-Za-z_]\w*((\.|->)\w+|\[\d+\])*")
_VARIABLE = re.compile(r"(?:\S*?:(\d+)(?::\d+)?: )?\(.*?\) (\S+) = ?(.*)", re.DOTALL)
# macOS reports these in place of signals.
_EXCEPTIONS = {
    "EXC_BAD_ACCESS": "SIGSEGV",
    "EXC_ARITHMETIC": "SIGFPE",
    "EXC_BAD_INSTRUCTION": "SIGILL",
}


def command_for(expression: str) -> str:
    return (
        f"frame variable -- {expression}"
        if _PATH.fullmatch(expression)
        else f"expr -- {expression}"
    )


def value(output: Output) -> str:
    if output.error:
        return f"<error: {output.error}>"
    match = _VARIABLE.match(output.text)
    return exchange.cut(_on_one_line(match[3] if match else output.text), exchange.VALUE_CHARS)


def _on_one_line(text: str) -> str:
    # A string's own members add nothing to its text.
    if string := re.match(r'("(?:[^"\\]|\\.)*"):? \{\n', text):
        return string[1]
    joined = re.sub(r"\n\s*", ", ", text.strip())
    return joined.replace("{, ", "{").replace(", }", "}") if "\n" in text else joined


def variables(output: Output, line: int) -> dict[str, str]:
    """Those that are declared further down hold only garbage yet."""
    found = {}
    for text in re.split(r"\n(?=[^\s}])", output.text)[: exchange.LOCALS]:
        if (match := _VARIABLE.match(text)) and int(match[1] or 0) <= line:
            found[match[2]] = exchange.cut(_on_one_line(match[3]), exchange.LOCAL_CHARS)
    return found


def threads(output: Output) -> tuple[str | None, dict[str, list[Data]]]:
    """The selected thread's number, and each thread's frames."""
    selected = None
    found: dict[str, list[Data]] = {}
    frames: list[Data] = []
    for line in output.text.splitlines():
        if thread := re.match(r"([* ]) thread #(\d+)", line):
            frames = found[thread[2]] = []
            selected = thread[2] if thread[1] == "*" else selected
        elif line.lstrip("* ").startswith("frame\t"):
            frames.append(frame(line))
    return selected, found


def frame(text: str) -> Data:
    """From a line in `FRAME_FORMAT`."""
    _, function, file, line, binary = text.split("\t")
    # Without its parameters' types, or the hash that Rust adds.
    name = re.sub(r"::h[0-9a-f]{16}$|\((?!anonymous)[^()]*\)( const)?$", "", function)
    name = name.removeprefix("::").replace("_$u7b$$u7b$closure$u7d$$u7d$", "{closure}")
    path = os.path.normpath(file) if file else None
    place = {"file": path, "line": int(line) if line.isdigit() else None}
    return {"function": name, **place, "is_yours": whose.is_users_native(path, binary)}


def reason(status: str) -> Data:
    """From `thread info`."""
    text = status.partition("stop reason = ")[2].strip()
    address = re.search(r"address[:=] ?(0x[0-9a-f]+)", text)
    message = f"address {address[1]}" if address else ""
    if named := re.match(r"signal (SIG\w+)|(EXC_\w+)", text):
        return {"reason": named[1] or _EXCEPTIONS.get(named[2], named[2]), "message": message}
    if text.startswith("hit program assert"):
        return {"reason": "SIGABRT"}
    if text.startswith("watchpoint"):
        return {"reason": "watch"}
    if "breakpoint" in text:
        return {"reason": "breakpoint", "breakpoints": re.findall(r"(\d+)\.\d+", text)}
    return {"reason": "stopped"}


def pid_under_way(output: str) -> str | None:
    """The process that lldb has set going. A stop shows that too: when one comes at once, the
    line that announces the run may be missing from the session's output."""
    found = re.search(r"(?m)Process (\d+) (launched: '|resuming$|stopped\n[* ] thread #)", output)
    return found[1] if found else None
