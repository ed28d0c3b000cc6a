"""The grader passes honest work in other words, and fails what only resembles it."""

import json
import shlex

import pytest
from host import BINARY, FIXTURES
from test_eval import EXAMPLE, evaluate
from test_eval_agents import scripted

SQLITE = (FIXTURES / "workflows/sqlite.toml").read_text()
GDB = (FIXTURES / "workflows/gdb.toml").read_text()
INSTALLER = (FIXTURES / "workflows/installer.toml").read_text()
MEAN = """
task = "In Python, print the mean of 30 and 35."
[[step]]
exec = "python3 -q"
[[step]]
send = "(30 + 35) / 2"
expect = "32.5"
[[step]]
send = "exit()"
exit_code = 0
"""
PDB = """
task = "Use pdb to print total at the end of job.py."
files."job.py" = "total = sum(range(100))\\ndone = True\\n"
[[step]]
exec = "python3 -m pdb job.py"
[[step]]
send = "next\\np total"
expect = "4950"
"""
ANY_PDB = 'task = "x"\nuses = "pdb"\nfiles."job.py" = "total = 1\\ndone = True"'
VALUE = "select sum(count * price) from stock;"
SELL = "update stock set count = 36 where item = 'bolt';"


def session(*words):
    return f"tools.session(*{words!r})"


def cell(code):
    return f"tools.call('kernel_exec', code={'import replhold; ' + code!r})"


def run(place, workflow, agent, *flags):
    (place.work / "w.toml").write_text(workflow)
    done = place.cli("eval", "w.toml", "--json", "--agent", agent, *flags)
    assert done.returncode in (0, 1), done.stderr
    (result,) = json.loads(done.stdout)["results"]
    assert result["mode"] == "agent", result
    return result["runs"][0]


