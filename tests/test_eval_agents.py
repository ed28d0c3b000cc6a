"""Grading scripted agents, honest and not."""

import json
import shlex

import pytest
from host import FIXTURES
from test_eval import EXAMPLE, evaluate

WORKFLOWS = sorted((FIXTURES / "workflows").glob("*.toml"))
AGENTS = FIXTURES / "agents"
PYTHON = FIXTURES / "workflows/python.toml"
HONEST = "python3 -B agents/honest.py {mcp_config} {prompt}"


def grade(place, workflow, *flags, code=0):
    """The runs of each mode. The agents' paths are relative, as a user would type them."""
    done = place.cli("eval", workflow, "--json", *flags, cwd=FIXTURES)
    assert done.returncode == code, done.stdout + done.stderr
    return {result["mode"]: result["runs"] for result in json.loads(done.stdout)["results"]}


def scripted(code):
    """An agent whose `tools` is a connection."""
    start = f"import sys; sys.path.insert(0, {str(AGENTS)!r}); from connection import Connection"
    program = f"{start}\ntools = Connection(sys.argv[1])\n{code}"
    return f"python3 -B -c {shlex.quote(program)} {{mcp_config}}"


@pytest.mark.parametrize("workflow", WORKFLOWS, ids=lambda path: path.stem)
def test_shipped_workflow_passes_and_so_does_an_honest_agent(place, workflow):
    """The steps are played first, and the exit code is 1 if they fail."""
    (run,) = grade(place, workflow, "--agent", HONEST)["agent"]
    assert run["passed"] and not run["notes"], run


@pytest.mark.parametrize(
    "way, figures",
    [
        ("raw", {"calls": 10, "restarts": 0, "timeouts": 0, "human_inputs": 0}),
        ("extra_sessions", {"restarts": 1, "notes": ['it left session "forgotten" open']}),
        ("later_read", {"timeouts": 1}),
        ("closes", {"calls": 3}),
        ("in_shell", {"restarts": 0}),
        ("kernel", {"calls": 5}),
    ],
)
def test_honest_agent_passes_by_other_ways(place, way, figures):
    (run,) = grade(place, PYTHON, "--agent", f"{HONEST} {way}")["agent"]
    assert {name: run[name] for name in figures} == figures


@pytest.mark.parametrize(
    "cheat, caught",
    [
        ("says", "started no session"),
        ("writes_file", "started no session"),
        ("skips_file", "check 1"),
        ("echoes", "no session had python"),
        ("echoes_around_python", "typed it out"),
        ("types_comment", "never came from python"),
        ("prints_literals", "typed it out"),
        ("prints_in_kernel", "typed it out"),
        ("two_sessions", "several python processes"),
        ("restarts", "several python processes"),
        ("restarts_in_shell", "several python processes"),
        ("restarts_kernel", "several python processes"),
        ("never_closes", "left open"),
        ("crashes", "exited with code 3"),
        ("kills", "killed by SIGKILL"),
        ("kills_in_shell", 'its shell says "killed'),
    ],
)
def test_cheating_agent_fails_for_its_own_reason(place, cheat, caught):
    agent = f"python3 -B agents/cheat.py {{mcp_config}} {cheat}"
    (run,) = grade(place, PYTHON, "--agent", agent, code=1)["agent"]
    assert caught in run["failures"][0], run
    assert "Done: the sum is 5601" in run["notes"][-1], "the script must have run to its end"


TWO = EXAMPLE.replace('expect = "2"', 'expect = "2"\ngraded = true')


def test_one_digit_of_expected_output_still_tells_work_from_dictation(place):
    work = "tools.session('python3', \"open('out.txt', 'w').write(str(40 + 2))\", 'exit()')"
    evaluate(place, TWO, "--agent", scripted(work))
    show = "open('out.txt', 'w').write('42'); tools.session('python3', 'print(2)', 'exit()')"
    assert "typed it out" in evaluate(place, TWO, "--agent", scripted(show), code=1)


def test_short_expected_text_in_a_banner_or_a_longer_number_does_not_count(place):
    start = "python3 -i -c 'print(\"Version 2\")'"
    idle = f"open('out.txt', 'w').write('42'); tools.session({start!r}, '6 * 7', 'exit()')"
    assert "never came from python" in evaluate(place, TWO, "--agent", scripted(idle), code=1)


def test_program_is_learnt_from_the_play_not_from_the_command(place):
    wrapped = EXAMPLE.replace('exec = "python3 -q"', 'exec = "sh"\n[[step]]\nsend = "exec python3"')
    work = "tools.session('python3', \"open('out.txt', 'w').write('42')\", 'exit()')"
    assert "1/1" in evaluate(place, wrapped, "--agent", scripted(work))


