"""Runs the examples on a page of the manual through the real binary, and finds its links.

A page's examples run in order, against one server in a fresh workspace. Three kinds of fenced
block count as examples. Any other block, such as one marked `sh`, is not run.

**Calls** are in a block without a language. The reply's later lines are indented by two spaces:

    → shell_send {"input":"6 * 7"}
    ← session_id=python3 status=awaiting_input prompt=">>> "
      42

Lines indented under a call are its text argument (see TEXT_ARGUMENTS), so that code need not be
written as a JSON string. The JSON is left out if there are no other arguments:

    → kernel_exec
      total = 40
      total + 2
    ← session_id=python status=idle cell=2
      42

A refusal begins `← (error) `, and each image adds a last line `(an image)`. The unindented line
`(the host restarts)` kills the server and starts another.

**Commands** are in a `console` block. Each `$ command` runs in a bash of its own, with `replhold`
on the PATH, and continues on the next line after a backslash. The lines below it are its stdout
and stderr. A command that shows no output must succeed.

**Files** are blocks that open as "```python file=shop.py". The file is written when the run gets
there, so a second block can edit it. `file=~/.config/replhold/config.toml` gives settings. A
reader does not see that name, so the text must give it too. Files that are not worth showing go in
fixtures/manual/PAGE/, which is copied to the workspace. A `setup.sh` there is run and removed
first, with $FIXTURES set. NEEDS in test_manual.py gives a page a server or another Python.

In expected text, `…` stands for any part of one line, and a line that is only `…` for any number
of lines. Keep it for what varies, such as pids and times. Spaces around it are ignored, so that
columns can stay aligned, and so are those at the end of a line. The home folder reads as /home/you,
and the workspace as /home/you/project.

    pytest tests/test_manual.py -k kernel                  # check pages
    MANUAL_UPDATE=1 pytest tests/test_manual.py -k kernel  # write in the replies that differ
"""

import json
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from host import BINARY, FIXTURES, PATIENCE

TEXT_ARGUMENTS = {
    "kernel_exec": "code",
    "playbook": "text",
    "shell_exec": "command",
    "shell_send": "input",
}
RESTART = "(the host restarts)"
SHOWN_HOME = "/home/you"
FENCE = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.M)


@dataclass
class Exchange:
    """Something to do, and the lines of the page that show what comes of it."""

    asked: list[str]
    line: int
    shown: list[str] = field(default_factory=list)

    @property
    def shown_at(self):
        start = self.line + len(self.asked)
        return slice(start, start + len(self.shown))


class Call(Exchange):
    def perform(self, reader):
        tool, _, given = self.asked[0].removeprefix("→ ").partition(" ")
        arguments = json.loads(given or "{}")
        if text := [line[2:] for line in self.asked[1:]]:
            arguments[TEXT_ARGUMENTS[tool]] = "\n".join(text)
        reply = reader.host.call(tool, **arguments)
        first, *rest = reply.text.split("\n") + ["(an image)"] * len(reply.images)
        return [f"← {'(error) ' * reply.is_error}{first}", *(f"  {line}" for line in rest)]


class Command(Exchange):
    def perform(self, reader):
        status, output = reader.shell("\n".join(self.asked).removeprefix("$ "))
        return output.splitlines() or ([f"(exit status {status})"] if status else [])


class Restart(Exchange):
    def perform(self, reader):
        # A server confirms a reply just after writing it. Killed between the two, it would leave
        # that output to come again. Its answer to the ping is written after the confirmation.
        reader.host.request("ping", {}).result(PATIENCE)
        reader.host.kill()
        reader.host = reader.place.serve()
        return []


@dataclass
class File(Exchange):
    name: str = ""

    def perform(self, reader):
        path = reader.place.work / re.sub("^~", str(reader.place.home), self.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in self.asked))
        return []


def calls(lines, start):
    found = []
    for number, line in enumerate(lines, start):
        in_call = bool(found) and isinstance(found[-1], Call)
        if line.startswith("→ "):
            found.append(Call([line], number))
        elif line == RESTART:
            found.append(Restart([line], number))
        elif in_call and line.startswith("← ") and not found[-1].shown:
            found[-1].shown.append(line)
        elif in_call and (line.startswith("  ") or not line):
            (found[-1].shown or found[-1].asked).append(line)
        else:
            raise ValueError(f"line {number + 1} is not part of a call or its reply: {line}")
    return found


