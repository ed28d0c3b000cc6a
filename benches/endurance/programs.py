"""How to make each real program print a number, take some time, and print another."""

from __future__ import annotations

from dataclasses import dataclass, replace

from harness.place import ENVS


@dataclass(frozen=True)
class Program:
    command: str
    #: An input, with `{first}`, `{last}`, `{pause}` and, if it has a `prompt`, `{fake}`.
    line: str
    #: Ways to pause for about `{seconds}`, `{ms}` or `{us}`: asleep, computing, or in a child.
    pauses: tuple[str, ...]
    no_pause: str
    #: What its output imitates now and then.
    prompt: str = ""
    #: Its share of the sends with the probe on, and off. Slow programs get less.
    weights: tuple[int, int] = (50, 50)
    #: The database server that it needs. `{server}` in its command stands for the way to it.
    server: str = ""


def python(command: str, prompt: str, prefix: str = "") -> Program:
    line = "print({first}); print('{fake}', end='', flush=True); x = {pause}; print({last})"
    pauses = (
        "__import__('time').sleep({seconds})",
        "sum(range({us} * 10))",
        "__import__('os').system('sleep {seconds}')",
        "__import__('select').select([], [], [], {seconds})",
    )
    return Program(f"{ENVS}/{command}", prefix + line, pauses, "0", prompt)


def shell(command: str, prompt: str, prefix: str = "") -> Program:
    line = "echo {first}; printf '{fake}'; {pause}; echo {last}"
    pauses = (
        "sleep {seconds}",
        "sleep {seconds} | cat",
        "i=0; while [ $i -lt {ms}00 ]; do i=$((i+1)); done",
    )
    return Program(command, prefix + line, pauses, ":", prompt)


#: These declare their prompts, so every reply from them must be sure.
DECLARING = {
    *("python3.11", "python3.13", "ipython", "pdb", "node"),
    *("bash", "dash", "zsh", "fish", "gdb", "psql"),
}

PROGRAMS = {
    "python3.11": python("3.11-bare/bin/python -q", ">>> "),
    "python3.13": python("3.13-bare/bin/python -q", ">>> "),
    "ipython": replace(
        python("3.13-full/bin/python -m IPython --no-banner", "In [1]: "), weights=(10, 10)
    ),
    "pdb": python("3.12-bare/bin/python -c 'breakpoint(); pass'", "(Pdb) ", "!"),
    "bash": shell("PS1='$ ' bash --norc", "$ "),
    "dash": shell("PS1='$ ' dash", "$ "),
    "zsh": shell("PS1='zsh> ' zsh -f", "zsh> "),
    "fish": Program(
        "fish -C 'function fish_prompt; printf fish\\>\\ ; end'",
        "echo {first}; printf '{fake}'; {pause}; echo {last}",
        ("sleep {seconds}", "sleep {seconds} | cat", "for i in (seq {ms}00); end"),
        "true",
        "fish> ",
        weights=(20, 20),
    ),
    "psql": Program(
        "psql -At {server}",
        r"select {first}; \echo -n '{fake}' \\ select {last} from {pause};",
        ("pg_sleep({seconds})", "(select count(*) from generate_series(0, {us})) counted"),
        "version()",
        "postgres=# ",
        server="postgres",
    ),
    "gdb": shell("gdb -q", "(gdb) ", "shell "),
    "ed": shell("ed -s -p 'ed> '", "ed> ", "!"),
    "node": Program(
        "node",
        "console.log({first}); process.stdout.write('{fake}'); {pause}; {last}",
        (
            "await new Promise(done => setTimeout(done, {ms}))",
            "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, {ms})",
            "for (const end = Date.now() + {ms}; Date.now() < end; ) {{}}",
        ),
        "0",
        "> ",
    ),
    "tclsh": Program(
        "tclsh",
        "puts {first}; puts -nonewline {{{fake}}}; flush stdout; {pause}; puts {last}",
        ("after {ms}", "exec sleep {seconds}", "after {ms} {{set x 1}}; vwait x"),
        "set x 0",
        "% ",
    ),
    "sqlite3": Program(
        "sqlite3",
        "select {first}; with c(i) as (select 0 {pause}) select {last} + min(i) from c;",
        ("union all select i + 1 from c where i < {us}",),
        "",
    ),
    # It has no prompt, so with the probe off each reply waits out seconds of silence.
    "bc": Program(
        "bc -q",
        "{first}; {pause}; {last}",
        ("for (i = 0; i < {us}; i++) x = i",),
        "x=0",
        weights=(50, 1),
    ),
}
