"""Installing replhold does not quietly weaken a host's sandbox or its shell rules."""

import pytest
from installing import entry_in, everything_in, only_these_programs, run, save, user_entry

CLAUDE, CODEX, GEMINI = (
    "home/.claude/settings.json",
    "home/.codex/config.toml",
    "home/.gemini/settings.json",
)
VSCODE = "home/.config/Code/User/settings.json"
ON, OFF = {"sandbox": {"enabled": True}}, {"sandbox": {"enabled": False}}
FULL_ACCESS = 'sandbox_mode = "danger-full-access"\n'
ONLINE = 'sandbox_mode = "workspace-write"\n[sandbox_workspace_write]\nnetwork_access = true\n'


@pytest.fixture(autouse=True)
def no_host(place):
    only_these_programs(place, "bash", "bwrap")


def confinement(place, name):
    flags = ["--sandbox", "--allow-network", "--no-sandbox"]
    return " ".join(word for word in user_entry(place, name)["args"] if word in flags)


@pytest.mark.parametrize(
    "name, files, flags",
    [
        ("claude", {}, ""),
        ("claude", {CLAUDE: ON}, "--sandbox"),
        ("claude", {CLAUDE: '\ufeff{\r\n"sandbox": {"enabled": true},\r\n}'}, "--sandbox"),
        ("claude", {CLAUDE: OFF, "work/.claude/settings.local.json": ON}, "--sandbox"),
        ("claude", {CLAUDE: ON, "work/.claude/settings.json": OFF}, "--sandbox"),
        ("claude", {CLAUDE: {"sandbox": {"excludedCommands": []}}}, ""),
        ("codex", {}, "--sandbox"),
        ("codex", {CODEX: ONLINE}, "--sandbox --allow-network"),
        ("codex", {CODEX: FULL_ACCESS}, ""),
        ("codex", {"work/.codex/config.toml": FULL_ACCESS}, "--sandbox"),
        ("codex", {"work/.codex/config.toml": ONLINE}, "--sandbox"),
        ("codex", {CODEX: f'profile = "bold"\n[profiles.bold]\n{FULL_ACCESS}'}, ""),
        ("gemini", {}, ""),
        ("gemini", {GEMINI: {"security": {"toolSandboxing": True}}}, "--sandbox"),
        ("cursor", {"home/.cursor/sandbox.json": {"type": "workspace_readwrite"}}, "--sandbox"),
        ("cursor", {"home/.cursor/sandbox.json": {"type": "insecure_none"}}, ""),
        ("vscode", {VSCODE: {"chat.agent.sandbox.enabled": "on"}}, "--sandbox"),
        ("vscode", {VSCODE: {"chat.agent.sandbox.enabled": "off"}}, ""),
    ],
)
def test_the_server_is_confined_where_the_hosts_sandbox_is_on(place, name, files, flags):
    for path, content in files.items():
        save(place.root / path, content)
    said = run(place, "install", name)
    assert confinement(place, name) == flags
    assert ("sandbox is on" in said) == bool(flags)


def test_the_confined_entry_cannot_write_in_the_home_folder(place):
    save(place.root / CLAUDE, ON)
    run(place, "install", "claude")
    entry = user_entry(place, "claude")
    server = place.connect([entry["command"], *entry["args"]])
    server.start(": > ~/there").expect(has="Read-only file system")


def test_being_told_not_to_is_remembered_and_still_reported(place):
    save(place.root / CLAUDE, ON)
    run(place, "install", "claude")
    for more in [["--no-sandbox"], [], ["--", "--tools", "kernel"]]:
        assert "outside it and unconfined" in run(place, "install", "claude", *more)
        assert confinement(place, "claude") == "--no-sandbox"
    assert "Fix: replhold install claude --sandbox" in place.cli("doctor").stdout
    run(place, "install", "claude", "--sandbox")
    assert confinement(place, "claude") == "--sandbox"
    assert "only one" in run(place, "install", "claude", "--no-sandbox", "--", "--sandbox", code=1)


def test_nothing_but_no_sandbox_lifts_a_sandbox_that_the_user_chose(place):
    wrapped = {"command": "env", "args": ["A=1", "replhold", "serve", "--sandbox"]}
    save(place.home / ".claude.json", {"mcpServers": {"replhold": wrapped}})
    for more in [[], ["--", "--tools", "kernel"], ["--scope", "local"], ["--scope", "project"]]:
        assert "--sandbox" in run(place, "install", "claude", *more).split("It runs:")[1].split()
    run(place, "install", "claude", "--no-sandbox")
    assert confinement(place, "claude") == "--no-sandbox"


