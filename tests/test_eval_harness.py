"""Evaluations of many runs: folders, jobs, seeds, saved results and reports."""

import json
import shlex
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from host import BINARY, PATIENCE, until
from test_eval import evaluate

PASSES = '[[step]]\nexec = "true"'
ECHO = 'task = "{{n}}"\nvalues.n = { from = 1, to = 999999999 }\nanswer.number = "{{n}}"'


def write(place, **workflows):
    for name, text in workflows.items():
        path = place.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def report(place, *arguments, code=0):
    done = place.cli("eval", "--json", *arguments)
    assert done.returncode == code, done.stdout + done.stderr
    return json.loads(done.stdout)


def shell(script):
    return f"sh -c {shlex.quote(script)}"


def saved(folder):
    log = Path(folder) / "results.jsonl"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def test_a_folder_is_a_suite(place):
    others = {"s/_shared/x.toml": "?", "s/.x.toml": "?", "s/notes.md": "?"}
    write(place, **{"s/b.TOML": PASSES, "s/a/deep.toml": PASSES}, **others)
    names = ["s/a/deep.toml", "s/b.TOML"]
    assert [result["workflow"] for result in report(place, "s")["results"]] == names
    assert [entry["name"] for entry in report(place, "--list", "--", "s")] == names
    assert len(report(place, "s", "--only", "deep")["results"]) == 1
    for arguments, said in [(["s", "--only", "dep"], '"dep"'), ([place.home], "no .toml file")]:
        done = place.cli("eval", *arguments)
        assert done.returncode == 2 and said in done.stderr


def test_a_missing_program_stops_ones_own_workflow_before_it_starts(place):
    said = evaluate(place, f'needs = ["sh|none", "absent|none"]\n{PASSES}', code=2)
    assert "needs absent or none, which" in said


def test_jobs_run_at_once_and_none_ends_anothers_processes(place):
    """The first waits for the second to have been cleared away."""
    daemon = (
        'setup = "setsid sleep 600 & echo $! > pid"\ncheck = [{ run = "kill -0 $(cat pid)" }]\n'
    )
    one, two = place.work / "one", place.work / "two"
    first = f'touch {one}; until test -s {two} && ! test -e "$(cat {two})"; do sleep 0.05; done'
    second = f"until test -e {one}; do sleep 0.05; done; pwd > {two}"
    for name, script in {"s/1.toml": first, "s/2.toml": second}.items():
        write(place, **{name: f"{daemon}[[step]]\nexec = '{script}'\ntimeout = '60s'"})
    results = report(place, "s", "--jobs", "2")["results"]
    assert [result["workflow"] for result in results] == ["s/1.toml", "s/2.toml"]


def test_each_run_has_its_own_values_which_its_seed_repeats(place):
    write(place, **{"w.toml": ECHO})

    def answers(*flags):
        results = report(place, "w.toml", "--agent", "cat", "--baseline", "cat", *flags)["results"]
        agent, baseline = ([run["answer"] for run in result["runs"]] for result in results)
        assert agent == baseline
        return agent

    three = answers("--runs", "3", "--seed", "5")
    assert len(set(three)) == 3 and answers("--seed", "7") == three[2:]
    assert answers() != answers()


def test_an_agent_is_held_to_the_play_of_its_own_seed(place):
    workflow = ECHO + '\n[[step]]\nexec = "expr 1 + {{n}} - 1"\nexpect = "{{n}}"'
    agent = shell(f"read -r n; {BINARY} exec -- expr 0 + $n | tail -1")
    assert "3/3" in evaluate(place, workflow, "--agent", agent, "--runs", "3", "--jobs", "2")


def test_results_are_saved_as_they_come_and_an_evaluation_is_resumed(place):
    write(place, **{"w.toml": ECHO})
    count, go = place.work / "count", place.work / "go"
    # The second run crashes and the third hangs, until it is told to go.
    script = f"echo >> {count}; test -e {go} || case $(wc -l < {count}) in 2) exit 1;;"
    flags = ["w.toml", "--runs", "3", "--agent", shell(f"{script} 3) sleep 600;; esac; cat")]
    command = [BINARY, "eval", *flags, "--out", "out", "--junit", "new/junit.xml"]
    with subprocess.Popen(command, cwd=place.work, env=place.env, stdout=subprocess.PIPE) as run:
        until(lambda: count.exists() and count.read_text() == "\n" * 3, "the third run")
        first, second = saved(place.work / "out")
        run.send_signal(signal.SIGINT)
        assert "CRASH w.toml (agent, run 2, seed" in run.communicate(timeout=PATIENCE)[0].decode()
    assert (first["verdict"], second["verdict"], second["run"]) == ("passed", "crashed", 2)
    *_, last = ElementTree.parse(place.work / "new/junit.xml").iter("error")
    assert "interrupted" in last.get("message")
    assert "--resume" in place.cli("eval", *flags, "--out", "out").stderr

    go.touch()
    with (place.work / "out/results.jsonl").open("a") as log:
        log.write('{"torn')
    (result,) = report(place, *flags, "--resume", "out")["results"]
    assert [run["seed"] - first["seed"] for run in result["runs"]] == [0, 1, 2]
    assert result["passes"] == 3 and count.read_text() == "\n" * 5
    done = place.cli("eval", "./w.toml", *flags[1:], "--resume", "out")
    assert count.read_text() == "\n" * 5 and "Runs kept: 3. Runs to make: 0." in done.stderr
    write(place, **{"w.toml": ECHO + "\n# edited"})
    report(place, *flags, "--resume", "out")
    assert count.read_text() == "\n" * 8


