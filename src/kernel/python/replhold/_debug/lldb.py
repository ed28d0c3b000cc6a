"""lldb, by its commands alone."""

from __future__ import annotations

import re
import shlex
import time

from .._reply import Reply
from . import lldb_output
from .backend import PATIENCE_SECONDS, Backend, Data, why_not_attached
from .errors import DebugError
from .inside._replhold_debug import exchange, places
from .lldb_commands import PROMPT, Commands, Output, quote

_NAME = "replhold"
_DELETE = f"breakpoint delete {_NAME}"
_LOCALS = "frame variable --show-declaration --depth 3"
# Each costs two turns at its prompt.
_THREADS_WITH_LOCALS = 6
# lldb's own words, in which `{pid}` is the program's.
_HALTED = r"Process {pid} (stopped|exited)"
# Those among the program's: of each hit's commands, and from a stop's first line on.
_OWN_WORDS = (
    r"^\(lldb\)  .*\n((\(.*\) \S+ =|error: |note: |\s|\}}|.*\n[ ~]*\^).*\n?)*"
    r"|^Process {pid} (launched|resuming).*\n?"
    r"|^Watchpoint \d+ hit:\n(.* value: .*\n?)*|Process {pid} (stopped|exited)[\s\S]*"
)
_BAD_CONDITION = r"(?is)stopped due to an error evaluating condition of .*"


