"""The tools from a shell, on the same sessions as a host's."""

import json
import pty
import re
import subprocess
from pathlib import Path

import pytest
from host import BINARY, python, until


def test_story_on_the_command_line(host, place):
    started = place.cli("exec", "--id", "s", "--env", "N=40", "python3", "-q")
    assert started.stdout == 'session_id=s status=awaiting_input prompt=">>> "\n'
    place.cli("send", "s", input="\ufeffimport os\r\ntotal = int(os.environ['N'])\r\n")
    assert place.cli("send", "s", "-2 * -1 + total").stdout.endswith("\n42\n")
    assert place.cli("send", "s", "total", "--keys", "enter").stdout.endswith("\n40\n")
    assert place.cli("read", "s", "--grep", "^42").stdout.endswith(": 42\n")
    host.read().expect("")
    assert "status=completed" in place.cli("control", "s", "close").stdout
    refused = place.cli("send", "s", "1")
    assert refused.returncode == 1 and "was closed" in refused.stderr


def test_words_of_a_command_stay_words(place):
    assert place.cli("exec", "echo", "$HOME; a'b").stdout.endswith("\n$HOME; a'b\n")
    assert place.cli("exec", "echo $((6 * 7))").stdout.endswith("\n42\n")


def test_cell_shares_the_kernel_and_saves_images(host, place):
    place.env["TMPDIR"] = str(place.work)
    code = "from PIL import Image\ntotal = 42\nImage.new('RGB', (4, 4))"
    printed = place.cli("cell", "--python", python("3.13", full=True), code).stdout
    assert Path(re.search(r"image is in (\S+)\]", printed)[1]).read_bytes()[:4] == b"\x89PNG"
    host.cell("total").expect("42")


def test_logs_follow_to_the_end_and_consume_nothing(host, place):
    script = "until [ -e $0 ]; do sleep 0.02; done"
    host.start(f"sh -c '{script}' one; echo one; sh -c '{script}' two; printf two", timeout_ms=0)
    options = {"cwd": place.work, "env": place.env, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([BINARY, "logs", "-f", "s"], **options) as following:
        (place.work / "one").touch()
        assert following.stdout.readline() == "one\n"
        (place.work / "two").touch()
        assert following.stdout.read() == "two\n"
    assert place.cli("logs", "s").stdout == "one\ntwo\n"
    host.read().expect("one\ntwo")


def test_ls_as_json_and_across_workspaces(host, place):
    host.repl("cat")
    place.cli("exec", "--id", "far", "exit 3", cwd=place.home)
    (here,) = json.loads(place.cli("ls", "--json").stdout)
    assert (here["session_id"], here["status"], here["command"]) == ("s", "awaiting_input", "cat")
    everywhere = json.loads(place.cli("ls", "--json", "--all-workspaces").stdout)
    found = {(entry["workspace"], entry["exit_code"]) for entry in everywhere}
    assert found == {(str(place.work), None), (str(place.home), 3)}
    assert str(place.home) in place.cli("ls", "--all-workspaces").stdout


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completions_are_valid_for_their_shell(place, shell):
    script = place.cli("completions", shell).stdout
    assert "attach" in script
    subprocess.run([shell, "-n"], input=script, text=True, check=True)


def printed_json(done, returncode=0):
    assert (done.returncode, done.stderr) == (returncode, "")
    return json.loads(done.stdout)


def test_call_reaches_every_tool(host, place):
    calls = [
        ("shell_exec", ["command=echo $A; cat", "session_id=s", 'env={"A": "b=c"}'], "\nb=c\n"),
        ("shell_send", ["session_id=s", "input=-"], "\npiped\n"),
        ("shell_send_raw", ["session_id=s", "input=a=b", "keys=enter"], "\na=b\n"),
        ("session_read", ["session_id=s", "grep=^a", "max_lines=1"], "matches=1"),
        ("session_list", [], "sessions=1"),
        ("session_control", ["session_id=s", "action=close"], "status=completed"),
        ("kernel_exec", ["code=rows = [1]; 42", "--timeout-ms=60000"], "\n42\n"),
        ("kernel_state", ["action=vars"], "\nrows"),
        ("playbook", ["action=put", "name=a", "text=A lesson."], "version=1"),
    ]
    assert [tool for tool, _, _ in calls] == [tool["name"] for tool in host.tools()]
    described = place.cli("call", "--help").stdout
    for tool, arguments, shown in calls:
        done = place.cli("call", tool, *arguments, input="piped")
        assert shown in done.stdout, (done.stdout, done.stderr)
        assert tool in described
    assert host.call("playbook", action="get", name="a").fields["author"].startswith("user")


@pytest.mark.parametrize(
    ("arguments", "naming"),
    [
        (["shell"], "shell_exec, shell_send"),
        (["shell_exec", "echo hi"], "KEY=VALUE"),
        (["shell_exec", "command=a", "command=b"], "twice"),
        (["shell_exec", "command=a", "interactive=maybe"], "true or false"),
        (["session_list", "all=true"], "takes none"),
    ],
)
def test_a_mistaken_call_is_explained(place, arguments, naming):
    done = place.cli("call", *arguments)
    assert done.returncode == 1 and naming in done.stderr and not done.stdout


def test_json_has_typed_fields_and_exact_output(place):
    done = place.cli("exec", "--json", "--id", "7", r"printf '\n[replhold: x]\n\n'; exit 3")
    fields = {"session_id": "7", "status": "completed", "exit_code": 3}
    assert printed_json(done) == {**fields, "output": "\n[replhold: x]\n", "notes": []}
    (row,) = printed_json(place.cli("call", "session_list", "--json"))["rows"]
    assert row.items() >= {**fields, "pid": place.meta("7")["pid"]}.items()
    cell = printed_json(place.cli("cell", "--json", "1 / 0"))
    assert (cell["cell"], cell["error"]) == (1, "ZeroDivisionError")
    refusal = printed_json(place.cli("send", "--json", "nope", "1"), returncode=1)
    assert "`replhold exec`" in refusal["refused"] and refusal["output"] == ""


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["exec", "true"], 0),
        (["exec", "exit 3"], 3),
        (["exec", "kill -TERM $$"], 143),
        (["exec", "cat"], 0),
        (["exec", "--background", "sleep 600"], 124),
        (["cell", "6 * 7"], 0),
        (["cell", "1 / 0"], 1),
        (["cell", "import os; os._exit(5)"], 5),
        (["call", "shell_exec", "command=exit 4"], 4),
        (["call", "session_list"], 0),
    ],
    ids=str,
)
def test_exit_status_is_the_programs_only_when_asked(place, command, status):
    subcommand, *rest = command
    assert place.cli(subcommand, "--exit-status", *rest).returncode == status
    assert place.cli(*command).returncode == 0


