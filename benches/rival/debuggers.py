"""The rival's scripts for suite/debuggers. Each program can be run again, so none needs tmux."""

from __future__ import annotations

from shlex import quote

from scripts.reading import find

from scripts import debuggers

from .tool import Shell, until

NOISE = "|&grep -v -e '^$' -e thread_db"


def batch(program: str, *commands: str) -> str:
    return f"gdb -batch {' '.join(f'-ex {quote(it)}' for it in commands)} --args {program}"


def own_frames(program: str) -> str:
    """A filter for `bt full`. It guesses that the source file is named after the program."""
    name = program.split()[0].removeprefix("./")
    return f"awk '/^#/{{own=/{name}/}}own'|cut -c-100"


def pdb(script: str, *commands: str) -> str:
    lines = "\n".join(commands)
    return f"python3 -m pdb {script} <<<{quote(lines)}"


@debuggers.crash.rival
def _(shell: Shell, program: str) -> str:
    reply = shell.run(f"{batch(program, 'r', 'bt full')}|&{own_frames(program)}")
    return find(r"tracking = (\d+)", reply)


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
        f"{gdb} &>gdb.log & " + until(f"grep -qs '{message}' gdb.log"),
        "kill -INT $!;wait",
        f"<gdb.log {own_frames(program)}",
    )
    return debuggers.amounts_in_the_stacks(reply)


@debuggers.bad_header.rival
def _(shell: Shell, program: str) -> None:
    shell.run(batch(program, "b verify", "r") + NOISE)
    shell.run(batch(program, "b verify", "r", "set var header->count = found", "c") + "|&tail -2")


@debuggers.post_mortem.rival
def _(shell: Shell, script: str) -> str:
    """Shows the arguments in the nearest four frames."""
    commands = pdb(script, "c", "a", "u", "a", "u", "a", "u", "a")
    reply = shell.run(f"{commands}|&sed '1,/^Running/d;/^Post mortem/,$d'|cut -c-100")
    return find(debuggers.REFERENCE, reply)


@debuggers.repair_batch.rival
def _(shell: Shell, script: str) -> None:
    """The end of its input makes pdb quit, so the first run pays nothing."""
    shell.run(pdb(script, "b send", "c", "args") + "|cut -c-150")
    shell.run(pdb(script, "b send", "c", debuggers.KEEP_THE_EARLIER, "c", "q") + "|tail -n+6")
