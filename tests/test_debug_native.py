"""`replhold.debug` on a compiled program, under gdb and under lldb."""

import os
import signal
import subprocess

import pytest
from host import is_alive, process_state, until

SOURCE = r"""#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct point { int x; int y; };
volatile long turns;
int twice(int n) {
    struct point p = {n, -n};
    int result = n * 2;

    result += p.x + p.y;
    return result;
}
int main(int count, char **words) {
    int total = 0;
    if (count > 1 && !strcmp(words[1], "spin"))
        for (;;) { turns++; usleep(1000); }
    if (count > 1 && !strcmp(words[1], "read")) {
        printf("terminal=%d number? ", isatty(0));
        fflush(stdout);
        scanf("%d", &total);
        printf("got %d for %s\n", total, words[count - 1]);
        return total;
    }
    for (int i = 0; i < 50; i++)
        total += twice(i);
    return *(volatile int *)(long)(total - 2450);
}
"""


def build(place, source=SOURCE, flags=("-g",)):
    (place.work / "program.c").write_text(source)
    subprocess.run(["cc", *flags, "-w", "program.c", "-o", "program"], cwd=place.work, check=True)


@pytest.fixture(params=["gdb", "lldb"])
def run(request, host, place):
    """Runs a cell, in which `debug` uses this debugger."""
    build(place)
    host.cell(
        "import functools, replhold\n"
        f"debug = functools.partial(replhold.debug, debugger={request.param!r})"
    ).expect()

    def run(code, body=None, **more):
        return host.cell(code, timeout_ms=80_000).expect(body, **more)

    run.debugger = request.param
    return run


def test_trace_then_run_then_ask(run):
    run(
        "d = debug('./program')\nhits = d.trace('program.c:12', ['n', 'p.y + 1', 'nope'], limit=30)"
    )
    run(
        "len(hits), hits[21]['n'], hits[21]['p.y + 1'], hits.stop.reason",
        "(30, '21', '-20', 'limit')",
    )
    run("hits[0]['nope']", has="<error: ")
    run("d.evaluate('result + 1'), d.where().locals['n']", "('59', '29')")
    run(
        "[hit['n'] for hit in d.trace('program.c:12', 'n', when='n % 8 == 0', limit=2)]",
        "['32', '40']",
    )
    run(
        "stop = d.run()\nstop.reason, stop.file, stop.line, stop.function, stop.locals['total']",
        "('SIGSEGV', 'program.c', 28, 'main', '2450')",
    )
    run("d.session.send('p total + 1').output", has="2451")

    # After a crash a trace starts again, and `run` does not go past the crash that ends it.
    run("hits = d.trace('program.c:12', 'n')\nlen(hits), d.run().reason", "(50, 'SIGSEGV')")
    run(
        "d.restart()\nd.session.send('b twice')\nstop = d.run()\nstop.reason, stop.locals['n']",
        "('breakpoint', '0')",
    )


def test_watch_follows_a_local(run):
    run("d = debug('./program')\nd.run('program.c:27', when='i == 3').locals['total']", "'6'")
    run(
        "stop = d.watch('total')\nstop.reason, stop.line, stop.old, stop.new",
        "('watch', 27, '6', '12')",
    )
    run("d.watch('total', when='total > 100').new", "'110'")
    run("d.run().reason", "'SIGSEGV'")


def test_program_has_a_terminal_or_a_file(run, place):
    run("d = debug('./program read \"a b\"')\nd.run()", has="input: 'terminal=1 number? '")
    run("stop = d.run(input='7')\nstop.exit_code, stop.output", "(7, 'got 7 for a b')")
    run("d.run(input='8').exit_code", "8")
    (place.work / "in put").write_text("9\n")
    run(
        "debug('./program read $HOME <\"in put\"').run().output",
        f"'terminal=0 number? got 9 for {place.home}'",
    )


def test_timeout_and_interrupt_leave_it_stopped(run, host):
    run(
        "d = debug('./program spin')\nd.run('program.c:17')\n"
        "stop = d.run(timeout=0.5)\nstop.reason, stop.function",
        "('timeout', 'main')",
    )
    code = "d.trace('program.c:12', 'n')"
    host.cell(code, timeout_ms=2000).expect(status="running")
    host.control("interrupt", "python").expect(error="KeyboardInterrupt")
    run("int(d.evaluate('turns')) > 0, d.watch('turns').reason", "(True, 'watch')")


