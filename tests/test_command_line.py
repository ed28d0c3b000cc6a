"""The tools from a shell, on the same sessions as a host's."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from host import BINARY, python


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
