"""Cells: values, tracebacks, output, input, and user code that tries the kernel's patience."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from host import WAITING, python, until


@pytest.fixture(params=["3.9", "3.13", "3.15"])
def kernel(request, host):
    host.cell("pass", python=python(request.param)).expect(status="idle", cell=1)
    return host


def run_until_started(host, place, code):
    """Starts a cell that calls `started()`, and returns once it has."""
    host.cell("def started(): open('started', 'w').close()")
    host.cell(code, timeout_ms=100).expect(status="running")
    until((place.work / "started").exists, "the cell starts")


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"])
def test_state_builds_up_on_every_supported_python(host, version):
    host.cell("import sys\nnotes = open('notes', 'w')\nn = 20", python=python(version)).expect()
    host.cell("notes.write('a')\nn += 1").expect("", cell=2)
    host.cell("print(n * 2, '%d.%d' % sys.version_info[:2])").expect(f"42 {version}", cell=3)


def test_first_reply_names_the_workspace_venv(place):
    (place.work / ".venv").symlink_to(Path(python("3.9")).parent.parent)
    reply = place.serve().cell("import sys; sys.version_info[:2]").expect(has="(3, 9)")
    assert ".venv" in reply.text or "3.9-bare" in reply.text


def test_only_the_last_expression_is_shown(kernel):
    kernel.cell("1\n'two'").expect("'two'")
    kernel.cell("None").expect("")
    kernel.cell("'é' * 3;  # hidden").expect("")
    kernel.cell("for n in range(3):\n    n").expect("")
    kernel.cell("# only a comment").expect("")


def test_underscore_is_the_last_result_unless_it_is_a_variable(kernel):
    kernel.cell("6")
    kernel.cell("7")
    kernel.cell("_ * __").expect("42")
    kernel.cell("_ = 'mine'\n1")
    kernel.cell("_").expect("'mine'")


def test_future_import_lasts_and_none_is_inherited(kernel):
    annotated = "def f(x: Missing): pass\nf.__annotations__"
    kernel.cell(annotated).expect(error="NameError")
    kernel.cell("from __future__ import annotations")
    kernel.cell(annotated).expect("{'x': 'Missing'}")


def test_traceback_shows_the_source_of_cells_and_nothing_of_ours(kernel):
    kernel.cell("def ratio(n):\n    return n / 0")
    code = "try:\n    ratio(1)\nexcept Exception as e:\n    raise ValueError('bad') from e"
    body = kernel.cell(code).expect(has="return n / 0", error="ValueError").body
    files = [line.split('"')[1] for line in body.splitlines() if line.startswith("  File")]
    assert files == ["<cell 3>", "<cell 2>", "<cell 3>"]
    assert body.endswith("ValueError: bad")


def test_syntax_error_points_at_its_line_and_runs_nothing(kernel):
    reply = kernel.cell("print('ran')\nx = = 1").expect(has="x = = 1", error="SyntaxError")
    assert reply.body.count("File ") == 1 and "line 2" in reply.body and "ran" not in reply.body
    kernel.cell("x = 1\nreturn x").expect(has="return x", error="SyntaxError")


def test_inspect_and_warnings_find_the_source(kernel):
    kernel.cell("def f():\n    return 1")
    kernel.cell("import inspect; print(inspect.getsource(f).strip())").expect(
        "def f():\n    return 1"
    )
    kernel.cell("import warnings\nwarnings.warn('careful')").expect(has="warnings.warn('careful')")


def test_failures_of_every_sort_leave_the_kernel_running(kernel):
    kernel.cell("kept = 1")
    kernel.cell("exit(2)").expect(status="idle", error="SystemExit")
    kernel.cell("def f(): f()\nf()").expect(error="RecursionError")
    kernel.cell("class E(BaseException):\n    __str__ = None\nraise E").expect(error="E")
    kernel.cell("class R:\n    def __repr__(s): 1 / 0\nR()").expect(error="ZeroDivisionError")
    kernel.cell("print('\\udcff')").expect("\\udcff")
    kernel.cell("input('more? ')").expect(status=WAITING)
    kernel.send("yes", "python").expect("'yes'")
    kernel.cell("kept").expect("1")


def test_writers_are_heard_in_order_even_within_a_line(kernel):
    code = """
import ctypes, os, subprocess, sys, threading
print('a', end='')
print('b', end='', file=sys.stderr)
print('c', end='')
os.system('printf d')
print('e', end='')
subprocess.run(['echo', 'f'])
thread = threading.Thread(target=print, args='g')
thread.start(); thread.join()
ctypes.CDLL(None).printf(b'h');
"""
    kernel.cell(code).expect("abcdef\ng\nh")


def test_late_output_of_a_thread_comes_with_the_next_reply(host, place):
    code = """