def commands(lines, start):
    found = []
    for number, line in enumerate(lines, start):
        if line.startswith("$ "):
            found.append(Command([line], number))
        elif not found:
            raise ValueError(f"line {number + 1} follows no command: {line}")
        elif found[-1].asked[-1].endswith("\\"):
            found[-1].asked.append(line)
        else:
            found[-1].shown.append(line)
    return found


def examples(text):
    found = []
    for block in FENCE.finditer(text):
        info, lines = block[1], block[2].splitlines()
        start = text.count("\n", 0, block.start(2))
        if named := re.search(r"\bfile=(\S+)", info):
            found.append(File(lines, start, name=named[1]))
        elif info == "console":
            found += commands(lines, start)
        elif not info and any(line.startswith(("→", "←")) for line in lines):
            found += calls(lines, start)
    return found


def opens_with_example(text):
    heading = re.search(r"^## ", FENCE.sub(lambda block: re.sub(".", " ", block[0]), text), re.M)
    opening = text[: heading.start()] if heading else text
    return any(isinstance(example, (Call, Command)) for example in examples(opening))


def matches(shown, real):
    def pattern(line):
        if line.strip() == "…":
            return r"(?:.*\n)*?"
        return ".*".join(map(re.escape, re.split(" *… *", line.rstrip()))) + r"\n"

    whole = "".join(f"{line.rstrip()}\n" for line in real)
    return re.fullmatch("".join(map(pattern, shown)), whole) is not None


@dataclass
class Difference:
    example: Exchange
    real: list[str]

    def __str__(self):
        example = self.example
        parts = [f"line {example.line + 1}:", *example.asked, "The page has:", *example.shown]
        return "\n".join([*parts, "The real one is:", *self.real])


class Reader:
    """Someone who follows a page, with the folders that a user has by default."""

    def __init__(self, place):
        self.place, self.host = place, None
        place.work = place.work.rename(place.home / "project")
        place.state = place.home / ".local/state/replhold"
        del place.env["REPLHOLD_HOME"]
        self.programs = place.root / "bin"
        self.programs.mkdir()
        (self.programs / "replhold").symlink_to(BINARY)
        self.put_on_path(self.programs)

    def put_on_path(self, folder):
        self.place.env["PATH"] = f"{folder}:{self.place.env['PATH']}"

    def shell(self, command, **env):
        # A pipe would stay open for as long as anything that the command left running.
        with tempfile.TemporaryFile("w+") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            where = {"cwd": self.place.work, "env": {**self.place.env, **env}}
            done = subprocess.run(["bash", "-c", command], timeout=PATIENCE, **streams, **where)
            output.seek(0)
            return done.returncode, output.read()

    def copy_in(self, folder):
        shutil.copytree(folder, self.place.work, dirs_exist_ok=True)
        if (self.place.work / "setup.sh").exists():
            status, output = self.shell("bash -eu setup.sh && rm setup.sh", FIXTURES=str(FIXTURES))
            assert status == 0, output

    def follow(self, text):
        """Runs every example, and returns those whose outcome is not the page's."""
        self.host = self.place.serve()
        differences = []
        for example in examples(text):
            lines = example.perform(self)
            real = [line.replace(str(self.place.home), SHOWN_HOME).rstrip() for line in lines]
            if not matches(example.shown, real):
                differences.append(Difference(example, real))
        return differences


def corrected(text, differences):
    lines = text.split("\n")
    for difference in reversed(differences):
        lines[difference.example.shown_at] = difference.real
    return "\n".join(lines)


def anchors(text):
    """The names that GitHub gives to the headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", FENCE.sub("", text), re.M):
        name = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        numbered = (f"{name}-{n}" if n else name for n in range(len(found) + 1))
        found.add(next(free for free in numbered if free not in found))
    return found


def broken_links(page: Path):
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", page.read_text()))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
            broken.append(link)
    return broken
