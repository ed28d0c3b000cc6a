"""gdb and Python, in which a command of ours reads a request from a file and writes its answer.

Files keep the data apart from what the program prints, and leave the terminal to the program.
"""

from __future__ import annotations

import json
import mmap
import os
import re
import shlex
import subprocess

from .._reply import Reply
from .backend import INSIDE, PATIENCE_SECONDS, Backend, Data, why_not_attached
from .errors import DebugError
from .inside._replhold_debug import exchange

_THREAD = r"(Thread 0x[0-9a-f]+ \(LWP \d+\)|Thread 0x[0-9a-f]+ of process \d+|process \d+|LWP \d+)"
# What gdb prints at a stop, however it is set.
_GDB_NEWS = re.compile(
    rf"^(\[Switching to {_THREAD}\]|\[Inferior \d+ \(process \d+\) exited .*\]"
    r"|(Program|Thread [\d.]+ \".*\") (received|terminated with) signal SIG\w+, .*\.)$\n?",
    re.MULTILINE,
)


class _Scripted(Backend):
    _is_resuming = False

    def begin(self, request: Data, seconds: float) -> Reply:
        self._is_resuming = request["op"] == "resume"
        exchange.forget_run(self.folder)
        with open(exchange.request_path(self.folder), "w") as file:
            json.dump(request, file)
        return self.console.send(f"{exchange.COMMAND} {_title(request)}", seconds)

    def is_done(self, reply: Reply) -> bool:
        return reply.status == "awaiting_input" and self._has_answered()

    def _has_answered(self) -> bool:
        return os.path.exists(exchange.answer_path(self.folder))

    def _is_launching(self) -> bool:
        return self._is_resuming and not exchange.is_halt_offered(self.folder)

    def _ask_to_halt(self) -> Reply:
        if self._has_answered() or exchange.halt(self.folder):
            return self.console.look()
        return super()._ask_to_halt()

    def finish(self) -> Data:
        try:
            with open(exchange.answer_path(self.folder)) as file:
                answer: Data = json.load(file)
        except FileNotFoundError:
            return self._without_answer()
        return answer

    def _without_answer(self) -> Data:
        raise self._ended()


def _title(request: Data) -> str:
    """Only for a person who watches."""
    if "probe" in request:
        return f"probe line {request['probe']['line']}"
    return "watch" if "watch" in request else str(request["op"])


class Gdb(_Scripted):
    name = "gdb"

    def _words(self) -> list[str]:
        command = self.target.command
        words = ["gdb", "-q", "-iex", "set debuginfod enabled off"]
        if command is not None:
            words += _rust_printers(shlex.split(command.words[0])[0])
        words += ["-x", os.path.join(INSIDE, "in_gdb.py"), "-ex", f"{exchange.OPEN} {self.folder}"]
        return [*map(shlex.quote, words), *(["--args", *command.words] if command else [])]

    def _after_start(self) -> None:
        command, pid, core, *_ = self.target
        request = {"op": "open", "core": core, "stdin": command and command.stdin}
        if not self.is_done(self.begin(request, PATIENCE_SECONDS)):
            raise DebugError(
                "This gdb has no working Python, which replhold.debug needs. Install the full gdb "
                'package, or pass debugger="lldb".'
            )
        self.console.take_output()
        if error := self.finish().get("error"):
            raise DebugError(error)
        if pid:
            reply = self.console.send(f"attach {pid}", PATIENCE_SECONDS)
            self.begin({"op": "where"}, PATIENCE_SECONDS)
            if "error" in self.finish():
                raise why_not_attached(reply)
            self.console.take_output()

    def printed(self) -> str:
        return _GDB_NEWS.sub("", super().printed()).strip("\n")


def _rust_printers(program: str) -> list[str]:
    """The options with which `rust-gdb` makes a String or a Vec readable."""
    with open(program, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        if content.find(b"gdb_load_rust_pretty_printers.py") < 0:
            return []
    try:
        root = subprocess.check_output(["rustc", "--print=sysroot"], stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return []
    folder = os.path.join(os.fsdecode(root).strip(), "lib/rustlib/etc")
    importable = f"python import sys; sys.path.append({folder!r})"
    return ["-d", folder, "-iex", f"add-auto-load-safe-path {folder}", "-iex", importable]


class Python(_Scripted):
    """The program's exit is the session's, and each run has a session of its own under one id."""

    name = "Python"

    def _words(self) -> list[str]:
        assert self.target.command is not None
        _, stdin, interpreter, words = self.target.command
        own = [os.path.join(INSIDE, "in_python.py"), self.folder, stdin or ""]
        return [*interpreter, *map(shlex.quote, own), *words]

    def _after_start(self) -> None:
        pass

    def _has_ended(self) -> bool:
        return self.console.session.read(from_line=1, max_lines=1).status in ("completed", "lost")

    def prepare(self, request: Data) -> None:
        if request["restart"] or self._has_ended():
            self.console.session.close()
            self._start(self.console.session.id)

    def begin(self, request: Data, seconds: float) -> Reply:
        if request["op"] != "resume" and self._has_ended():
            raise DebugError("The program has ended. d.run(until=…) runs it again.")
        return super().begin(request, seconds)

    def abandon(self) -> None:
        """pdb cannot prompt while the program is inside `input()`."""
        if self.console.look().status == "awaiting_input" and not self.is_done(self.console.look()):
            return self.console.session.close()
        super().abandon()

    def _without_answer(self) -> Data:
        last = self.console.session.last
        assert last is not None
        if last.signal:
            message = 'Python itself crashed. debugger="gdb" shows where.'
            return {"reason": last.signal, "message": message, "is_fatal": True}
        return {"reason": "exit", "exit_code": last.exit_code}

    def finish(self) -> Data:
        is_unseen = os.path.exists(exchange.unseen_path(self.folder))
        return {**super().finish(), "hits": exchange.read_hits(self.folder), "is_unseen": is_unseen}
