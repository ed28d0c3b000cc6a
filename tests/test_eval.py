"""`replhold eval` playing steps."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from host import BINARY, PATIENCE, is_alive, until

EXAMPLE = """\
task = "Use Python to write 42 to out.txt, then exit it."
[[step]]
exec = "python3 -q"
[[step]]
send = "open('out.txt', 'w').write('42')"
expect = "2"        # the output contains this
[[step]]
send = "exit()"
exit_code = 0
[[check]]           # independent of the session: a command that must succeed
run = "grep -q 42 out.txt"
"""
PYTHON = '[[step]]\nexec = "python3 -q"\n[[step]]\n'


def evaluate(place, workflow, *flags, code=0):
    (place.work / "w.toml").write_bytes(workflow.encode())
    done = place.cli("eval", "w.toml", *flags)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_each_run_has_a_fresh_folder_and_leaves_nothing(place):
    place.env["TMPDIR"] = str(place.home)
    workflow = 'setup = "test ! -e out.txt"\n' + EXAMPLE
    report = json.loads(evaluate(place, workflow, "--runs", "2", "--json"))
    assert (report["format"], report["passed"], report["interrupted"]) == (1, True, False)
    (result,) = report["results"]
    assert (result["workflow"], result["mode"], result["passes"]) == ("w.toml", "steps", 2)
    assert [run["calls"] for run in result["runs"]] == [3, 3]
    assert [path.name for path in place.work.iterdir()] == ["w.toml"]
    assert not place.state.exists() and not list(place.home.glob("replhold-*"))


def test_bom_and_crlf_read_as_clean(place):
    workflow = EXAMPLE + '[[check]]\nrun = """\ntrue\ntest "$(wc -c < f)" -eq 2\n"""\n'
    workflow += '[files]\nf = """\nx\n"""\n'
    assert "1/1" in evaluate(place, "\ufeff" + workflow.replace("\n", "\r\n"))
    broken = "\ufeff" + (EXAMPLE + "[[step]]\n").replace("\n", "\r\n")
    assert "line 12" in evaluate(place, broken, code=2)


@pytest.mark.parametrize(
    "step, said",
    [
        ('send = "6 * 7"\nexpect = "43"', 'the output lacks "43"'),
        ('send = "7 * 2"\nexpect = "4"', '"4" only as part of another number'),
        ('send = "65 / 2"\nexpect = "32.50"', 'the output lacks "32.50"'),
        ('send = "6 * 7"\nequals = "4"', 'the output is not "4"'),
        ('send = "6 * 7"\nmatches = "^2"', 'lacks a match of "^2"'),
        ('send = "22 / 7"\nnumber = 3.14\ntolerance = 0.001', "within 0.001 of 3.14"),
        ('send = "x = 42"\nexpect = "42"', 'the output lacks "42"'),
        ('send = "1"\nexpect = "session_id"', "the output lacks"),
        ('send = "1"\nexpect = ">>>"', "it is in the prompt"),
        ('send = "1 / 0"\nreject = "Traceback"', 'the output has "Traceback"'),
        ('send = "exit(3)"\nexit_code = 0', 'expected exit_code="0", but got exit_code="3"'),
        ('send = "exit(3)"', "the program failed"),
        ('send = "1"\ntransaction = "open"', "but got no transaction"),
        ('send = "while 1: pass"\ntimeout = "200ms"', "still busy"),
        ('wait_for = "never"\ntimeout = "50ms"', "no new output matched"),
        ('send = "1"\nsession = "typo"', 'No session "typo"'),
        ('cell = "1 / 0"', "raised ZeroDivisionError"),
    ],
)
def test_failing_step_is_named_with_its_cause(place, step, said):
    report = evaluate(place, PYTHON + step, code=1)
    assert "step 2 (line 3)" in report and said in report, report


@pytest.mark.parametrize(
    "workflow, line, cause",
    [
        (PYTHON + 'send = "1', 4, "string"),
        (PYTHON + 'send = "1"\nexpcet = "1"', 5, "expcet"),
        (PYTHON + 'send = "1"\nexpect = 1', 5, "in quotes"),
        (PYTHON + 'send = "1"\nexec = "sh"', 3, "exec and send"),
        (PYTHON + 'expect = "1"', 3, "needs one of"),
        (PYTHON + 'keys = ["entr"]', 3, "entr"),
        (PYTHON + 'control = "stop"', 3, "interrupt"),
        (PYTHON + 'wait_for = "("', 3, "regex"),
        (PYTHON + 'send = "1"\ntimeout = 5', 5, '"90s"'),
        (PYTHON + 'send = "1"\narguments.cwd = "/"', 3, "no argument"),
        (PYTHON + 'send_env = "NOT_SET"', 3, "NOT_SET"),
        ('[[step]]\nsend = "1"', 1, "begin with an exec"),
        ('[files]\n"../out" = ""', 2, "fresh folder"),
        ('\n[[check]]\nrun = ""', 2, "empty"),
        ("format = 2\nnovelty = 1", 1, "format 1"),
        ("", 1, "no [[step]]"),
        (PYTHON + 'send = "1"\nmatches = "("', 3, "regex"),
        (PYTHON + 'send = "1"\nnumber = "many"', 3, "must be a number"),
        (PYTHON + 'send = "1"\ntolerance = 1', 3, "needs a number"),
        (PYTHON + 'send = "1"\nnumber = 1\ntolerance = -1', 3, '"1%"'),
        ("\n[answer]", 2, "needs one of"),
        ("[values]\nPort = { from = 1, to = 2 }", 2, "small letters"),
        ("[values]\nn = { from = 2, to = 1 }", 2, "no smaller"),
        ("[values]\nn = 3", 2, "from = 1"),
        ('values.n.letters = 3\ntask = "{{m}}"', 2, "has no m"),
        ('values.n.letters = 3\nsetup = "echo {{n}}"', 2, '"$n"'),
        ('values.n.run = "echo 1"\nfiles.f = "{{n}}"', 2, "only worked out after"),
        ('[files]\nf = { base64 = "?" }', 2, "base64"),
    ],
)
def test_bad_file_names_line_and_cause(place, workflow, line, cause):
    error = evaluate(place, workflow, code=2)
    assert f"w.toml, line {line}:" in error and cause in error, error


def test_nothing_runs_if_any_file_is_bad(place):
    workflow = f'setup = "touch {place.work}/ran"\n' + EXAMPLE
    assert "missing.toml" in evaluate(place, workflow, "missing.toml", code=2)
    assert not (place.work / "ran").exists()


@pytest.mark.parametrize(
    "start, said",
    [
        ('setup = "echo oops; false; true"\n', "setup exited with code 1\n  | oops"),
        ('command_timeout = "2s"\nsetup = "sleep 600"\n', "setup took over 2s"),
        ('values.n.run = "true"\n', "the script for n printed nothing"),
        ('values.n.run = "echo x"\nanswer.number = "{{n}}"\n', 'must be a number, not "x"'),
        ('[[check]]\nrun = "echo 14"\nexpect = "4"\n', "only as part of another number"),
        ('[[check]]\nrun = "echo 41"\nexpect = "42"\n', 'its output lacks "42"'),
    ],
)
def test_teardown_runs_after_a_failure(place, start, said):
    workflow = f'teardown = "touch $REPLHOLD_EVAL_SOURCE/down"\n{start}[[step]]\nexec = "true"'
    assert said in evaluate(place, workflow, code=1)
    assert (place.work / "down").exists()


def test_values_reach_files_steps_and_checks_as_text(place):
    workflow = r"""
        setup = 'printf %s "$odd" > odd'
        [values]
        odd = { one_of = ["$(touch x) \"a.(b\" {{n}}"] }
        n = { from = 100, to = 999 }
        twice = { run = 'echo $((n * 2))' }
        again = { run = 'echo "$twice"' }
        [files]
        n = "{{n}} {{other}}"
        tool = { base64 = "ZWNobyD/Cg==", executable = true }
        [[step]]
        exec = "cat odd n"
        matches = '^{{odd}}{{n}} \{\{other\}\}$'
        [[step]]
        exec = "echo $(({{n}} + {{n}}))"
        number = "{{again}}"
        [[check]]
        run = 'test ! -e x; test -x tool; od -An -tx1 tool'
        expect = "20 ff 0a"
    """
    assert "1/1" in evaluate(place, workflow)


def test_a_session_outlives_a_host_that_a_step_kills(place):
    workflow = f"""{PYTHON}send = "x = 42"
        [[step]]
        kill_host = true
        expect = "python3 -q"
        [[step]]
        send = "x"
        equals = "42"
        [[check]]
        run = "grep -ho 'mcp:[0-9]*' $REPLHOLD_HOME/*/*/runs/*/events.jsonl | sort -u | wc -l"
        equals = "2"
    """
    assert "1/1" in evaluate(place, workflow)


def test_input_from_the_environment_is_not_in_a_failures_transcript(place):
    place.env["WORD"] = "len('tin-kettle')"
    report = evaluate(place, PYTHON + 'send_env = "WORD"\nexpect = "9"', code=1)
    assert ">>> ***" in report and "tin-kettle" not in report


def test_steps_drive_a_busy_program_with_keys_and_controls(place, probe):
    workflow = """
        env.WHERE = "{folder}/sub/note"
        files."sub/note" = "kept"
        [[step]]
        exec = "python3 -q"
        [[step]]
        send = "import os, time; print(open(os.environ['WHERE']).read()); time.sleep(600)"
        status = "running"
        expect = "kept"
        [[step]]
        control = "interrupt"
        expect = "KeyboardInterrupt"
        [[step]]
        control = "resize"
        arguments = { columns = 77 }
        [[step]]
        raw = "os.get_terminal_size()"
        keys = "enter"
        expect = "columns=77"
        [[step]]
        tool = "session_list"
        expect = "python3 -q"
        [[step]]
        keys = ["ctrl-d"]
        exit_code = 0
    """
    assert "1/1" in evaluate(place, workflow)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, "timeout"])
def test_no_process_is_left_when_a_run_is_cut_short(place, how):
    pids = place.work / "pids"
    (place.work / "w.toml").write_text(f"""
        task = "Wait."
        setup = "env -i setsid sh -c 'echo $$ >> {pids}; exec sleep 600' &"
        teardown = "pwd > {place.work}/down"
        [[step]]
        exec = "echo $PPID $$ >> {pids}; exec sleep 600"
        timeout = "10m"
        [[check]]
        run = "true"
    """)
    agent = f"sh -c 'setsid sleep 600 & echo $! $$ >> {pids}; exec sleep 600'"
    flags = ["--baseline", agent, "--timeout", "2s"] if how == "timeout" else []
    command = [BINARY, "eval", "w.toml", *flags]
    with subprocess.Popen(command, cwd=place.work, env=place.env, stdout=subprocess.PIPE) as run:
        until(lambda: pids.exists() and len(pids.read_text().split()) == 3, "all three started")
        if how != "timeout":
            run.send_signal(how)
        report = run.communicate(timeout=PATIENCE)[0].decode()

    def is_cleared():
        folder = (place.work / "down").exists() and (place.work / "down").read_text().strip()
        return folder and not Path(folder).exists()

    if how == signal.SIGKILL:
        until(is_cleared, "the run cleared up by itself")
    else:
        assert run.returncode == (1 if how == "timeout" else 128 + how)
        assert ("stopped after 2s" if how == "timeout" else "Interrupted") in report
    assert is_cleared() and not [pid for pid in pids.read_text().split() if is_alive(pid)]


def test_first_interrupt_lets_a_teardown_finish(place):
    teardown = f"kill -INT $PPID; for i in $(seq 50); do ls; done; touch {place.work}/down"
    evaluate(place, f'teardown = "{teardown}"\n[[step]]\nexec = "true"', code=130)
    assert (place.work / "down").exists()


def test_a_part_of_a_word_is_not_said_to_be_in_the_prompt(place):
    steps = '[[step]]\nexec = "bash --norc"\n[[step]]\nsend = "echo a"\nexpect = "b"'
    assert "in the prompt" not in evaluate(place, steps, code=1)
