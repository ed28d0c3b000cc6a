"""The rival's scripts for suite/debuggers. Each program can be run again, so none needs tmux."""

from __future__ import annotations

import re
from shlex import quote

from scripts import debuggers
from scripts.reading import find

from .tool import Shell

NOISE = "|&grep -v -e '^$' -e thread_db"


def batch(program: str, *commands: str) -> str:
    return f"gdb -batch {' '.join(f'-ex {quote(it)}' for it in commands)} --args {program}"


def pdb(script: str, *commands: str) -> str:
    lines = "\n".join(commands)
    return f"python3 -m pdb {script} <<<{quote(lines)}"


@debuggers.crash.rival
def _(shell: Shell, program: str) -> str:
    return find(r"tracking = (\d+)", shell.run(batch(program, "r", "bt full") + NOISE))


@debuggers.one_call.rival
def _(shell: Shell, program: str, account: str, day: str) -> str:
    stop = f"b charge if account->id == {account} && day == {day}"
    reply = shell.run(batch(program, stop, "r", "p account->credit") + NOISE)
    return find(debuggers.PRINTED, reply)


@debuggers.overwritten.rival
def _(shell: Shell, program: str) -> str:
    watch = 'watch server.timeout_ms if !$_caller_is("reconfigure", 0)'
    return find(r"\bid=(\d+)", shell.run(batch(program, watch, "r", "bt") + NOISE))


@debuggers.deadlock.rival
def _(shell: Shell, program: str, message: str) -> str:
    gdb = batch(program, "r", "thread apply all -q bt full")
    reply = shell.run(
        f"{gdb} &>gdb.log & until grep -qs '{message}' gdb.log;do ((i++<200))||break;sleep .1;done",
        "kill -INT $!;wait",
        "awk '/^#/{own=/settle/}own' gdb.log",
    )
    rows = re.findall(r"amount=(\d+)\).*\s+from_lock = (\d+)\s+to_lock = (\d+)", reply)
    transfers = [(int(held), int(wanted), int(amount)) for amount, held, wanted in rows]
    return str(debuggers.amounts_in_the_cycle(transfers))


@debuggers.bad_header.rival
def _(shell: Shell, program: str) -> None:
    shell.run(batch(program, "b verify", "r") + NOISE)
    shell.run(batch(program, "b verify", "r", "set var header->count = found", "c") + "|&tail -2")


@debuggers.post_mortem.rival
def _(shell: Shell, script: str) -> str:
    shell.run(f"python3 {script}")
    reply = shell.run(pdb(script, "c", "up 2", "p movement") + "|&grep -F '(Pdb) {'")
    return find(debuggers.REFERENCE, reply)


@debuggers.repair_batch.rival
def _(shell: Shell, script: str) -> None:
    """The end of its input makes pdb quit, so the first run pays nothing."""
    shell.run(pdb(script, "b send", "c", "args") + "|cut -c-150")
    shell.run(pdb(script, "b send", "c", debuggers.KEEP_THE_EARLIER, "c", "q") + "|tail -n+6")
