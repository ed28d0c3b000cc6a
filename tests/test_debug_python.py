"""`replhold.debug` on scripts, modules, pytest and unittest."""

import textwrap

import pytest
from host import python

JOB = """\
import os, sys, threading


def twice(n):
    result = max(
        n * 2,
        0,
    )

    return result


def main(mode="crash"):
    if mode == "read":
        number = int(input(f"terminal={sys.stdin.isatty()} number? "))
        print("got", number, __name__, sys.argv[1:])
        sys.exit(number)
    if mode == "threads":
        thread = threading.Thread(target=lambda: 1 / sum(map(twice, [0, 0])), name="worker")
        thread.start()
        return thread.join()
    if mode == "abort":
        twice(4)
        os.abort()
    while mode == "spin":
        pass
    if mode == "pause":
        breakpoint()
    total = 0
    for i in range(50):
        total += twice(i)
    return 1 / (total - 2450)


if __name__ == "__main__":
    main(*sys.argv[1:2])
"""
TESTS = """\
import unittest
from shop.job import twice


class Sums(unittest.TestCase):
    def test_a_passes(self):
        self.assertEqual(twice(1), 2)

    def test_b_fails(self):
        found = twice(21)
        self.assertEqual(found, 43)

    def test_c_raises(self):
        twice(None)
"""


@pytest.fixture
def run(request, host, place):
    (place.work / "shop").mkdir()
    (place.work / "shop/__init__.py").touch()
    (place.work / "shop/job.py").write_bytes(b"\xef\xbb\xbf" + JOB.replace("\n", "\r\n").encode())
    (place.work / "test_sums.py").write_text(TESTS)
    version = getattr(request, "param", None)
    interpreter = python(version) if version else python("3.13", full=True)
    host.cell("from replhold import debug", python=interpreter).expect()
    return lambda code, body=None, **more: host.cell(code).expect(body, **more)


def on_versions(test):
    return pytest.mark.parametrize("run", ["3.9", "3.12", "3.13", "3.15"], indirect=True)(test)


@on_versions
def test_trace_then_run_then_ask(run):
    run(
        "d = debug('shop/job.py')\n"
        "hits = d.trace('job.py:5', ['n', '[n for _ in \"ab\"]', 'x'], limit=30)"
    )
    run(
        "[hit['n'] for hit in hits] == list(map(str, range(30))), hits.stop.reason",
        "(True, 'limit')",
    )
    run(
        "list(hits[21].values())",
        """['21', '[21, 21]', "<error: NameError: name 'x' is not defined>"]""",
    )
    run(
        "d.trace('shop/job.py:10', 'result', when='n % 8 == 0', limit=2)[:]",
        "[{'result': '64'}, {'result': '80'}]",
    )
    run(
        "d.session.send('next\\nnext\\nnext\\nstep')\nd.where().function, d.evaluate('n')",
        "('twice', '41')",
    )
    run(
        "stop = d.run()\nstop.reason, stop.file, stop.line, stop.locals['total']",
        "('ZeroDivisionError', 'shop/job.py', 32, '2450')",
    )
    run("d.session.send('p total + 1').output", "'2451'")
    run(
        "stop = d.run()\nstop.reason, stop.exit_code, 'runpy' in stop.output",
        "('exit', 1, False)",
    )

    run("len(d.trace('job.py:10', 'n')), d.run().reason", "(50, 'ZeroDivisionError')")
    run("d.run('job.py:31', when='i == 3').locals['total']", "'6'")
    run(
        "stop = d.watch('total', when='total > 100')\nstop.line, stop.old, stop.new",
        "(31, '90', '110')",
    )
    run(
        "d.session.send('break twice')\nstop = d.run()\nstop.reason, stop.locals",
        "('breakpoint', {'n': '11'})",
    )


@on_versions
def test_breakpoints_threads_and_hangs(run):
    run(
        "d = debug('python -X utf8 -m shop.job pause')\nstop = d.run()\nstop.reason, stop.line",
        "('breakpoint', 28)",
    )
    run("d = debug('shop/job.py threads')\nhits = d.trace('job.py:10', 'n')")
    run(
        "len(hits), hits.stop.reason, hits.stop.message",
        "(2, 'ZeroDivisionError', 'thread worker: division by zero')",
    )
    run(
        "d = debug('shop/job.py spin')\n"
        "[d.run(timeout=0.3).reason, d.watch('mode', timeout=0.3).function]",
        "['timeout', 'main']",
    )