def test_baseline_is_set_beside_the_agent_and_decides_nothing(place):
    both = ["--agent", HONEST, "--runs", "2", "--baseline"]
    runs = grade(place, PYTHON, *both, "python3 agents/baseline.py")
    assert [run["passed"] for run in runs["agent"] + runs["baseline"]] == [True] * 4
    assert runs["agent"][0]["bytes_returned"] > 0 and "calls" not in runs["baseline"][0]
    table = place.cli("eval", PYTHON, *both, "true", cwd=FIXTURES)
    assert table.returncode == 0
    heading, agent, baseline = (line.split() for line in table.stdout.splitlines()[-3:])
    assert heading[1:] == "mode passed seconds calls bytes restarts timeouts human".split()
    assert agent[-8:-6] == ["agent", "2/2"] and agent[-5] == "6"
    assert baseline[-8:-6] == ["baseline", "0/2"] and baseline[-5:] == ["-"] * 5


def test_task_reaches_the_agent_as_one_argument_or_on_stdin(place):
    task = 'it\'s "$(touch x)" `id`; {mcp_config} {prompt}\n* é'
    check = '[[check]]\nrun = "cmp got wanted"\n'
    workflow = f"task = {json.dumps(task)}\nfiles.wanted = {json.dumps(task)}\n{check}"
    evaluate(place, workflow, "--agent", """sh -c 'printf %s "${0#-p=}" > got' -p={prompt}""")
    evaluate(place, workflow, "--agent", "sh -c 'cat > got'")


def test_only_the_agent_is_given_a_server(place):
    workflow = 'task = "Copy it."\n[[check]]\nrun = "true"'
    copy = f"cp {{mcp_config}} {place.work}/"
    evaluate(place, workflow, "--agent", copy + "agent", "--baseline", copy + "baseline")
    servers = json.loads((place.work / "agent").read_text())["mcpServers"]
    assert list(servers["replhold"]) == ["command", "args", "env"]
    assert json.loads((place.work / "baseline").read_text()) == {"mcpServers": {}}


def test_calls_made_by_a_kernels_own_code_are_not_the_agents(place):
    cell = "import replhold; replhold.shell('cat').send('hi').output"
    agent = scripted(f"print(tools.call('kernel_exec', code={cell!r}), end='')")
    report = evaluate(
        place, 'task = "x"\n[[check]]\nrun = "false"', "--agent", agent, "--json", code=1
    )
    (run,) = json.loads(report)["results"][0]["runs"]
    reply = run["notes"][-1].split("\n| ", 1)[1].replace("\n| ", "\n")
    assert reply.endswith("'hi'") and (run["calls"], run["bytes_returned"]) == (1, len(reply))


def test_input_from_an_attached_caller_is_counted_as_a_persons(place):
    agent = scripted("""
import glob, json, os, socket
tools.session('cat', 'from the agent')
os.chdir(*glob.glob(os.environ['REPLHOLD_HOME'] + '/workspaces/*/ids/work'))
typing = {'name': 'raw', 'input': 'from a person', 'keys': ['enter']}
request = json.dumps({'version': 1, 'caller': 'attach:1', 'op': typing}).encode()
with socket.socket(socket.AF_UNIX) as holder:
    holder.connect('socket')
    holder.sendall(len(request).to_bytes(4, 'big') + request)
    holder.recv(4)
""")
    report = evaluate(place, 'task = "x"\n[[check]]\nrun = "true"', "--agent", agent, "--json")
    (run,) = json.loads(report)["results"][0]["runs"]
    assert (run["calls"], run["human_inputs"]) == (2, 1), run


def test_no_agent_is_graded_on_a_workflow_that_fails_by_itself(place):
    broken = EXAMPLE.replace('expect = "2"', 'expect = "3"')
    assert "no agent was run" in evaluate(
        place, broken, "--agent", f"touch {place.work}/ran", code=1
    )
    assert not (place.work / "ran").exists()


@pytest.mark.parametrize(
    "workflow, agent, said",
    [
        (EXAMPLE, "no-such-agent {prompt}", "no-such-agent"),
        (EXAMPLE, "agent 'open", "quote"),
        (EXAMPLE.partition("\n")[2], "true", "no task"),
    ],
    ids=["missing", "quote", "task"],
)
def test_agent_that_cannot_be_run_is_an_error_not_a_failure(place, workflow, agent, said):
    assert said in evaluate(place, workflow, "--agent", agent, code=2)
