"""`replhold eval` playing steps, and `replhold save`."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
import tomllib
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
        ('[[check]]\nrun = "echo 41"\nexpect = "42"\n', 'did not print "42"'),
    ],
)
def test_teardown_runs_after_a_failure(place, start, said):
    workflow = f'teardown = "touch $REPLHOLD_EVAL_SOURCE/down"\n{start}[[step]]\nexec = "true"'
    assert said in evaluate(place, workflow, code=1)
    assert (place.work / "down").exists()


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


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, "timeout"])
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
    assert run.returncode == (1 if how == "timeout" else 128 + how)
    assert ("stopped after 2s" if how == "timeout" else "Interrupted") in report
    assert not [pid for pid in pids.read_text().split() if is_alive(pid)]
    assert not Path((place.work / "down").read_text().strip()).exists()


def test_first_interrupt_lets_a_teardown_finish(place):
    teardown = f"kill -INT $PPID; for i in $(seq 50); do ls; done; touch {place.work}/down"
    evaluate(place, f'teardown = "{teardown}"\n[[step]]\nexec = "true"', code=130)
    assert (place.work / "down").exists()


def saved(place, session_id="s"):
    done = place.cli("save", session_id)
    assert done.returncode == 0, done.stderr
    return done.stdout, tomllib.loads(done.stdout)["step"]


def test_saved_session_repeats(place, host):
    awkward = "text = '''a\\\\b \"\"\" é\n[[step]]'''\nprint(len(text))"
    host.repl()
    host.send(awkward).expect("18")
    host.send("object()")
    host.send("while True: pass", timeout_ms=300).expect(status="running")
    host.control("interrupt")
    host.raw("6 * 7", keys=["enter"]).expect("42")
    assert saved(place)[1][-1] == {"raw": "6 * 7", "keys": ["enter"], "expect": "42"}
    host.send("exit(3)")
    host.control("close")
    text, steps = saved(place)
    assert steps[:3] == [
        {"exec": "python3 -q"},
        {"send": awkward, "expect": "18"},
        {"send": "object()"},
    ]
    assert steps[-1] == {"send": "exit(3)", "exit_code": 3}
    evaluate(place, text)
    evaluate(place, text.replace("6 * 7", "6 * 8"), code=1)


def test_saved_password_is_a_placeholder_to_fill(place, host):
    host.repl("python3 -c 'import getpass; print(len(getpass.getpass()))'")
    host.send("tin-kettle").expect("10")
    text, steps = saved(place)
    assert "tin-kettle" not in text and steps[1]["send_env"] == "UNRECORDED_INPUT_1"
    assert "UNRECORDED_INPUT_1 is not set" in evaluate(place, text, code=2)
    place.env["UNRECORDED_INPUT_1"] = "tin-kettle"
    evaluate(place, text)
    place.env["UNRECORDED_INPUT_1"] = "tin-pot"
    assert "tin-pot" not in evaluate(place, text, code=1)


def test_saved_kernel_repeats_with_the_cells_before_its_fork(place, host):
    host.cell("x = 40; x + 1")
    host.state("fork", name="copy")
    host.cell("1 / 0", session_id="copy")
    host.cell("x + int(input('n? '))", session_id="copy")
    host.send("2", "copy").expect(has="42")
    host.control("close", "copy")
    text, steps = saved(place, "copy")
    assert steps[0] == {"cell": "x = 40; x + 1", "expect": "41"}
    assert steps[1]["error"] == "ZeroDivisionError"
    assert steps[3:] == [{"send": "2", "expect": "42"}, {"control": "close"}]
    evaluate(place, text)


def test_saved_kernel_leaves_out_what_was_undone(place, host):
    host.cell("x = 1")
    host.state("undo").expect()
    host.cell("'x' in dir()")
    text, steps = saved(place, "python")
    assert steps == [{"cell": "'x' in dir()", "expect": "False"}]
    evaluate(place, text)


def test_save_overwrites_only_when_told(place, host):
    host.start("echo hello")
    target = place.work / "w.toml"
    target.write_text("mine")
    assert "--force" in place.cli("save", "s", "-o", "w.toml").stderr
    assert target.read_text() == "mine"
    assert place.cli("save", "s", "-o", "w.toml", "--force").returncode == 0
    (step,) = tomllib.loads(target.read_text())["step"]
    assert step == {"exec": "echo hello", "expect": "hello", "exit_code": 0}
    assert 'No session "t"' in place.cli("save", "t").stderr
