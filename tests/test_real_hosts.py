"""Claude Code, Codex and Gemini CLI, installed by `replhold install` and led by a scripted model."""

import pytest
from host import python
from model_api import Call
from real_hosts import HOSTS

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
    real.install()

    model = real.converse(first_run())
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