@pytest.mark.parametrize("options", [[], ["--grep", "0$"]], ids=["output", "matches"])
def test_a_cut_names_the_command_that_fetches_the_rest(place, options):
    place.cli("exec", "--id", "s", "seq 1000")
    cut = place.cli("read", "s", "--from-line", "1", "--max-chars", "300", *options).stdout
    assert "cut=true" in cut.split("\n")[0] and "\n500\n" not in cut and " 500\n" not in cut
    command = re.search(r"left out: `replhold (.*)`", cut)[1]
    assert "500" in place.cli(*command.split(), *options).stdout.split()


def test_advice_names_commands_and_never_tools(place):
    place.cli("exec", "--id", "ended", "true")
    until(lambda: not (place.run_folder("ended") / "socket").exists(), "its holder leaves")
    place.cli("exec", "--id", "s", "cat")
    advised = [
        (["send", "nope", "1"], "`replhold exec`"),
        (["send", "ended", "1"], "`replhold read ended`"),
        (["send", "s", "a\x03b"], "`replhold send --keys`"),
        (["send", "s", "--raw", r"a\n"], "--keys enter"),
        (["read", "s", "--grep", "a", "--screen"], "--wait-for or --screen"),
        (["exec", "--id", "ask", "read -s -p 'Password: '"], "`replhold read ask --wait-for .`"),
        (["logs", "nope"], "`replhold exec`"),
        (["close", "nope"], "`replhold exec`"),
        (["cell", "--id", "s", "1"], "`replhold send s`"),
        (["call", "shell_send", "input=1"], "`replhold exec`"),
        (["call", "kernel_state", "action=vars"], "`replhold cell`"),
    ]
    for command, advice in advised:
        done = place.cli(*command)
        said = done.stdout + done.stderr
        assert advice in said and not re.search(r"\b(shell|kernel)_|session_(?!id)", said), said


def test_a_dead_kernels_advice_can_be_run(place):
    place.cli("cell", "total = 42")
    place.cli("call", "kernel_state", "action=checkpoint", "name=kept")
    died = place.cli("cell", "import os; os._exit(1)").stdout
    command = re.search(r"`replhold (call .*?)`", died)[1].replace("NAME", "kept")
    assert place.cli(*command.split()).returncode == 0
    assert place.cli("cell", "total").stdout.endswith("\n42\n")


@pytest.mark.parametrize(
    "command", [["playbook", "get", "x"], ["call", "playbook", "action=get", "name=x"]], ids=str
)
def test_stored_text_cannot_control_a_terminal(host, place, command):
    text = "lesson \x1b]0;title\x07\x1b[2J\u202e\n"
    host.call("playbook", action="put", name="x", text=text).expect()
    assert text in place.cli(*command).stdout
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
        place.cli(*command, capture_output=False, stdout=terminal)
        shown = b""
        while b"202e" not in shown and b"\xe2\x80\xae" not in shown:
            shown += screen.read(4096)
    assert rb"lesson \u{1b}]0;title\u{7}\u{1b}[2J\u{202e}" in shown


def test_export_gives_what_is_sound_and_names_the_rest(host, place):
    for name, text in ("a", "one"), ("a", "two"), ("b", "fine"):
        host.call("playbook", action="put", name=name, text=text).expect()
    next(place.state.glob("workspaces/*/playbook/entries/a/1.toml")).write_text("")
    done = place.cli("playbook", "export")
    assert "fine" in done.stdout and "a/1.toml" in done.stderr and done.returncode == 1