class Lldb(Backend):
    name = "lldb"
    idle_prompt = PROMPT

    def _words(self) -> list[str]:
        return ["lldb", "--", *self.target.command.words] if self.target.command else ["lldb"]

    def _after_start(self) -> None:
        command, pid, core, *_ = self.target
        self._commands = Commands(self.console, self.folder)
        self._request: Data = {}
        self._printed = ""
        #: The program's, once lldb has shown that it has set it going.
        self._pid: str | None = None
        self._is_running = self._has_halted = False
        #: The breakpoint that stops a probe at its limit, and the watchpoint.
        self._stopper = self._watchpoint = ""
        #: The breakpoint at which a watched local's frame has returned.
        self._return = ""
        #: The watched value's text, and the command that gives it anywhere.
        self._watched: tuple[str | None, str] = (None, "")
        (shown,) = self._commands.run("settings show frame-format")
        self._frame_format = shown.text.partition(" = ")[2]
        if pid and (reply := self.console.send(f"attach {pid}", PATIENCE_SECONDS)).failed:
            raise why_not_attached(reply)
        if core:
            opening = f"target create --core {quote(core)} {quote(self._program())}"
            if error := self._commands.type(opening).error:
                raise DebugError(error)
        if command and command.stdin:
            self._commands.run(f"settings set target.input-path {quote(command.stdin)}")
        (panic,) = self._commands.run(f"breakpoint set -r {quote(f'(^|::){places.RUST_PANIC}$')}")
        self._panic = _number(panic)
        if "no locations" in panic.text:
            self._commands.run(f"breakpoint delete {self._panic}")

    def _program(self) -> str:
        assert self.target.command is not None
        return shlex.split(self.target.command.words[0])[0]

    # Setting it going.

    def prepare(self, request: Data) -> None:
        (status,) = self._commands.run("process status")
        self._is_running = " stopped" in status.text.partition("\n")[0]
        if self._is_running and request["restart"]:
            self._commands.type("process kill")
            self._is_running = False
        probe = request.get("probe")
        if not self._is_running and (probe or "watch" in request):
            if probe and self._set_probe(probe) is None:
                return
            self._go_to_main()
        if probe and (cause := self._set_probe(probe)):
            raise DebugError(cause)
        if "watch" in request:
            self._set_watch(request["watch"])

    def _go_to_main(self) -> None:
        """So that libraries are loaded and globals have their first values."""
        (made,) = self._commands.run("breakpoint set --one-shot true -b main")
        if "no locations" in made.text:
            raise DebugError(places.NO_SYMBOLS)
        reply = self.begin({"op": "resume"}, PATIENCE_SECONDS)
        self.console.wait(reply, self.is_done, [], time.monotonic() + PATIENCE_SECONDS)
        self._is_running = True

    def _set_probe(self, probe: Data) -> str | None:
        """Returns why it cannot be, if so. An error ends a breakpoint's commands, so each
        expression has a breakpoint of its own."""
        file, line = probe["file"], probe["line"]
        place = f"breakpoint set -N {_NAME} -f {quote(file)} -l {line}"
        exact = f"{place} -m false" + (f" -c {quote(probe['when'])}" if probe["when"] else "")
        printing = [quote(lldb_output.command_for(it)) for it in probe["expressions"]]
        *_, stopper = self._commands.run(
            *(f"{exact} -G true -C {command}" for command in printing),
            f"{exact} -i {probe['limit'] - 1}",
        )
        self._commands.take_others()
        if "no locations" not in stopper.text and not stopper.error:
            self._stopper = _number(stopper)
            return None
        tables = f"image dump line-table {quote(file)}"
        table, main, _ = self._commands.run(tables, "image lookup -v -n main", _DELETE)
        lines = map(int, re.findall(rf"{re.escape(file)}:(\d+)", table.text))
        if not table.error and f"{file}:" in table.text:
            return places.no_code(file, line, min((n for n in lines if n > line), default=None))
        return places.no_file(file) if "CompileUnit" in main.text else places.NO_SYMBOLS

    def _set_watch(self, watch: Data) -> None:
        expression = watch["expression"]
        forms = ("{}", "&({})", "sizeof({})", "+({})")
        commands = [f"expr -- {form.format(expression)}" for form in forms]
        shown, pointer, size, copy = self._commands.run(*commands)
        if error := shown.error or pointer.error:
            raise DebugError(places.not_in_scope(expression, error))
        # The writer may be anywhere, and there the expression may mean nothing. A result such as
        # `$3` keeps its type, and can be named anywhere.
        by_place = f"(*{_result_name(pointer)})"
        (made,) = self._commands.run(
            f"watchpoint set expression -s {lldb_output.value(size)} -- &{by_place}"
        )
        if made.error:
            cause = f"lldb watches 1, 2, 4 or 8 bytes, and it has {lldb_output.value(size)}"
            raise DebugError(
                places.not_in_scope(expression, cause if "enum" in made.error else made.error)
            )
        self._watchpoint = _number(made)
        if watch["when"]:
            when = places.with_replaced(watch["when"], expression, by_place)
        else:
            # Some versions also stop at a write of the same value.
            when = "" if copy.error else f"{by_place} != {_result_name(copy)}"
        self._commands.run(f"watchpoint modify -c {quote(when)} {self._watchpoint}")
        # With a condition, it may pass over changes that we never see.
        old = None if watch["when"] else lldb_output.value(shown)
        self._watched = (old, f"expr -- {by_place}")
        self._stop_at_return(f"&{by_place}")

    def _stop_at_return(self, address: str) -> None:
        """If it is in the selected frame, whose place is then another's."""
        at, own, _, callers, returns_to, _ = self._commands.run(
            f"expr -- (long){address}",
            "expr -- (long)$sp",
            "frame select -r 1",
            "expr -- (long)$sp",
            "expr -- (long)$pc",
            "frame select -r -1",
        )
        numbers = [lldb_output.value(it) for it in (at, own, callers, returns_to)]
        if all(map(str.isdigit, numbers)) and places.is_in_frame(*map(int, numbers[:3])):
            place = f"-a {numbers[3]} -t current -c {quote(f'(long)$sp >= {numbers[2]}')}"
            self._return = _number(self._commands.run(f"breakpoint set -N {_NAME} {place}")[0])

    def begin(self, request: Data, seconds: float) -> Reply:
        self._request, self._has_halted = request, request["op"] != "resume"
        self._pid = None
        self.console.take_output()
        if self._has_halted:
            return self.console.look()
        return self.console.send(
            "process continue" if self._is_running else "process launch", seconds
        )

    def is_done(self, reply: Reply) -> bool:
        """It shows its prompt while the program runs too."""
        self._pid = self._pid or lldb_output.pid_under_way(reply.output)
        # Once the program is under way, an error is its own.
        ending = _HALTED.format(pid=self._pid) if self._pid else r"(?m)^error: (?!Aborting)"
        self._has_halted = self._has_halted or bool(re.search(ending, reply.output))
        return self._has_halted and (reply.prompt == PROMPT or self._request["op"] != "resume")

    def _is_launching(self) -> bool:
        return self._pid is None and not self._has_halted

    # Reading the stop.

    def finish(self) -> Data:
        if self._has_ended():
            raise self._ended()
        self._printed = self.console.take_output()
        try:
            return self._answer()
        finally:
            self.console.take_output()

    def _answer(self) -> Data:
        if self._request["op"] == "evaluate":
            self._leave_library()
            (output,) = self._commands.run(f"expr -- {self._request['expression']}")
            return {"error": output.error} if output.error else {"text": lldb_output.value(output)}
        stop = self._stop()
        if self._request["op"] == "resume":
            stop["hits"] = self._hits()
        self._stopper = self._watchpoint = self._return = ""
        if failure := re.search(_BAD_CONDITION, self._printed):
            cause = Output("", failure[0]).error
            return {"error": f"when cannot be evaluated: {cause}. The program stopped there."}
        return stop

    def _leave_library(self) -> None:
        """After a command of the user's, or on attaching, the innermost frame is selected."""
        _, info, _ = self._commands.run(*self._in_our_format("frame info"))
        if not info.error and not lldb_output.frame(info.text)["is_yours"]:
            self._stop()

    def _in_our_format(self, command: str) -> list[str]:
        setting = "settings set frame-format "
        return [setting + lldb_output.FRAME_FORMAT, command, setting + self._frame_format]

    def _has_ended(self) -> bool:
        last = self.console.session.last
        return last is not None and last.status in ("completed", "lost")

    def printed(self) -> str:
        printed, self._printed = self._printed + super().printed(), ""
        own_words = re.compile(_OWN_WORDS.format(pid=self._pid), re.MULTILINE)
        return own_words.sub("", printed + "\n").strip("\n")

    def _hits(self) -> list[list[str]]:
        expressions = self._request.get("probe", {}).get("expressions", [])
        wanted = set(map(lldb_output.command_for, expressions))
        texts = [
            lldb_output.value(it) for it in self._commands.take_others() if it.command in wanted
        ]
        count = len(expressions)
        return [texts[at : at + count] for at in range(0, len(texts), count or 1)]

    def _stop(self) -> Data:
        status, info, _, stacks, _, writer, new, *_ = self._commands.run(
            "process status",
            "thread info",
            *self._in_our_format(f"thread backtrace -c {exchange.FRAMES} all"),
            "image lookup -v -a $pc-1" if self._watchpoint else "version",
            self._watched[1] if self._watchpoint else "version",
            *([_DELETE] if self._stopper or self._return else []),
            *([f"watchpoint delete {self._watchpoint}"] if self._watchpoint else []),
        )
        if exited := re.search(r"exited with status = (-?\d+)", status.text):
            return {"reason": "exit", "exit_code": int(exited[1])}
        selected, threads = lldb_output.threads(stacks)
        if selected is None:
            return {"error": "The program is not running. Start it with d.run()."}
        stop = lldb_output.reason(info.text)
        numbers = stop.pop("breakpoints", [])
        if self._stopper in numbers or self._panic in numbers:
            stop["reason"] = "limit" if self._stopper in numbers else "panic"
        if self._return in numbers:
            stop.update(places.OUT_OF_SCOPE)
        stop["is_fatal"] = stop["reason"] in places.FATAL
        if stop["reason"] == "watch" and self._watchpoint:
            stop.update(old=self._watched[0], new=lldb_output.value(new))
            # A watchpoint stops the program after the instruction that wrote.
            if line := re.search(r"LineEntry: .*?\): .*?:(\d+)", writer.text):
                threads[selected][0]["line"] = int(line[1])
        self._add_locals(selected, threads)
        return {**stop, "frames": threads.pop(selected), "threads": threads}

    def _add_locals(self, selected: str, threads: dict[str, list[Data]]) -> None:
        """Leaves the user's nearest frame selected."""
        has_users = [n for n in threads if any(frame["is_yours"] for frame in threads[n])]
        others = [number for number in has_users if number != selected][:_THREADS_WITH_LOCALS]
        for number in [*others, selected]:
            if others:
                self._commands.type(f"thread select {number}")
            users = [(index, it) for index, it in enumerate(threads[number]) if it["is_yours"]]
            users = users[: exchange.FRAMES_WITH_LOCALS if number == selected else 1][::-1]
            commands = [it for index, _ in users for it in (f"frame select {index}", _LOCALS)]
            for (_, frame), output in zip(users, self._commands.run(*commands)[1::2]):
                frame["locals"] = lldb_output.variables(output, frame["line"] or 0)

    def detach(self) -> None:
        self._commands.type("process detach")


def _number(created: Output) -> str:
    found = re.search(r"(?:Breakpoint|Watchpoint) (\d+)", created.text)
    return found[1] if found else ""


def _result_name(output: Output) -> str:
    found = re.search(r"\$\d+", output.text)
    return found[0] if found else ""