def test_a_run_that_timed_out_is_made_again_only_with_more_time(place):
    write(place, **{"w.toml": ECHO})
    flags = ["w.toml", "--agent", shell(f"test -e {place.work}/go || sleep 600; cat"), "--timeout"]
    report(place, *flags, "100ms", "--out", "out", code=1)
    (place.work / "go").touch()
    report(place, *flags, "100ms", "--resume", "out", code=1)
    assert len(saved(place.work / "out")) == 1
    report(place, *flags, "1m", "--resume", "out")


def test_steps_that_fail_for_one_seed_cost_only_that_run(place):
    once = f"mkdir {place.work}/played 2>/dev/null && exit 1; true"
    write(place, **{"w.toml": f"{ECHO}\n[[step]]\nexec = '{once}'\ngraded = false"})
    played, graded = report(place, "w.toml", "--agent", "cat", "--runs", "2", code=1)["results"]
    assert (played["mode"], played["passes"], graded["passes"]) == ("steps", 0, 1)


def test_a_failed_tear_down_does_not_lower_a_rate(place):
    write(place, **{"w.toml": f'teardown = "false"\n{ECHO}'})
    (summary,) = report(place, "w.toml", "--agent", "cat", code=1)["summary"]
    assert (summary["verdicts"], summary["pass_at_k"]) == ({"error": 1}, {"1": 1})


@pytest.mark.parametrize(
    "agent, said",
    [("MODE=x cat", "no shell"), ("echo | cat", "no shell"), ("echo {promt}", "Only {prompt}")],
)
def test_a_command_that_will_not_do_what_it_seems_to_is_pointed_out(place, agent, said):
    write(place, **{"w.toml": ECHO})
    assert said in place.cli("eval", "w.toml", "--agent", agent).stderr


def test_a_key_that_slid_under_a_table_is_explained(place):
    assert "uses belongs above" in evaluate(place, f'{PASSES}\nuses = "sh"', code=2)


def test_an_agents_results_are_saved_without_being_asked_for(place):
    write(place, **{"w.toml": ECHO})
    done = report(place, "w.toml", "--agent", "cat")
    assert Path(done["saved_in"]).parent == place.state / "evals"
    assert [line["passed"] for line in saved(done["saved_in"])] == [True]


@pytest.fixture
def mixed(place):
    """Of four runs each: one workflow always passes, one twice, and one cannot be set up."""
    task = 'task = "{}"\nanswer.equals = "yes"\n'.format
    write(place, **{"s/always.toml": task("always"), "s/half.toml": task("half")})
    write(place, **{"s/unset.toml": 'setup = "false"\n' + task("unset")})
    count = place.work / "count"
    odd = f"echo >> {count}; case $(wc -l < {count}) in 1) printf '<no>&\\033';; 2) exit 3;;"
    agent = shell(f"case $(cat) in always) echo yes;; *) {odd} *) echo yes;; esac;; esac")
    return ["s", "--runs", "4", "--agent", agent, "--baseline", "echo no"]


def test_the_summary_has_rates_and_keeps_crashes_apart(place, mixed):
    agent, baseline = report(place, *mixed, code=1)["summary"]
    assert agent["verdicts"] == {"passed": 6, "wrong": 1, "crashed": 1, "error": 4}
    assert agent["pass_at_k"] == pytest.approx({"1": 0.75, "2": 11 / 12, "3": 1, "4": 1})
    assert agent["pass_all_k"] == pytest.approx({"1": 0.75, "2": 7 / 12, "3": 0.5, "4": 0.5})
    assert baseline["pass_at_k"]["4"] == 0


def test_text_and_junit_name_each_failure_with_its_transcript(place, mixed):
    lines = place.cli("eval", *mixed, "--junit", "junit.xml").stdout.splitlines()
    assert [line.split() for line in lines[-3:]] == [
        ["pass@1", "75.0%", "0.0%"],
        ["pass@4", "100.0%", "0.0%"],
        ["pass^4", "50.0%", "0.0%"],
    ]
    assert "CRASH s/half.toml (agent, run 2)" in lines and "  | [task] half" in lines
    agent, baseline = ElementTree.parse(place.work / "junit.xml").getroot()
    assert agent.attrib == dict(name="agent", tests="12", failures="1", errors="5", skipped="0")
    assert (baseline.get("failures"), baseline.get("skipped")) == ("0", "12")
    wrong = agent.find("testcase[@name='s/half.toml (run 1)']")
    assert 'is not "yes"' in wrong.find("failure").get("message")
    assert "<no>&" in wrong.find("system-out").text


def test_a_report_that_cannot_be_written_is_known_before_any_run(place):
    workflow = f'setup = "touch {place.work}/ran"\n{PASSES}'
    for flag in ("--junit", "--out"):
        assert "w.toml/x" in evaluate(place, workflow, flag, "w.toml/x", code=2)
    assert not (place.work / "ran").exists()


def test_a_failed_step_comes_with_its_sessions_transcript(place):
    write(place, **{"w.toml": '[[step]]\nexec = "sh"\n[[step]]\nsend = "expr 6 + 1"\nequals = "8"'})
    (run,) = report(place, "w.toml", code=1)["results"][0]["runs"]
    assert run["failures"][0].startswith("step 2") and "expr 6 + 1\n7\n" in run["transcript"]