def test_program_has_a_terminal_or_a_file(run, place):
    run("d = debug(['shop/job.py', 'read', 'a b'])\nd.run()", has="input: 'terminal=True number? '")
    run(
        "stop = d.run(input='7')\nstop.exit_code, stop.output",
        """(7, "got 7 __main__ ['read', 'a b']")""",
    )
    (place.work / "in").write_text("9\n")
    run(
        "d = debug('shop/job.py read < in')\nd.trace('job.py:16', 'number', limit=1)[0]",
        "{'number': '9'}",
    )
    run("d.session.send('p number').output, d.run().exit_code", "('9', 9)")


def test_hits_survive_the_interpreters_death(run):
    run("hits = debug('shop/job.py abort').trace('job.py:10', 'result')")
    run("hits[:], hits.stop.reason", "([{'result': '8'}], 'SIGABRT')")


@pytest.mark.parametrize(
    "command", ["pytest", "python -m pytest -x --maxfail=9", "python -m unittest"]
)
def test_run_stops_in_each_failing_test(run, command):
    run(f"d = debug({command!r})\nstop = d.run()")
    run(
        "stop.reason, stop.function, stop.line, stop.locals['found']",
        "('AssertionError', 'test_b_fails', 11, '42')",
    )
    run("d.session.send('p found + 1').output, d.evaluate('twice(2)')", "('43', '4')")
    run("d.run()", has="TypeError in twice at shop/job.py:6").expect(has="from test_c_raises")
    run("d.run().exit_code", "1")
    run("[hit['n'] for hit in d.trace('job.py:10', 'n')]", "['1', '21']")


def test_what_is_missing_is_named(run, place):
    (place.work / "other").mkdir()
    (place.work / "other/job.py").touch()
    run("d = debug('shop/job.py')")
    for code, words in {
        "d.trace('shop/job.py:9', 'n')": "The next that has is 10",
        "d.trace('job.py:10', 'n')": "other/job.py, shop/job.py",
        "d.trace('nope.py:1', 'n')": "no file nope.py",
        "d.trace('shop/job.py:10', 'n +')": "not a Python expression",
        "d.trace('shop/job.py:10', 'n', when='nope')": "when raised NameError",
        "debug('python nope.py')": "no script nope.py",
        "debug('python -m nope')": "has no module nope",
        "debug('python -c pass')": "a script or -m",
    }.items():
        run(code, has=words, error="DebugError")
    run("d.evaluate('n')", "'0'")


def script(place, text):
    (place.work / "script.py").write_text(textwrap.dedent(text).lstrip("\n"))


@on_versions
def test_a_statement_is_one_hit_however_python_reports_it(run, place):
    script(
        place,
        """
        import contextlib
        def work(n):
            "Says nothing."
            with contextlib.nullcontext():
                squares = [k * k for k in range(3)]
            total = sum(k for k in squares)
            both = (
                total
                + n
            )
            try:
                assert n != 1
            finally:
                n += 0
        for n in range(3):
            with contextlib.suppress(AssertionError):
                work(n)
        """,
    )
    run("d = debug('script.py')")
    for line in 2, 4, 5, 6, 7, 14, 16:
        run(
            f"d.restart()\n[hit['n'] for hit in d.trace('script.py:{line}', 'n')]",
            "['0', '1', '2']",
        )


@pytest.mark.parametrize("call", ["stuck()", "threading.Thread(target=stuck).start()"])
def test_a_repr_that_never_returns_is_left_out(run, place, call):
    script(
        place,
        f"""
        import threading
        lock = threading.Lock()
        class Guarded:
            def __repr__(self):
                with lock:
                    return "free"
        def stuck():
            guarded, password, count = Guarded(), "hunter2", [4]
            with lock:
                breakpoint()
            print("went on")
        {call}
        """,
    )
    shown = "guarded=<Guarded: no time for its repr>, password=<hidden>, count=[4]"
    run("d = debug('script.py')\nstop = d.run()\nstop", has=shown)
    run("stop.locals['password'], d.run().output", """("'hunter2'", 'went on')""")


