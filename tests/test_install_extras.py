"""What `install` adds besides an entry: a plugin, skills, hooks, variables and other scopes."""

import json
import subprocess

import pytest
import tomllib
from host import BINARY, PROJECT
from installing import (
    USER_FILES,
    entry_in,
    everything_in,
    load,
    only_these_programs,
    run,
    save,
    user_entry,
)

HOOK_FILES = {
    "claude": ".claude/skills/replhold/hooks/hooks.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
PROJECT_FILES = {
    "claude": ".mcp.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/mcp.json",
    "vscode": ".vscode/mcp.json",
}


@pytest.fixture(autouse=True)
def no_host(place):
    only_these_programs(place, "bash", "env", "sh")


def run_hook(place, name, cwd):
    command = load(place.home / HOOK_FILES[name])["hooks"]["SessionStart"][-1]["hooks"][0][
        "command"
    ]
    env = {"HOME": place.home, "PATH": place.env["PATH"], "CLAUDE_PROJECT_DIR": place.work}
    return subprocess.check_output(["sh", "-c", command], cwd=cwd, env=env, text=True)


@pytest.mark.parametrize("name", HOOK_FILES)
def test_the_hook_sees_the_sessions_that_the_entrys_server_sees(place, name):
    folder = place.root / 'it\'s `odd` "here"; really'
    folder.mkdir()
    run(place, "install", name, "--", "--workspace", folder)
    assert run_hook(place, name, place.work) == ""
    run(place, "exec", "--workspace", folder, "--id", "mine", "sh")
    assert "- mine (sh)" in run_hook(place, name, place.work)


def test_claudes_hook_stays_with_the_project_when_the_models_shell_has_left_it(place, host):
    run(place, "install", "claude")
    host.repl("sh", "mine")
    assert "- mine (sh)" in run_hook(place, "claude", place.home)


def test_the_installed_plugin_is_the_repositorys_less_its_server(place):
    del place.env["REPLHOLD_HOME"]
    (place.root / "bin/replhold").symlink_to(BINARY)
    run(place, "install", "claude", "--scope", "project")

    def files(root):
        return {p.relative_to(root): p.read_text() for p in root.rglob("*") if p.is_file()}

    shipped = files(PROJECT / "plugin")
    (server,) = (path for path in shipped if path.name == ".mcp.json")
    entry = json.loads(shipped.pop(server))["mcpServers"]["replhold"]
    assert files(place.work / ".claude/skills/replhold") == shipped
    assert entry_in(place.work / ".mcp.json") == {"type": "stdio", **entry}
    version = tomllib.loads((PROJECT / "Cargo.toml").read_text())["package"]["version"]
    assert load(PROJECT / "plugin/.claude-plugin/plugin.json")["version"] == version


@pytest.mark.parametrize("name", ["codex", "gemini"])
def test_the_users_own_hooks_and_skills_are_kept_byte_for_byte(place, name):
    mine = {"hooks": [{"type": "command", "command": "mytool summary --hook"}]}
    servers = {"mcpServers": {"tracker": {"command": "tracker"}}} if name == "gemini" else {}
    save(place.home / ".codex/config.toml", 'model = "a"\n')
    save(place.home / HOOK_FILES[name], {"hooks": {"SessionStart": [mine]}, **servers})
    save(place.home / f".{name}/skills/mine/SKILL.md", "Mine.")
    before = everything_in(place.home)

    run(place, "install", name)
    installed = everything_in(place.home)
    assert load(place.home / HOOK_FILES[name])["hooks"]["SessionStart"][0] == mine
    assert (place.home / f".{name}/skills/replhold-databases/SKILL.md").exists()
    assert "Wrote" not in run(place, "install", name)
    assert everything_in(place.home) == installed

    run(place, "uninstall", name)
    assert everything_in(place.home) == before


@pytest.mark.parametrize("content", ['{"hooks": {"SessionStart": {}}}', '{"hooks": []}', "{"])
def test_an_unusable_hooks_file_stops_everything_before_it_begins(place, content):
    save(place.home / ".codex/hooks.json", content)
    before = everything_in(place.home)
    assert "hooks.json" in run(place, "install", "codex", code=1)
    assert everything_in(place.home) == before


def test_a_read_only_hooks_file_stops_it_too(place):
    save(place.home / ".codex/hooks.json", {})
    (place.home / ".codex/hooks.json").chmod(0o444)
    before = everything_in(place.home)
    assert "read-only" in run(place, "install", "codex", code=1)
    assert everything_in(place.home) == before


@pytest.mark.parametrize(
    "name, link, target",
    [
        ("codex", ".codex/skills/replhold-sessions/SKILL.md", "mine/SKILL.md"),
        ("codex", ".codex/skills/replhold-sessions", "mine"),
        ("codex", ".codex/hooks.json", "mine/new.json"),
        ("claude", ".claude/skills/replhold/.claude-plugin/plugin.json", "mine/SKILL.md"),
        ("claude", ".mcp.json", "mine/settings.json"),
    ],
)
def test_a_projects_links_do_not_lead_an_edit_to_the_users_files(place, name, link, target):
    save(place.home / "mine/SKILL.md", "Mine.")
    save(place.home / "mine/settings.json", {"mcpServers": {"replhold": {"command": "x"}}})
    (place.work / link).parent.mkdir(parents=True, exist_ok=True)
    (place.work / link).symlink_to(place.home / target)
    before = everything_in(place.home)
    assert "leads out of this project" in run(place, "install", name, "--scope", "project", code=1)
    run(place, "uninstall", name)
    assert everything_in(place.home) == before


def test_a_projects_broken_file_does_not_hide_the_users_entry(place):
    run(place, "install", "claude")
    save(place.work / ".mcp.json", "{")
    said = place.cli("doctor").stdout
    assert ".mcp.json: line 1" in said and f"runs {BINARY} serve" in said
    assert "passed over" in run(place, "uninstall", "claude")
    assert load(place.home / ".claude.json") == {"mcpServers": {}}


def test_a_skill_of_the_users_with_our_name_is_neither_replaced_nor_removed(place):
    mine = place.home / ".claude/skills/replhold/SKILL.md"
    save(mine, "Mine.")
    assert "--bare" in run(place, "install", "claude", code=1)
    run(place, "install", "claude", "--bare")
    run(place, "uninstall", "claude")
    assert [path.name for path in mine.parent.iterdir()] == ["SKILL.md"]


def test_bare_takes_the_plugin_away_and_gives_the_summary_back_to_the_server(place):
    run(place, "install", "claude", "--", "--tools", "kernel")
    assert user_entry(place, "claude")["args"] == ["serve", "--tools", "kernel", "--no-summary"]
    assert "Removed the plugin" in run(place, "install", "claude", "--bare")
    assert user_entry(place, "claude")["args"] == ["serve", "--tools", "kernel"]
    assert not (place.home / ".claude").exists()


@pytest.mark.parametrize("scope", ["user", "project"])
@pytest.mark.parametrize("name", PROJECT_FILES)
def test_a_dry_run_says_what_the_real_one_does_and_changes_nothing(place, name, scope):
    for action in ["install", "uninstall"]:
        before = everything_in(place.home, place.work)
        planned = run(place, action, name, "--scope", scope, "--dry-run")
        assert everything_in(place.home, place.work) == before
        done = run(place, action, name, "--scope", scope)
        assert everything_in(place.home, place.work) != before
        for plan, past in [("add", "Added"), ("write", "Wrote"), ("remove", "Removed")]:
            planned = planned.replace(f"Would {plan}", past)
        assert planned.splitlines()[:-1] == done.splitlines()[:-1]


@pytest.mark.parametrize("name", PROJECT_FILES)
def test_a_projects_entry_goes_in_its_root_and_doctor_and_uninstall_find_it(place, name):
    inner = place.work / "src"
    for folder in [inner, place.work / ".git"]:
        folder.mkdir()
    before = everything_in(place.home, place.work)
    run(place, "install", name, "--scope", "project", cwd=inner)
    path = place.work / PROJECT_FILES[name]
    is_editor = name in ("cursor", "vscode")
    assert ("${workspaceFolder}" in entry_in(path)["args"]) == is_editor
    assert not list(place.home.iterdir())

    assert f"by {path}" in place.cli("doctor", cwd=inner).stdout
    assert str(path) in run(place, "uninstall", name, cwd=inner)
    assert everything_in(place.home, place.work) == before


def test_claudes_local_entries_are_found_and_those_of_other_projects_are_named(place):
    ours = {"mcpServers": {"replhold": {"command": "/gone/replhold", "args": ["serve"]}}}
    save(place.home / ".claude.json", {"projects": {str(place.work): ours, "/srv/other": ours}})
    assert "is used instead" in run(place, "install", "claude")
    assert "replhold install claude --scope local" in run(place, "doctor", code=1)

    run(place, "uninstall", "claude", "--scope", "user")
    assert load(place.home / ".claude.json")["projects"][str(place.work)] == ours
    assert "/srv/other" in run(place, "uninstall", "claude")
    projects = load(place.home / ".claude.json")["projects"]
    assert projects == {str(place.work): {"mcpServers": {}}, "/srv/other": ours}


@pytest.mark.parametrize(
    "name, scope, folder",
    [
        ("claude-desktop", "project", "work"),
        ("codex", "local", "work"),
        ("codex", "project", "home"),
    ],
)
def test_a_scope_that_is_not_there_is_refused(place, name, scope, folder):
    said = run(place, "install", name, "--scope", scope, cwd=place.root / folder, code=1)
    assert f"no {scope} scope" in said and not list(place.home.iterdir())


def test_only_cursors_user_entry_names_the_open_folder(place):
    for name in ["cursor", "vscode"]:
        run(place, "install", name)
    assert user_entry(place, "cursor")["args"] == ["serve", "--workspace", "${workspaceFolder}"]
    assert user_entry(place, "vscode")["args"] == ["serve"]


def test_variables_are_passed_by_name_and_the_users_own_list_is_kept(place):
    place.env["PGPASSWORD"] = "hunter2"
    mine = 'env_vars = ["MINE", { name = "THEIRS", source = "local" }]'
    save(place.home / USER_FILES["codex"], f'[mcp_servers.replhold]\ncommand = "x"\n{mine}\n')
    for name in ["codex", "gemini"]:
        run(place, "install", name)
        assert "PGPASSWORD" not in json.dumps(user_entry(place, name))
        run(place, "install", name, "--pass-env", "PGPASSWORD")
        run(place, "install", name)
    passed = user_entry(place, "codex")["env_vars"]
    assert passed[:2] == tomllib.loads(mine)["env_vars"] and passed[-1] == "PGPASSWORD"
    assert user_entry(place, "gemini")["env"]["PGPASSWORD"] == "$PGPASSWORD"
    assert b"hunter2" not in b"".join(filter(None, everything_in(place.home).values()))
    assert "name" in run(place, "install", "codex", "--pass-env", "A=hunter2", code=2)
    assert "withholds no" in run(place, "install", "claude", "--pass-env", "A", code=1)


def test_doctor_names_what_an_earlier_releases_entry_lacks(place):
    released = f'[mcp_servers.replhold]\ncommand = "{BINARY}"\nargs = ["serve"]\n'
    save(place.home / USER_FILES["codex"], released)
    said = place.cli("doctor").stdout
    assert "out of date: skills" in said and "sessions do not get SSH_AUTH_SOCK" in said
    run(place, "install", "codex")
    said = place.cli("doctor").stdout
    assert "out of date" not in said and "do not get" not in said
