"""Claude Code, Codex and Gemini CLI, set up by `replhold install` and led by a scripted model."""

import json
import shutil

import pytest
from host import BINARY, python
from model_api import Call
from real_hosts import HOSTS, Claude, Codex, Gemini

PLOT = "import matplotlib.pyplot as plt\nanswer = 6 * 7\nplt.plot([1, 4, 9]);"


def first_run():
    started = yield Call("shell_exec", command="python3 -q", session_id="py")
    assert "session_id=py status=awaiting_input" in started.text
    yield Call("shell_send", input="total = 40")
    yield Call("shell_send", input="total += 2")
    printed = yield Call("shell_send", input="print(total)")
    assert "42" in printed.text.splitlines(), printed

    plotted = yield Call(
        "kernel_exec", code=PLOT, python=python("3.13", full=True), timeout_ms=55_000
    )
    assert "status=idle cell=1" in plotted.text, plotted.text
    assert [image[:4] for image in plotted.images] == [b"\x89PNG"], plotted.text
    return "The total is 42."


def second_run():
    listed = yield Call("session_list")
    assert "session_id=py status=awaiting_input" in listed.text, listed
    printed = yield Call("shell_send", input="print(total + 1)", session_id="py")
    assert "43" in printed.text.splitlines(), printed
    shown = yield Call("kernel_exec", code="answer")
    assert "42" in shown.text.splitlines(), shown


@pytest.mark.parametrize("kind", HOSTS)
def test_a_host_offers_every_tool_passes_plots_and_finds_its_sessions_again(place, host, kind):
    real = kind(place)
    real.install("--no-sandbox")

    model = real.converse(first_run(), searches=True)
    assert "The total is 42." in model.output
    tools = host.tools()
    assert set(model.tools) == {tool["name"] for tool in tools}
    for tool in tools:
        offered = model.tools[tool["name"]]
        assert tool["description"] in offered.description
        assert set(tool["inputSchema"]["properties"]) <= set(offered.schema["properties"])

    real.converse(second_run())
    # They are the sessions that any other server in this workspace sees.
    host.send("total", "py").expect("42")


@pytest.mark.parametrize(
    "kind, variable",
    [(Claude, "CLAUDE_CONFIG_DIR"), (Codex, "CODEX_HOME"), (Gemini, "GEMINI_CLI_HOME")],
)
def test_a_hosts_own_commands_add_and_remove_the_entry_that_it_reads(place, kind, variable):
    real = kind(place)
    elsewhere = place.root / "elsewhere"
    shutil.copytree(place.home, elsewhere)
    real.env[variable] = str(elsewhere / ".codex" if kind is Codex else elsewhere)
    real.env["REPLHOLD_HOME"] = state = str(place.root / "a b=c")
    settings = elsewhere / real.settings_name

    assert f"`{real.name} mcp add`" in real.install("--", "--tools", "kernel").stdout
    assert f'"{state}"' in settings.read_text()
    # An entry that is already there is updated by our own edit, which the host must accept.
    assert "Updated" in real.install("--", "--tools", "terminal").stdout
    listed = real.run(real.name, "mcp", "list")
    assert "serve --tools terminal" in listed.stdout + listed.stderr, listed

    removed = real.run(BINARY, "uninstall", real.name)
    # Gemini CLI's would write out the value of the variable that our entry passes on.
    assert (f"`{real.name} mcp remove`" in removed.stdout) == (kind is not Gemini), removed
    assert "replhold" not in settings.read_text().replace(str(place.root), "")


def test_installing_in_gemini_does_not_write_out_other_servers_secrets(place):
    """Its own `mcp add` and `mcp remove` save the other entries with their variables expanded."""
    real = Gemini(place)
    real.env["TRACKER_TOKEN"] = "hunter2"
    tracker = {"command": "tracker", "env": {"TOKEN": "$TRACKER_TOKEN"}}
    settings = {**json.loads(real.settings.read_text()), "mcpServers": {"tracker": tracker}}
    real.settings.write_text(json.dumps(settings, indent=2))
    real.install()
    assert set(json.loads(real.settings.read_text())["mcpServers"]) == {"tracker", "replhold"}
    real.run(BINARY, "uninstall", "gemini")
    assert json.loads(real.settings.read_text()) == settings


def test_a_hosts_refusal_is_passed_on(place):
    real = Codex(place)
    broken = "approval_policy = 5\n" + real.settings.read_text()
    real.settings.write_text(broken)
    done = real.run(BINARY, "install", "codex")
    assert done.returncode == 1 and "`codex mcp add` failed" in done.stderr, done
    assert "approval_policy" in done.stderr
    assert real.settings.read_text() == broken


@pytest.mark.parametrize("kind", HOSTS)
def test_a_linked_settings_file_stays_a_link(place, kind):
    real = kind(place)
    dotfile = place.home / "dotfile"
    dotfile.write_text(real.settings.read_text() if real.settings.exists() else "{}")
    real.settings.unlink(missing_ok=True)
    real.settings.symlink_to(dotfile)
    real.install()
    assert real.settings.is_symlink() and str(BINARY) in dotfile.read_text()