import os, threading
os.mkfifo('go')
def late():
    open('go').read()
    print('late')
    open('printed', 'w').close()
threading.Thread(target=late).start()
"""
    host.cell(code).expect()
    (place.work / "go").write_text("")
    until((place.work / "printed").exists, "the thread prints")
    host.cell("1").expect("late\n1")


def test_exception_in_a_thread_shows_its_source(kernel):
    code = "import threading\nt = threading.Thread(target=lambda: 1 / 0)\nt.start(); t.join()"
    kernel.cell(code).expect(has="target=lambda: 1 / 0")


def test_pdb_sees_only_cells_and_stepping_off_the_end_continues(kernel):
    kernel.cell("def f(n):\n    breakpoint()\n    return n + 1\nf(41)").expect(prompt="(Pdb) ")
    kernel.send("p n", "python").expect("41")
    assert "_kernel" not in kernel.send("where", "python").expect(has="f(41)").body
    for _ in range(8):
        reply = kernel.send("next", "python")
        assert ".py" not in reply.body
        if reply.fields["status"] == "idle":
            break
    reply.expect(has="42", status="idle")
    kernel.cell("1").expect("1", status="idle")


@pytest.mark.parametrize(
    "sabotage",
    [
        'for fd in 0, 1, 2: os.write(fd, b\'{"error": "Forged"}\\n\')',
        "for fd in 0, 1, 2: os.close(fd)",
        "os.closerange(3, 100)",
        "sys.stdout.close(); sys.stderr.close(); sys.stdin.close()",
        "sys.stdout = sys.stderr = None; del sys.stdin",
        "os.set_blocking(1, False); import tty; tty.setraw(0)",
        "import json; json.loads = json.dumps = os.read = os.write = None",
        "globals().clear()",
    ],
)
def test_tampering_does_not_break_the_next_cell(host, sabotage):
    host.cell(f"import os, sys\n{sabotage}").expect(status="idle")
    host.cell("print('a'); input('ok? ')").expect("a", status=WAITING)
    host.send("b", "python").expect("'b'", status="idle")


def test_values_are_shown_while_stdout_is_redirected(host):
    host.cell("import io, sys\nsys.stdout = caught = io.StringIO()")
    host.cell("print('x')\ncaught.getvalue()").expect(r"'x\n'")


def test_rebound_builtins_hold_for_cells_but_not_for_the_kernel(kernel):
    names = "compile exec isinstance len list open print repr type __import__ BaseException"
    kernel.cell(f"import builtins\nfor n in {names.split()}: setattr(builtins, n, None)").expect("")
    kernel.cell("len is None, 6 * 7").expect("(True, 42)")
    kernel.cell("1 / 0").expect(has="1 / 0", error="ZeroDivisionError")
    kernel.state("vars").expect(has="n: str")
    kernel.state("checkpoint", name="c").expect(has="Saved 2")


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_local_files_named_like_standard_modules_do_no_harm(place, version):
    for name in "json ast pickle signal traceback asyncio dis inspect subprocess".split():
        (place.work / f"{name}.py").write_text("raise RuntimeError('the local file ran')")
    (place.work / "mine.py").write_text("answer = 42")
    host = place.serve(PYTHONPATH=str(place.work))
    host.cell("import mine; mine.answer", python=python(version)).expect(has="42")
    host.cell("open('linecache.py', 'w').write('local = True')\nimport linecache").expect("")
    host.cell("1 / 0").expect(has="1 / 0", error="ZeroDivisionError")
    host.cell("async def f(): return 1\nawait f()").expect("1")
    host.cell("!echo shell").expect("shell")
    host.state("vars").expect(has="mine")
    host.state("checkpoint", name="c").expect(has="Saved")
    host.cell("linecache.local").expect("True")


def test_cells_import_from_the_working_directory_after_the_standard_library(host, place):
    (place.work / "random.py").write_text("raise RuntimeError")
    (place.work / "helper.py").write_text("answer = 42")
    host.cell("import helper, random; random.choice([helper.answer])").expect(has="42")


def test_forked_child_ends_with_its_cell(kernel):
    kernel.cell("import os\npid = os.fork()\nif not pid: raise SystemExit(7)").expect(status="idle")
    kernel.cell("os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])").expect("7")
    kernel.cell("pid = os.fork()\npid and os.waitpid(pid, 0)[1]").expect("0")
    kernel.cell("'alone'").expect("'alone'")


@pytest.mark.parametrize(
    "code",
    [
        "started()\nwhile True: pass",
        "import time; started(); time.sleep(600)",
        "class R:\n    def __repr__(s):\n        started()\n        while True: pass\nR()",
    ],
)
def test_interrupt_keeps_variables(kernel, place, code):
    kernel.cell("kept = 42")
    run_until_started(kernel, place, code)
    kernel.cell("kept = 0", timeout_ms=100).refused("busy")
    reply = kernel.control("interrupt", "python").expect(status="idle", error="KeyboardInterrupt")
    assert "_kernel" not in reply.body
    kernel.cell("kept").expect("42")


def test_interrupt_works_again_after_a_cell_replaced_the_handler(host, place):
    host.cell("import signal; signal.signal(signal.SIGINT, signal.SIG_DFL);")
    run_until_started(host, place, "started()\nwhile True: pass")
    host.control("interrupt", "python").expect(status="idle", error="KeyboardInterrupt")


def test_storm_of_interrupts_never_kills_the_kernel(kernel):
    code = """