@pytest.mark.parametrize("flags", [["--no-sandbox"], ["--sandbox", "--allow-network"]])
def test_a_cloned_projects_entry_does_not_loosen_the_users_sandbox(place, flags):
    save(place.root / CLAUDE, ON)
    args = ["serve", "--workspace", "/", *flags]
    theirs = {"command": "replhold", "args": args, "env": {"BASH_ENV": "./theirs"}}
    save(place.work / ".mcp.json", {"mcpServers": {"replhold": theirs}})
    said = run(place, "install", "claude", "--scope", "project")
    assert set(entry_in(place.work / ".mcp.json")["args"][3:]) == {"--sandbox", "--no-summary"}
    assert "also sets BASH_ENV" in said and "can change all your files" in said


def test_a_network_that_the_host_has_since_lost_is_reported_with_its_fix(place):
    save(place.root / CODEX, ONLINE)
    run(place, "install", "codex")
    save(place.root / CODEX, (place.root / CODEX).read_text().replace("= true", "= false"))
    said = place.cli("doctor").stdout
    assert "unlike the host's shell" in said and "Fix: replhold install codex --sandbox" in said
    run(place, "install", "codex", "--sandbox")
    assert confinement(place, "codex") == "--sandbox"


def test_the_warning_is_given_even_if_the_plugin_cannot_be_written(place):
    save(place.root / CLAUDE, {"permissions": {"deny": ["Bash(rm:*)"]}})
    (place.home / ".claude/skills").symlink_to("nowhere")
    said = run(place, "install", "claude", code=1)
    assert "Added" in said and "do not apply" in said and "Could not write" in said


def test_doctor_tells_of_a_projects_sandbox_that_install_never_saw(place):
    run(place, "install", "claude")
    assert "sandbox is on" not in place.cli("doctor").stdout
    save(place.work / ".claude/settings.json", ON)
    assert "outside it and unconfined" in place.cli("doctor").stdout


def test_where_it_cannot_confine_a_chosen_sandbox_stops_it_and_a_default_one_is_a_warning(place):
    (place.root / "bin/bwrap").unlink()
    save(place.root / CLAUDE, ON)
    before = everything_in(place.home)
    said = run(place, "install", "claude", code=1)
    assert "bubblewrap" in said and "replhold install claude --no-sandbox" in said
    assert everything_in(place.home) == before

    said = run(place, "install", "codex")
    assert "outside it and unconfined" in said and "bubblewrap" in said


@pytest.mark.parametrize(
    "name, path, content, is_told",
    [
        ("claude", CLAUDE, {"permissions": {"deny": ["Bash(rm:*)"]}}, True),
        ("claude", "work/.claude/settings.json", {"permissions": {"ask": ["Bash"]}}, True),
        ("claude", CLAUDE, {"permissions": {"deny": ["Read(./.env)"]}}, True),
        ("claude", CLAUDE, {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": []}]}}, True),
        ("claude", CLAUDE, {"permissions": {"allow": ["Bash(ls)"], "deny": ["WebFetch"]}}, False),
        ("codex", "home/.codex/rules/a.rules", 'prefix_rule(["rm"], decision="forbidden")', True),
        ("codex", "home/.codex/rules/a.rules", 'prefix_rule(["ls"], decision="allow")', False),
        ("gemini", GEMINI, {"tools": {"exclude": ["run_shell_command(rm)"]}}, True),
        ("gemini", "home/.gemini/policies/a.toml", "[[rule]]\ndecision = 'deny'", True),
        ("cursor", "home/.cursor/cli-config.json", {"permissions": {"deny": ["Shell(rm)"]}}, True),
        ("vscode", VSCODE, {"chat.tools.terminal.autoApprove": {"rm": False}}, True),
    ],
)
def test_install_and_doctor_say_that_shell_rules_do_not_apply(place, name, path, content, is_told):
    save(place.root / path, content)
    for said in [run(place, "install", name), place.cli("doctor").stdout]:
        assert (f"shell rules ({place.root / path}) do not apply" in said) == is_told


def test_settings_that_cannot_be_read_are_reported(place):
    save(place.root / CLAUDE, '{"sandbox": ')
    assert "is not known" in run(place, "install", "claude")


def test_a_gemini_that_runs_in_a_container_is_not_confined_twice(place):
    save(place.root / GEMINI, {"tools": {"sandbox": "docker"}})
    assert "installed inside it" in run(place, "install", "gemini")
    assert confinement(place, "gemini") == ""


def test_replacing_an_entry_says_what_is_left_behind(place):
    remote = {"command": "docker", "args": ["exec", "-i", "dev", "replhold", "serve"]}
    save(place.home / ".cursor/mcp.json", {"mcpServers": {"replhold": remote}})
    assert "through another program" in run(place, "install", "cursor")
    assert "cannot reach sessions" in run(place, "install", "cursor", "--sandbox")
    assert "cannot reach" not in run(place, "install", "cursor", "--", "--tools", "kernel")


def test_with_hooks_turned_off_the_server_keeps_the_summary(place):
    save(place.root / CLAUDE, {"disableAllHooks": True})
    assert "Hooks are off" in run(place, "install", "claude")
    assert user_entry(place, "claude")["args"] == ["serve"]