def test_a_timeout_disturbs_neither_children_nor_handlers(run, place):
    script(
        place,
        """
        import os, signal, subprocess, time
        if (forked := os.fork()) == 0:
            os._exit(signal.getsignal(signal.SIGINT) is not signal.default_int_handler)
        forked = os.waitpid(forked, 0)[1]
        signal.signal(signal.SIGINT, lambda *_: os._exit(3))
        child = subprocess.Popen(["sleep", "600"])
        breakpoint()
        time.sleep(600)
        """,
    )
    run("d = debug('script.py')\nd.run()\nd.run(timeout=0.3).reason", "'timeout'")
    run("d.evaluate('child.poll(), forked')", "'(None, 0)'")


@on_versions
def test_an_assignment_at_a_stop_lasts(run):
    run("d = debug('shop/job.py pause')\nd.run()\nd.session.send('mode = \"other\"')")
    run("d.evaluate('mode'), d.run().locals['mode']", """("'other'", "'other'")""")
    run(
        "d.run('job.py:10')\nd.run('job.py:10')\n"
        "d.session.send('result = 7')\nd.where().locals['result']",
        "'7'",
    )
    run("d.run('job.py:31').locals['total']", "'7'")


@on_versions
def test_a_running_thread_is_traced(run, place):
    script(
        place,
        """
        import queue, threading
        jobs = queue.Queue()
        def work():
            jobs.task_done()
            for job in iter(jobs.get, None):
                print(job)
        jobs.put(0), jobs.get()
        threading.Thread(target=work).start()
        jobs.join()
        breakpoint()
        jobs.put(1), jobs.put(2), jobs.put(None)
        """,
    )
    run(
        "d = debug('script.py')\nd.run()\n[hit['job'] for hit in d.trace('script.py:6', 'job')]",
        "['1', '2']",
    )


def test_input_waits_for_the_program_and_is_never_a_command(run, place):
    script(
        place,
        """
        import select
        first = input()
        breakpoint()
        second = input()
        select.select([0], [], [])
        breakpoint()
        """,
    )
    run("d = debug('script.py')\nd.run(input=['a', 'b', 'first = 0']).line", "3")
    run("d.run()", has="input that it had not read was dropped")
    run("d.evaluate('first + second')", "\"'ab'\"")


@on_versions
def test_the_program_keeps_its_modules_and_its_output(run, place):
    (place.work / "code.py").write_text("NAME = 'mine'\n")
    script(place, "import code\nprint(f'> {code.NAME}.py(3)f()', end='')\nbreakpoint()\npass\n")
    run("d = debug('script.py')\nd.run().output", "'> mine.py(3)f()'")
    run(
        "step = d.session.send('next')\nstep.at, 'script.py(4)' in step.output",
        "('script.py:4', True)",
    )
    run("'in_python' in str(step.notes) + d.session.send('where').output", "False")


def test_a_watch_says_where_it_changed_or_that_it_never_had_a_value(run, place):
    script(place, "rows = [0] * 2000\nbreakpoint()\nrows[1500] = 7\nrows = None\n")
    run("d = debug('script.py')\nd.run()\nd.watch('rows')", has="0, 7, 0")
    run("d.watch('rowz').message", "'rowz had no value in any frame of yours'")


def test_an_expression_that_blocks_is_given_up(run, host):
    run("d = debug('shop/job.py pause')\nd.run()\nwait = 'threading.Event().wait()'")
    run("d.evaluate(wait, timeout=0.3)", has="more than 0.3 s", error="DebugError")
    host.cell("d.evaluate(wait)", timeout_ms=1000).expect(status="running")
    host.control("interrupt", "python").expect(error="KeyboardInterrupt")
    run("d.where().line", "28")


def test_asyncio_shows_the_task_that_failed_and_those_that_wait(run, place):
    script(
        place,
        """
        import asyncio
        async def work(name, lock):
            async with lock:
                assert name != "b"
        async def main():
            lock = asyncio.Lock()
            async with asyncio.TaskGroup() as group:
                await lock.acquire()
                group.create_task(work("b", lock), name="worker")
                await asyncio.sleep(0)
                breakpoint()
                while not released:
                    await asyncio.sleep(0.01)
                lock.release()
        released = False
        asyncio.run(main())
        """,
    )
    run(
        "d = debug('script.py')\nd.run()\nd.run(timeout=0.3)",
        has="task worker in work at script.py:3",
    )
    run("d.evaluate('__import__(\"__main__\").__dict__.update(released=1)')")
    run(
        "stop = d.run()\nstop.reason, stop.line, stop.locals['name']",
        """('AssertionError', 4, "'b'")""",
    )