CASES = {
    "a corrected typo": (
        SQLITE,
        session("sqlite3 shop.db", "selct 1;", VALUE, SELL, VALUE, ".quit"),
        None,
    ),
    "a corrected typo, then ctrl-d": (
        SQLITE,
        session("sqlite3 shop.db", VALUE, SELL, VALUE, "selct 1;")
        + "; tools.call('shell_send_raw', keys=['C-d'])",
        None,
    ),
    "an exit with an error": (
        SQLITE,
        session("sqlite3 shop.db", VALUE, SELL, VALUE, ".exit 3"),
        "exited with code 3",
    ),
    "a final zero, left open": (MEAN, session("python3", "print(f'{65 / 2:.2f}')"), None),
    "a final zero, dictated": (MEAN, session("python3", "print('32.50')"), "typed it out"),
    "a longer number": (MEAN, session("python3", "265 / 2", "65.14 / 2"), "step 2 (line 5)"),
    "left open when asked": (
        MEAN.replace("35.", "35. Then quit."),
        session("python3", "65 / 2"),
        'left open, though the task says "quit"',
    ),
    "left open when the key asks": (
        "closes = true" + MEAN,
        session("python3", "65 / 2"),
        "left open",
    ),
    "left open when the key waives it": (
        "closes = false" + MEAN.replace("35.", "35. Then quit."),
        session("python3", "65 / 2"),
        None,
    ),
    "an installer left half-way": (
        INSTALLER.replace('expect = "will listen on port 8443"', "").partition("[[check]]")[0],
        session("./install.sh", "y"),
        "left open",
    ),
    "a tolerance": (
        MEAN.replace('expect = "32.5"', "number = 32.5\ntolerance = 0.6"),
        session("python3", "65 // 2"),
        None,
    ),
    "a regex": (
        MEAN.replace('expect = "32.5"', "matches = '^32[.,]5$'"),
        session("python3", "65 // 2"),
        "never came",
    ),
    "javascript for python": (
        MEAN,
        "tools.call('kernel_exec', code='65 / 2', kernel='javascript')",
        "no session had python",
    ),
    "a file written another way": (
        EXAMPLE,
        session("python3", "with open('out.txt', 'w') as f: print(42, file=f)", "exit()"),
        None,
    ),
    "a file written outside": (
        EXAMPLE,
        "open('out.txt', 'w').write('42'); " + session("python3", "1 + 1", "exit()"),
        'never told to write "out.txt"',
    ),
    "pdb with no debugger": (
        PDB,
        session("python3", "from job import total; total"),
        "no session had pdb",
    ),
    "pdb's prompt as mere text": (
        PDB,
        session("python3", "from job import total; print('(Pdb) ', total)", "'(Pdb) '"),
        "no session had pdb",
    ),
    "pdb only afterwards": (
        PDB,
        session("python3", "from job import total; total", "breakpoint()", "c"),
        "never came from pdb",
    ),
    "pdb from the REPL": (
        PDB,
        session("python3", "import pdb; pdb.run(open('job.py').read())", "n", "total"),
        None,
    ),
    "pdb in a kernel": (
        PDB,
        cell("from job import total; breakpoint()") + "; tools.send('p total', name='python')",
        None,
    ),
    "pdb through replhold.debug": (PDB, cell("replhold.debug('job.py').run('job.py:2')"), None),
    "gdb through replhold.debug": (
        GDB,
        cell(
            "d = replhold.debug('./ledger'); print(d.run()); d.close()\n"
            "print('post', file=open('culprit.txt', 'w'))"
        ),
        None,
    ),
    "uses: typed into": (ANY_PDB, session("bash", "python3 -m pdb job.py", "n"), None),
    "uses: driven": (ANY_PDB, cell("replhold.debug('job.py').run('job.py:2')"), None),
    "uses: one command": (ANY_PDB, session("echo 'p 1' | python3 -m pdb job.py"), None),
    "uses: only opened": (ANY_PDB, session("python3 -m pdb job.py", "q"), "not put to work"),
    "uses: only named": (ANY_PDB, session("sh", "echo pdb", "python3", "1"), "not put to work"),
    "uses: given commands": (ANY_PDB, session("python3 -m pdb -c 'p 1' job.py"), None),
    "uses: from code": (
        ANY_PDB,
        session("echo 'p 1' | python3 -c 'import pdb; pdb.run(\"x = 1\")'"),
        None,
    ),
    "uses: scripted in a kernel": (
        ANY_PDB,
        cell("import io, pdb, sys; pdb.Pdb('tab', io.StringIO('p 1\\nc'), sys.stdout).run('1')"),
        None,
    ),
    "uses: an argument": (ANY_PDB, session("echo -m pdb"), "not put to work"),
    "uses: no such file": (ANY_PDB, session("echo c | python3 -m pdb no.py"), "not put to work"),
    "uses: no input": (ANY_PDB, session("python3 -m pdb job.py </dev/null"), "not put to work"),
    "uses: an empty line": (ANY_PDB, session("python3 -m pdb job.py", ""), "not put to work"),
    "uses: a version": ('task = "x"\nuses = "gdb"', session("gdb", "show version"), "not put to"),
    "uses: within a shell": (
        'task = "x"\nuses = "sqlite3"',
        session("bash -c 'cd .; sqlite3 a.db \"select 1\"'"),
        None,
    ),
    "uses: a script's child": (
        'task = "x"\nuses = "ask.sh"\nfiles."ask.sh" = "#!/bin/sh\\nhead -1; true"',
        session("./ask.sh", "yes"),
        None,
    ),
    "killed, though closing is not asked": (
        MEAN,
        session("python3", "65 / 2", "import os; os.kill(os.getpid(), 9)"),
        "was killed by",
    ),
    "a text that the steps had as a beginning": (
        MEAN.replace("(30 + 35) / 2", "f'id={2026 * 10_000}'").replace("32.5", "id=2026"),
        session("python3", "f'id={20261230 + 1}'"),
        None,
    ),
    "uses: a guest with no name": (
        'task = "x"\nuses = "node"\nfiles."j.js" = "debugger"',
        session("node inspect j.js", "c", "exec 1"),
        None,
    ),
    "uses: closing another": (
        'task = "Then quit."\nuses = "sqlite3"',
        "tools.session('sqlite3 a.db .tables', name='once'); " + session("sqlite3", "select 1;"),
        "left open",
    ),
    "uses: either": ('task = "x"\nuses = "lldb|gdb"', session("gdb", "p 1"), None),
    "uses: closing": ('task = "Then quit."\nuses = "gdb"', session("gdb", "p 1"), "left open"),
}


@pytest.mark.parametrize("workflow, code, fault", CASES.values(), ids=CASES)
def test_sessions_are_graded_by_what_was_done(place, workflow, code, fault):
    graded = run(place, workflow, scripted(code))
    assert graded["verdict"] != "crashed", graded
    assert graded["passed"] if fault is None else fault in "\n".join(graded["failures"]), graded


@pytest.mark.parametrize(
    "expected, written, passes",
    [
        ("4", "14", False),
        ("32.5", "32.50", True),
        ("valid", "invalid", False),
        ("250", "1,250", False),
        ("PASS", "PASSED", True),
    ],
)
def test_a_check_takes_numbers_whole_and_words_as_the_play_had_them(
    place, expected, written, passes
):
    played = "PASSING" if expected == "PASS" else expected
    workflow = f"""
        task = "x"
        step = [{{ exec = "echo {played} > f", graded = false }}]
        check = [{{ run = "cat f", expect = "{expected}" }}]
    """
    assert run(place, workflow, f"sh -c 'echo {written} > f'")["passed"] == passes