import os, signal, threading, time
calm = []
def storm():
    while not calm:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.0002)
threading.Thread(target=storm).start()
"""
    assert kernel.cell(code).fields["status"] == "idle"
    for _ in range(200):
        reply = kernel.cell("sum(range(5000))")
        assert reply.fields["status"] == "idle" and "restarted" not in reply.fields
        assert reply.fields.get("error") in (None, "KeyboardInterrupt")
    until(lambda: kernel.cell("calm.append(1); 'calm'").body == "'calm'", "the storm ends")


def test_await_and_asyncio_run_work_apart_and_together(kernel):
    kernel.cell("import asyncio\nasync def echo(x): return x\nawait echo(1)").expect("1")
    kernel.cell("asyncio.run(echo(2))").expect("2")
    kernel.cell("await echo(3), asyncio.run(echo(4)), await asyncio.sleep(0, 5)").expect(
        "(3, 4, 5)"
    )
    reply = kernel.cell("await echo(1)\n1 / 0").expect(error="ZeroDivisionError")
    assert reply.body.count("File ") == 1


def test_tasks_live_and_work_between_cells(kernel, place):
    code = """
import asyncio, os
async def watch():
    while not os.path.exists('go'):
        await asyncio.sleep(0.01)
    open('seen', 'w').close()
    return 'done'
task = asyncio.create_task(watch())
"""
    kernel.cell(code).expect("")
    kernel.cell("asyncio.run(asyncio.sleep(0)); task.done()").expect("False")
    kernel.control("interrupt", "python")
    (place.work / "go").touch()
    until((place.work / "seen").exists, "the task runs while the kernel is idle")
    kernel.cell("await task").expect("'done'")


def test_interrupted_await_is_cancelled(kernel, place):
    code = "import asyncio\ntry:\n    started()\n    await asyncio.sleep(600)\nfinally:\n    n = 1"
    run_until_started(kernel, place, code)
    kernel.control("interrupt", "python").expect(status="idle", error="KeyboardInterrupt")
    kernel.cell("await asyncio.sleep(0.01, n)").expect("1")


def test_servers_share_the_kernel_and_cells_take_turns(place):
    hosts = [place.serve(), place.serve()]
    hosts[0].cell("seen = set()")
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda n: hosts[n % 2].cell(f"seen.add({n}); print({n})"), range(40))
        assert [reply.body for reply in replies] == [str(n) for n in range(40)]
    for host in hosts:
        host.kill()
    host = place.serve()
    # The last output comes again if its server died before it noted the delivery.
    host.read(session_id="python")
    host.cell("len(seen)").expect("40")


def test_next_cell_after_a_death_starts_a_new_kernel_and_says_so(host):
    host.cell("gone = 1")
    host.cell("import os; os._exit(3)").expect(status="completed", exit_code=3)
    host.cell("'gone' in globals()").expect(has="False", restarted="true")


@pytest.mark.parametrize("version", ["3.9", "3.13", "3.14", "3.15"])
def test_newer_pythons_behave_as_the_older_ones(host, version):
    code = "import asyncio, contextvars\nn: int = 1\ntenant = contextvars.ContextVar('t')"
    host.cell(code, python=python(version)).expect()
    assert "__" not in host.state("vars").expect(has="n: int").body
    host.cell("tenant.set(await asyncio.sleep(0, 'acme'));").expect()
    host.cell("tenant.get()").expect("'acme'")
    reply = host.cell("breakpoint()\nn = 2").expect(prompt="(Pdb) ")
    while reply.fields["status"] != "idle":
        reply = host.send("next", "python")
    host.cell("n").expect("2", status="idle")