def test_what_is_missing_is_named(run, host, place):
    run("d = debug('./program')")
    for code, words in {
        "d.trace('program.c:11', 'n')": "The next that has is 12",
        "d.trace('program.c:400', 'n')": "has no code",
        "d.trace('other.c:3', 'n')": "No source file other.c",
        "d.trace('twice', 'n')": "FILE:LINE",
        "d.watch('result')": "d.run(until=",
        "d.evaluate('1\\nshell touch out')": "one line",
        "debug('./nope')": "Build it first",
        "debug('program.c')": "Compile it with -g",
        "debug('./program | cat')": "without '|'",
    }.items():
        run(code, has=words, error="DebugError")
    run("len(d.trace('program.c:12', 'n'))", "50")
    build(place, flags=())
    run(
        "d = debug('./program')\nd.trace('program.c:12', 'n')",
        has="no debug symbols",
        error="DebugError",
    )
    run("d.run()", has="SIGSEGV in main: address 0x0\nNo frame is in code with debug symbols")
    code = "import os\nos.environ['PATH'] = '/nowhere'\ndebug('./program')"
    run(code, has=f"apt install {run.debugger}", error="DebugError")


def test_rebuilt_program_is_read_again(run, place):
    run("d = debug('./program')\nd.run().reason", "'SIGSEGV'")
    build(place, "\n" * 40 + SOURCE.replace("n * 2", "n * 3"))
    run("d.trace('program.c:52', 'result', limit=3)[2]", "{'result': '6'}")


@pytest.mark.parametrize("seconds", [0, 0.05])
def test_timeout_during_the_launch_leaves_it_able_to_go_on(run, seconds):
    reply = run(f"d = debug('./program spin')\nd.run(timeout={seconds})", has="timeout in ")
    assert "in main at" in reply.body or "still loading" in reply.body
    run("d.run('program.c:18').reason", "'breakpoint'")


@pytest.mark.linux
def test_attached_process_goes_on_after_close(run, place):
    with subprocess.Popen(["./program", "spin"], cwd=place.work) as process:
        try:
            run(f"d = debug(pid={process.pid})\nd.where().function", "'main'")
            run(f"debug(pid={process.pid})", has="already traces that process", error="DebugError")
            run("d.run(timeout=0.2).reason, d.watch('turns').reason", "('timeout', 'watch')")
            run("d.close()")
            until(lambda: process_state(process.pid) == "S", "it goes on")
            assert is_alive(process.pid)
        finally:
            os.kill(process.pid, signal.SIGKILL)
            # It cannot be waited for while a debugger holds it.
            place.cli("close", "--all")


@pytest.mark.linux
def test_core_file_is_read(run, place):
    make = ["gdb", "-batch", "-nx", "-ex", "run", "-ex", "gcore crash.core", "./program"]
    subprocess.run(make, cwd=place.work, check=True, capture_output=True)
    run("d = debug('./program', core='crash.core')\nstop = d.run()")
    run("stop.reason, stop.line, d.evaluate('total / 2')", "('SIGSEGV', 28, '1225')")
    run("d.trace('program.c:12', 'n')", has="cannot run", error="DebugError")


@pytest.mark.parametrize("run", ["gdb"], indirect=True)
def test_debugger_outlives_its_kernel(run, host):
    run("d = debug('./program')\nstop = d.run('program.c:12', when='n == 5')")
    host.state("checkpoint", name="saved").expect()
    host.state("restart")
    host.state("restore", name="saved").expect()
    run("stop.locals['n'], d.run('program.c:12').locals['n']", "('5', '6')")
    run("d.close()")
    assert "gdb" not in host.call("session_list").body


UNRULY = r"""#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int count, char **words) {
    char buffer[100000] = "start";
    int number = 0;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, 0);
    if (words[1][0] == 'r')
        scanf("%d", &number);
    puts("[Thread 3 is done]\nerror: none\nProcess 42 exited\n[New day]");
    while (words[1][0] == 'w')
        pause();
    abort();
}
"""


