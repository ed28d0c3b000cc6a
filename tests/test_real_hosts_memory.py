"""What the real hosts show a model of replhold and its sessions, before it has asked anything."""

import json

import pytest
from host import BINARY, PROJECT
from installing import load, save
from model_api import Call
from real_hosts import HOSTS, Claude, Codex, Gemini

RELEASED = PROJECT / "target/test-env/released/replhold"
SESSION = "- ledger42 (sh"


def silence():
    return
    yield


def first_request(model):
    return json.dumps(model.requests[0])


@pytest.mark.parametrize("kind", HOSTS)
def test_a_new_conversation_is_told_once_of_a_live_session_and_has_the_skills(place, kind):
    """Each as `install` leaves it, which for Codex is confined."""
    real = kind(place)
    real.env.update(SSH_AUTH_SOCK="/agent", VIRTUAL_ENV="/venv", PGPASSWORD="p", DATABASE_URL="u")
    real.install(*([] if kind is Claude else ["--pass-env", "DATABASE_URL"]))

    def start():
        yield Call("shell_exec", command="sh", session_id="ledger42")
        shown = yield Call(
            "shell_send", input='echo "$SSH_AUTH_SOCK $VIRTUAL_ENV $DATABASE_URL/$PGPASSWORD."'
        )
        assert f"/agent /venv u/{'p' if kind is Claude else ''}." in shown.text, shown

    assert "Live replhold" not in first_request(real.converse(start()))
    told = first_request(real.converse(silence()))
    assert told.count(SESSION) == 1
    assert all(f"replhold-{skill}" in told for skill in ["sessions", "debugging", "databases"])


def test_claude_code_loads_the_main_tools_and_is_told_again_after_a_compaction(place):
    real = Claude(place)
    real.install()

    def start():
        yield Call("shell_exec", command="sh", session_id="ledger42")

    model = real.converse(start())
    loaded = {tool.name for tool in real.dialect.tools(model.requests[0])}
    assert {"mcp__replhold__shell_exec", "mcp__replhold__kernel_exec"} <= loaded
    assert "mcp__replhold__playbook" not in loaded

    # Resuming runs the hook too, so a session that only the compaction's can name starts during it.
    def start_another_and_summarize():
        assert place.cli("exec", "--id", "latecomer", "sh").returncode == 0
        yield from silence()
        return "<summary>We have talked.</summary>"

    real.converse(start_another_and_summarize(), "/compact", ["--continue"])
    assert place.cli("close", "--all").returncode == 0
    told = first_request(real.converse(silence(), flags=["--continue"]))
    assert "We have talked." in told and "Follow the script." in told
    assert SESSION in told and "- latecomer (sh)" in told


@pytest.mark.parametrize("kind", [Codex, Gemini])
def test_the_other_hosts_run_the_hook_when_a_conversation_is_resumed(place, host, kind):
    real = kind(place)
    # Without the summary in the instructions, only the hook can have told.
    real.install("--no-sandbox", "--", "--no-summary")
    real.converse(silence())
    host.repl("sh", "ledger42")
    assert SESSION in first_request(real.converse(silence(), flags=real.resuming))


def test_claude_code_upgrades_a_released_entry_and_validates_both_plugins(place, host):
    real = Claude(place)
    assert real.run(RELEASED, "install", "claude", "--", "--tools", "terminal").returncode == 0
    real.install()
    listed = real.run("claude", "mcp", "list").stdout
    assert listed.count(" serve ") == 1 and f"replhold: {BINARY} serve --tools terminal" in listed
    for plugin in [PROJECT / "plugin", place.home / ".claude/skills/replhold"]:
        done = real.run("claude", "plugin", "validate", "--strict", plugin)
        assert done.returncode == 0, done

    real.install("--bare")
    host.repl("sh", "ledger42")
    told = first_request(real.converse(silence()))
    assert told.count(SESSION) == 1 and "replhold-debugging" not in told

    real.install()
    assert real.run(BINARY, "uninstall", "claude").returncode == 0
    assert "replhold" not in real.run("claude", "plugin", "list").stdout
    assert not load(real.settings).get("mcpServers")


@pytest.mark.parametrize("kind", HOSTS)
def test_a_host_uses_an_installation_of_project_scope(place, host, kind):
    real = kind(place)
    real.trust_project()
    real.install("--scope", "project", "--no-sandbox")
    host.repl("sh", "ledger42")
    model = real.converse(silence())
    assert "shell_exec" in model.tools
    assert SESSION in first_request(model) and "replhold-debugging" in first_request(model)
    assert real.run(BINARY, "uninstall", real.name).returncode == 0
    # Claude Code has recorded the consent there.
    assert {path.name for path in place.work.rglob("*")} <= {".claude", "settings.local.json"}


@pytest.mark.parametrize("kind", HOSTS)
def test_a_wait_longer_than_the_hosts_limit_comes_back_as_running(place, host, kind):
    real = kind(place)
    real.install("--no-sandbox", "--bare")
    if kind is Codex:
        heading = "[mcp_servers.replhold]\n"
        text = real.settings.read_text()
        save(real.settings, text.replace(heading, f"{heading}tool_timeout_sec = 6\n"))
    else:
        settings = load(real.settings)
        settings["mcpServers"]["replhold"]["timeout"] = 6000
        save(real.settings, settings)
    host.start("seq 100000; sleep 1000", run_in_background=True)

    def script():
        waited = yield Call("session_read", session_id="s", timeout_ms=3_600_000, max_chars=20_000)
        assert "status=running" in waited.text and "ends a call after 6s" in waited.text, waited
        assert "truncated" not in waited.text

    real.converse(script())


def test_claude_code_is_told_of_sessions_when_a_projects_entry_overrides_the_users(place):
    real = Claude(place)
    real.trust_project()
    real.install()
    real.install("--scope", "project", "--sandbox")

    def start():
        yield Call("shell_exec", command="sh", session_id="ledger42")

    real.converse(start())
    assert "- ledger42 (sh, in the sandbox)" in first_request(real.converse(silence()))
