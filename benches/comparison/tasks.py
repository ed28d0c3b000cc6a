"""The same tasks for every server: right or wrong, in how many calls and bytes.

An answer is right if it is anywhere in what the command returned, so noise costs only bytes. No
answer appears in its own input.
"""

from __future__ import annotations

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from harness.client import Wrong, require
from harness.place import Place
from harness.processes import eventually

from .server import PROMPT, PYTHON, NotOffered, Server

Task = Callable[[Server], None]
CRASH = "int main(void) {\n  int n = 1234 * 5;\n  return *(volatile int *)0 + n;\n}\n"
BLOCK = "def f(n):\n    n += 1\n\n    return n * 1111\nprint(f(6))"


def shows(text: str, answer: str) -> None:
    plain = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", text)
    require(
        re.search(rf"(?<![\w-]){re.escape(answer)}(?![\w-])", plain),
        f"no {answer!r} in {text[-300:]!r}",
    )


def in_python(code: str, answer: str) -> Task:
    def task(server: Server) -> None:
        server.start(PYTHON, PROMPT)
        shows(server.send(code, PROMPT), answer)

    return task


def story(server: Server) -> None:
    server.start(PYTHON, PROMPT)
    server.send("x = 40", PROMPT)
    shows(server.send("x + 2", PROMPT), "42")


def no_prompt(server: Server) -> None:
    server.start(PYTHON, PROMPT)
    server.send("print(input().upper())", None)
    shows(server.send("quiet", PROMPT), "QUIET")


def interrupt(server: Server) -> None:
    server.start(PYTHON, PROMPT)
    server.send("import time; x = 4000", PROMPT)
    server.begin("time.sleep(600)")
    server.interrupt()
    shows(server.send("x + 242", PROMPT), "4242")


def gdb(server: Server) -> None:
    compiler = ["cc", "-g", "-x", "c", "-o", "crash", "-"]
    subprocess.run(compiler, input=CRASH, text=True, cwd=server.place.work, check=True)
    server.start(f"gdb -q {server.place.work}/crash", "(gdb) ")
    shows(server.send("run", "(gdb) "), "SIGSEGV")
    shows(server.send("print n", "(gdb) "), "6170")


def sqlite(server: Server) -> None:
    server.start("sqlite3", "sqlite> ")
    server.send("create table t(n); insert into t values (4000), (242);", "sqlite> ")
    shows(server.send("select sum(n) from t;", "sqlite> "), "4242")


def vim(server: Server) -> None:
    note = server.place.work / "note"
    note.write_text("first\n")
    server.start(f"vim -u NONE -n {note}", None)
    shows(server.press("gUU"), "FIRST")
    server.press("osecond\x1b:wq\r")
    require(eventually(lambda: note.read_text() == "FIRST\nsecond\n", 2), note.read_text())


def password(server: Server) -> None:
    server.start(PYTHON, PROMPT)
    server.send(
        "import getpass; print(len(getpass.getpass('Pass' + 'word: ')) * 1111)", "Password: "
    )
    shown = server.send("hunter2", PROMPT)
    shows(shown, "7777")
    require("hunter2" not in shown, "the password was shown")


def killed_server(server: Server) -> None:
    if not server.finds_old_sessions:
        raise NotOffered
    server.start_durable()
    server.send("x = 4000", PROMPT)
    server.kill_and_reconnect()
    shows(server.send("x + 242", PROMPT), "4242")


TASKS: dict[str, Task] = {
    "40 + 2": story,
    "A slow command": in_python("import time; time.sleep(1.5); print(4000 + 242)", "4242"),
    "A fake prompt": in_python(
        "import time; print('>' * 3, end=' ', flush=True); time.sleep(1); print(4000 + 242)", "4242"
    ),
    "Input without a prompt": no_prompt,
    "A pasted block": in_python(BLOCK, "7777"),
    "A long line": in_python(f"len('{'x' * 6000}') + 1", "6001"),
    "A flood": in_python("print(*range(50_000), sep='\\n'); print('done'.upper())", "DONE"),
    "A progress bar": in_python(
        "import time; _ = [(print(f'\\r[{\"#\" * (i // 5):20}] {i}%', end='', flush=True), "
        "time.sleep(0.005)) for i in range(101)]; print()",
        "100%",
    ),
    "Ctrl-C": interrupt,
    "gdb": gdb,
    "sqlite3": sqlite,
    "vim": vim,
    "A password": password,
    "A killed server": killed_server,
}


@dataclass
class Score:
    verdict: str
    calls: int
    bytes: int
    seconds: float
    why: str


def score(kind: type[Server], task: Task) -> Score:
    with Place() as place:
        server, verdict, why = kind(place), "right", ""
        try:
            task(server)
        except NotOffered:
            verdict = "not offered"
        except Wrong as wrong:
            verdict, why = "wrong", str(wrong)
        return Score(verdict, server.calls, server.bytes, round(server.seconds, 3), why)
