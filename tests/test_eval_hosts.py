"""`replhold eval --host` on the real hosts, with a scripted model, after `replhold install`."""

import json

import pytest
from host import BINARY
from model_api import Call, HostCall, Say
from real_hosts import Claude, Codex, Gemini

WORKFLOW = """
task = "Add up numbers.txt in Python."
uses = "python"
values.a = { from = 1000, to = 9999 }
values.sum = { run = "echo $((a + 7))" }
files."numbers.txt" = "{{a}}\\n7\\n"
answer.number = "{{sum}}"
"""
ADD = "print('sum', sum(map(int, open('numbers.txt'))))"


def shell(real, command):
    if isinstance(real, Claude):
        return HostCall("Bash", command=command)
    return HostCall("exec_command", cmd=command)


def total(result):
    return result.text.partition("sum ")[2].split()[0]


def evaluate(real, script, *flags):
    (real.place.work / "w.toml").write_text(WORKFLOW)
    server = "replhold_eval" if isinstance(real, Codex) else "replhold"
    model = real.play(script, [BINARY, "eval", "w.toml", "--json", *flags], server=server)
    report = json.loads(model.output)
    return model, report, {result["mode"]: result["runs"][0] for result in report["results"]}


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_one_command_compares_the_model_with_us_and_with_only_its_shell(place, kind):
    real = kind(place)
    real.install()
    settings = real.settings.read_text()

    def script():
        result = yield Call("shell_exec", command="python3 -q", input=ADD)
        yield Say(f"I used a session.\nANSWER: {total(result)}")
        result = yield shell(real, f"{BINARY} exec python3; cd /; {BINARY} ls")
        assert result.text.count("baseline, which has no replhold") == 2, result
        result = yield shell(real, f'python3 -c "{ADD}"')
        return f"ANSWER: {total(result)}"

    model, report, runs = evaluate(real, script(), "--host", real.name, "--", "--model", "chosen")
    with_us, without = (json.dumps(model.requests[index]) for index in (0, 2))
    assert {request["model"] for request in model.requests} == {"chosen"}
    assert with_us.count("Start a command on a terminal that lasts") == 1
    for trace in ["shell_exec", "mcp__replhold", "replhold-sessions", "replhold:"]:
        assert trace not in without, trace
    assert "replhold-sessions" not in with_us, "the two sides must differ by the server alone"

    agent, baseline = runs["agent"], runs["baseline"]
    assert agent["passed"] and baseline["passed"] and agent["seed"] == baseline["seed"]
    assert (agent["calls"], agent["tool_calls"], baseline["tool_calls"]) == (1, 1, 2)
    # The scripted model charges one token each way for a request.
    assert (agent["input_tokens"], baseline["output_tokens"]) == (2, 3)
    assert ("cost_usd" in agent) == (kind is Claude)
    assert [summary["input_tokens"] for summary in report["summary"]] == [2, 3]
    with open(baseline["transcript_file"]) as transcript:
        assert "numbers.txt" in transcript.read().partition("→")[2]
    assert not list(place.state.glob("workspaces/*/runs/*")), "the user's state was used"
    assert kind is Claude or real.settings.read_text() == settings


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini])
def test_a_baseline_of_the_users_own_making_gets_no_installed_server(place, kind):
    real = kind(place)
    real.install()
    command = {
        Claude: "claude -p --output-format json",
        Codex: "codex exec --json --skip-git-repo-check",
        Gemini: "gemini --model gemini-2.5-pro --output-format json -p {prompt}",
    }[kind]

    def script():
        return "It is 1."
        yield

    # An agent that passes keeps the exit code at 0.
    adder = "python3 -c " + json.dumps(ADD)
    (place.work / "w.toml").write_text(WORKFLOW.replace('uses = "python"', ""))
    flags = ["--json", "--agent", adder, "--baseline", command]
    model = real.play(script(), [BINARY, "eval", "w.toml", *flags])
    assert not model.tools and "shell_exec" not in json.dumps(model.requests[0]["tools"])
    (run,) = json.loads(model.output)["results"][1]["runs"]
    assert (run["verdict"], run["answer"], run["output_tokens"]) == ("wrong", "It is 1.", 1)


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_host_that_is_not_logged_in_has_crashed(place, kind):
    real = kind(place)
    real.env = {name: value for name, value in real.env.items() if not name.endswith("API_KEY")}
    (place.work / "w.toml").write_text(WORKFLOW)
    done = real.run(BINARY, "eval", "w.toml", "--json", "--host", real.name, "--timeout=60s")
    runs = [result["runs"][0] for result in json.loads(done.stdout)["results"]]
    assert done.returncode == 1 and [run["verdict"] for run in runs] == ["crashed"] * 2, runs
    assert runs[0]["failures"][0].startswith("the agent failed: ")