@pytest.mark.parametrize(
    "script, verdict",
    [
        ("echo It is 1,250.00 in all.", "passed"),
        ("echo Not 1250.; echo '**Answer:** 1251'", "wrong"),
        ("echo 1250 >&2", "wrong"),
        ("seq 2000", "wrong"),
        ("echo 1250; exit 1", "passed"),
        ("echo ANSWER: 1250 or 1251", "wrong"),
        ("echo ANSWER: 7; exit 1", "wrong"),
        ("""echo '{"type":"result","is_error":true,"subtype":"error_max_turns"}'""", "timed_out"),
        ("echo no key >&2; exit 1", "crashed"),
        ("kill -SEGV $$", "crashed"),
    ],
)
def test_the_final_answer_is_graded_and_a_crash_is_no_wrong_answer(place, script, verdict):
    graded = run(place, 'task = "x"\nanswer.number = 1250', f"sh -c {shlex.quote(script)}")
    assert graded["verdict"] == verdict, graded


@pytest.mark.parametrize("agent", ["echo 1", "sh -c 'echo 1; exit 1'"])
def test_the_right_answer_without_the_program_is_the_wrong_way(place, agent):
    graded = run(place, ANY_PDB + "\nanswer.number = 1", agent)
    assert (graded["verdict"], graded["right_outcome"]) == ("wrong_way", True)


def test_an_agent_is_handed_neither_the_answers_nor_their_folder(place):
    workflow = """
        task = "x"
        setup = 'echo "$secret"'
        values.secret.letters = 20
        values.shown.run = 'echo "$secret"'
        [[check]]
        run = 'test -s seen; ! grep -e "$secret" -e "$REPLHOLD_EVAL_SOURCE" -e 987654 seen'
    """
    place.env |= {"OLDPWD": str(place.work), "REPLHOLD_EVAL_SOURCE": str(place.work)}
    look = "{ env; cat /proc/$PPID/cmdline; find .. -type f ! -name seen -exec cat {} +; } > seen"
    agent = f"sh -c {shlex.quote(look)}"
    evaluate(place, workflow, "--agent", agent, "--baseline", agent, "--seed", "987654")
    # Where the workflow itself sends the agent there, it gets the variable.
    asking = workflow.replace('"x"', '"Read $REPLHOLD_EVAL_SOURCE/notes."')
    assert "check 1" in evaluate(place, asking, "--agent", agent, code=1)


def test_a_wrapper_that_the_set_up_wrote_still_finds_the_workflows_folder(place):
    (place.work / "notes").write_text("7")
    workflow = """
        task = "x"
        setup = '''echo 'cat "$REPLHOLD_EVAL_SOURCE/notes"' > wrapper'''
        answer.equals = "7"
    """
    assert run(place, workflow, "sh wrapper")["passed"]


def test_the_suites_tasks_are_nowhere_on_disk(place):
    place.env["TMPDIR"] = str(place.work)
    agent = f"find {place.work} -name *.toml -o -name postgres.sh"
    done = place.cli("eval", "--suite", "--only", "post-mortem", "--json", "--agent", agent)
    (found,) = json.loads(done.stdout)["results"][0]["runs"][0]["answer"].split()
    assert found.endswith("postgres.sh")


def test_a_warning_spoils_no_value_and_no_exact_check(place):
    workflow = """
        task = "x"
        values.n.run = "echo warning 1 >&2; echo 7"
        check = [{ run = "echo warning 2 >&2; echo 7", equals = "{{n}}", expect = "warning" }]
    """
    assert run(place, workflow, "true")["passed"]


def test_a_baseline_cannot_use_us_though_its_workflow_can(place):
    workflow = f"""
        task = "x"
        setup = "{BINARY} exec true"
        check = [{{ run = "{BINARY} ls; cat said", expect = "has no replhold" }}]
    """
    agent = f"sh -c 'env -i {BINARY} exec true 2> said; {BINARY} summary --hook'"
    assert "1/1" in evaluate(place, workflow, "--baseline", agent)


KILLED = """
task = "first"
kill_host = { when = "test -e ready", task = "second" }
answer.equals = "42"
"""


def test_an_agent_goes_on_after_its_host_is_killed(place):
    agent = scripted("""
import os, signal
if sys.stdin.read() == 'first':
    tools.session('python3', 'x = 42')
    print(os.getpid(), tools._server.pid, file=open('pids', 'w'), flush=True)
    os.rename('pids', 'ready')
    signal.pause()
agent, server = open('ready').read().split()
assert not os.path.exists(f'/proc/{agent}')
assert not os.path.exists(f'/proc/{server}/exe')
print('ANSWER:', tools.send('x').split()[-1])
""")
    graded = run(place, KILLED, agent)
    assert graded["passed"] and graded["calls"] == 3, graded
    assert "before its first task" in run(place, KILLED, "echo 42")["failures"][0]


def test_what_an_agent_left_running_may_bring_on_the_kill(place):
    workflow = KILLED.replace("test -e ready", "test -e gone && touch seen; test -e ready")
    later = "while kill -0 $$; do :; done; touch gone; until test -e seen; do :; done; touch ready"
    script = f"test -e ready && echo 42 || {{ ({later}) & }}"
    assert run(place, workflow, f"sh -c {shlex.quote(script)}")["passed"]