def test_a_program_that_blocks_ctrl_c_is_stopped(run, place):
    build(place, UNRULY)
    run("d = debug('./program wait')\nd.run('program.c:15').locals['buffer']", has='"start')
    run("[d.run(timeout=0.3).reason for _ in range(3)]", "['timeout', 'timeout', 'timeout']")


def test_its_output_and_input_are_its_own(run, place):
    build(place, UNRULY)
    run(
        "stop = debug('./program read').run(input='5')\nstop.reason, stop.locals['number']",
        "('SIGABRT', '5')",
    )
    run(
        "stop.output.splitlines()[-4:]",
        "['[Thread 3 is done]', 'error: none', 'Process 42 exited', '[New day]']",
    )


def test_a_run_by_hand_is_taken_up(run, place):
    build(place, UNRULY)
    run("d = debug('./program crash')\nd.session.send('run').at", "'program.c:17'")
    run("d.evaluate('count'), d.where().reason", "('2', 'SIGABRT')")
    run("len(d.trace('program.c:14', 'count'))", "1")
    run("d.run('program.c:14')\nd.session.send('next').at", "'program.c:15'")


def test_a_watch_on_a_local_ends_with_its_function(run):
    run("d = debug('./program')\nd.run('program.c:12', when='n == 3')\nstop = d.watch('p.y')")
    run(
        "stop.reason, stop.function, stop.message",
        "('stopped', 'main', 'the watched local has gone out of scope')",
    )
    run("d.run().reason", "'SIGSEGV'")


def test_a_mistaken_expression_changes_nothing(run):
    run("d = debug('./program')")
    run("d.trace('program.c:12', 'n', when='n = 2')", has="use ==", error="DebugError")
    run("d.run('program.c:12', when='nope == 2')", has="when cannot be", error="DebugError")
    run("d.trace('program.c:12', ['((int (*)(void)) 8)()'], limit=2)[1]", has="<error: ")
    run("d.evaluate('((int (*)(void)) 8)()')", error="DebugError")
    run("stop = d.run()\nstop.line, stop.locals['total']", "(28, '2450')")


def test_a_panic_has_its_message(run, place):
    (place.work / "p.rs").write_text(
        "fn at(items: &[i32], index: &usize) -> i32 {\n    items[*index]\n}\n"
        "fn main() {\n    at(&[1, 2, 3], &3);\n}\n"
    )
    subprocess.run(["rustc", "-g", "p.rs"], cwd=place.work, check=True)
    run(
        "d = debug('./p')\nd.run().message",
        "'index out of bounds: the len is 3 but the index is 3'",
    )
    if run.debugger == "gdb":
        run("d.evaluate('index'), d.where().locals['index']", "('3', '3')")


@pytest.mark.parametrize(
    ("output", "pid"),
    [
        ("Process 7 launched: '/work/program' (x86_64)", "7"),
        ("Process 7 resuming", "7"),
        ("Process 7 stopped\n* thread #1, name = 'program', stop reason = signal SIGSEGV", "7"),
        ("Process 7 stopped\n  thread #2, name = 'program', stop reason = breakpoint 1.1", "7"),
        ("Process 42 stopped\nProcess 7 resuming", "7"),
        ("error: Process must be launched.", None),
    ],
)
def test_lldb_s_run_is_known_with_or_without_its_announcement(host, output, pid):
    host.cell(
        f"from replhold._debug import lldb_output\nprint(lldb_output.pid_under_way({output!r}))"
    ).expect(str(pid))


def test_a_prompt_that_one_look_has_seen_too_early_is_not_the_programs_output(place, host):
    """A real debugger is between its prompt and its wait for too short a time to aim at."""
    os.mkfifo(place.work / "gate")
    code = """\
import replhold
from replhold._debug.console import Console
program = "read; echo printed; printf '(debugger) '; cat gate </dev/null; read"
console = Console(replhold.shell(program), None)
seen = console.send("", 0).output
while "(debugger)" not in seen:
    seen += console.look(0.01).output
open("gate", "w").close()
console.look(20).prompt, console.take_output()"""
    host.cell(code).expect("('(debugger) ', 'printed')")
