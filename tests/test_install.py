"""`replhold install` and `uninstall` editing hosts' files, with no host's program on the PATH."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import tomllib
from host import BINARY, FIXTURES

FILES = {
    "claude": (".claude.json", "mcpServers"),
    "codex": (".codex/config.toml", "mcp_servers"),
    "gemini": (".gemini/settings.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (".config/Code/User/mcp.json", "servers"),
    "claude-desktop": (".config/Claude/claude_desktop_config.json", "mcpServers"),
}
BOM = b"\xef\xbb\xbf"
SAVED_AS = {
    "plain": lambda text: text,
    "bom": lambda text: BOM + text,
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom-crlf": lambda text: BOM + text.replace(b"\n", b"\r\n"),
    "mixed": lambda text: text.replace(b"\n", b"\r\n", 3),
    "no-last-newline": lambda text: text.rstrip(),
    "tabs": lambda text: text.replace(b"    ", b"\t"),
}


class Settings:
    def __init__(self, place, name, content=None):
        place.env["PATH"] = str(place.root / "bin")
        self.place, self.name = place, name
        self.path, self.key = place.home / FILES[name][0], FILES[name][1]
        if content is not None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_bytes(content)

    def run(self, action, *flags, code=0):
        done = self.place.cli(action, self.name, *(["--", *flags] if flags else []))
        assert done.returncode == code, done
        return done.stderr if code else done.stdout

    def servers(self):
        parse = tomllib.loads if self.name == "codex" else json.loads
        return parse(self.path.read_text()).get(self.key, {})

    def entry(self):
        return self.servers()["replhold"]


def sample(name):
    text = (
        FIXTURES / "hosts" / ("config.toml" if name == "codex" else "settings.jsonc")
    ).read_bytes()
    return text.replace(b"SERVERS", FILES[name][1].encode())


@pytest.mark.parametrize("name", FILES)
def test_a_new_entry_starts_a_server_that_shares_our_sessions(place, host, name):
    settings = Settings(place, name)
    assert str(settings.path) in settings.run("install", "--workspace", ".")
    entry = settings.entry()
    assert entry["args"][:3] == ["serve", "--workspace", str(place.work)]
    assert settings.path.stat().st_mode & 0o777 == 0o600

    host.repl()
    started = place.connect([entry["command"], *entry["args"]], env=entry["env"], cwd="/")
    started.send("40 + 2").expect("42")

    assert "Removed" in settings.run("uninstall")
    assert settings.servers() == {}


@pytest.mark.parametrize("style", SAVED_AS)
@pytest.mark.parametrize("name", ["codex", "cursor", "vscode"])
def test_install_only_adds_lines_and_uninstall_restores_every_byte(place, name, style):
    original = SAVED_AS[style](sample(name))
    settings = Settings(place, name, original)
    settings.run("install")
    edited = settings.path.read_bytes()
    remaining = iter(edited.split(b"\n"))
    assert all(line in remaining for line in original.split(b"\n")), edited
    assert "crlf" not in style or edited.count(b"\n") == edited.count(b"\r\n")
    assert "already has" in settings.run("install")
    assert settings.path.read_bytes() == edited

    settings.run("uninstall")
    assert settings.path.read_bytes() == original


@pytest.mark.parametrize(
    "name, content",
    [
        ("cursor", b""),
        ("cursor", b" \n"),
        ("cursor", BOM),
        ("cursor", b"{}"),
        ("cursor", b"// Nothing yet."),
        ("cursor", b'{"mcpServers":{"a":{"command":"a"}}}'),
        ("cursor", b'{"mcpServers": {\n// "old": {}\n}}'),
        ("codex", b'model = "a" # no newline'),
        ("codex", b'mcp_servers = { a = { command = "a" } }\n'),
        ("codex", b'mcp_servers.a.command = "a"\nlimit = inf\nsince = 2020-01-01\n'),
        ("codex", b"[mcp_servers]\n# None yet.\n"),
    ],
)
def test_sparse_and_compact_files_take_an_entry(place, name, content):
    settings = Settings(place, name, content)
    settings.run("install")
    assert "already has" in settings.run("install")
    settings.run("uninstall")
    assert b"".join(content.split()) in b"".join(settings.path.read_bytes().split())


@pytest.mark.parametrize(
    "name, content",
    [
        ("cursor", b'{"mcpServers": {\n"a": {},\n// "old": {},\n"replhold": {}\n// "new": {}\n}}'),
        ("codex", b'[a]\n# old = 1\n[mcp_servers.replhold]\ncommand = "x"\n# new = 1\n[b]\n'),
    ],
)
def test_uninstall_keeps_the_comments_around_the_entry(place, name, content):
    settings = Settings(place, name, content)
    settings.run("uninstall")
    text = settings.path.read_text()
    assert "old" in text and "new" in text and "replhold" not in text


@pytest.mark.parametrize("action", ["install", "uninstall"])
@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("cursor", b'{\n"a": 1\n"b": 2}', "line 2"),
        ("cursor", b'{"mcpServers": {', "line 1"),
        ("cursor", b"{'a': 1}", "line 1"),
        ("cursor", b"[]", "does not hold an object"),
        ("cursor", b'{"mcpServers": []}', '"mcpServers" does not map'),
        ("cursor", b'{"mcpServers": {}, "mcpServers": {"replhold": {"command": "x"}}}', "twice"),
        ("vscode", "{}".encode("utf-16"), "UTF-8"),
        ("vscode", "{}".encode("utf-16-le"), "UTF-8"),
        ("vscode", b'{"a": "\xe9"}', "UTF-8"),
        ("codex", b"a = 1\n[b", "line 2"),
        ("codex", b"mcp_servers = 1", '"mcp_servers" does not map'),
    ],
)
def test_an_unusable_file_is_left_untouched_with_the_reason(place, action, name, content, cause):
    settings = Settings(place, name, content)
    said = settings.run(action, code=1)
    assert cause in said and str(settings.path) in said
    assert settings.path.read_bytes() == content
    assert os.listdir(settings.path.parent) == [settings.path.name]


@pytest.mark.parametrize(
    "name, content",
    [
        (
            "cursor",
            b'{"mcpServers": {"replhold": {"command": "/old/replhold", "patience": 9,'
            b' "args": ["serve", "--tools", "kernel"], "env": {"MINE": "1"}}}}',
        ),
        (
            "codex",
            b'[mcp_servers.replhold]\ncommand = "/old/replhold"\npatience = 9\n'
            b'args = ["serve", "--tools", "kernel"]\nenv = { MINE = "1" }\n',
        ),
    ],
)
def test_reinstalling_keeps_the_flags_and_what_the_user_added(place, name, content):
    settings = Settings(place, name, content)
    assert "It ran: /old/replhold serve --tools kernel" in settings.run("install")
    entry = settings.entry()
    folder = ["--workspace", "${workspaceFolder}"] if name == "cursor" else []
    assert entry["command"] == str(BINARY)
    assert entry["args"] == ["serve", "--tools", "kernel", *folder]
    assert (entry["patience"], entry["env"]["MINE"]) == (9, "1")

    settings.run("install", "--tools", "terminal")
    assert settings.entry()["args"] == ["serve", "--tools", "terminal", *folder]


def test_another_kind_of_server_with_our_name_is_not_overwritten(place):
    settings = Settings(place, "cursor", b'{"mcpServers": {"replhold": {"url": "x"}}}')
    assert "replhold uninstall cursor" in settings.run("install", code=1)
    assert settings.entry() == {"url": "x"}


def test_a_linked_file_stays_linked_and_keeps_its_mode(place):
    settings = Settings(place, "cursor")
    real = place.home / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o640)
    settings.path.parent.mkdir()
    settings.path.symlink_to("../dotfiles.json")
    with real.open() as reader:
        settings.run("install")
        assert reader.read() == "{}", "it was overwritten in place"
    assert settings.path.is_symlink() and "replhold" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_read_only_file_is_not_replaced(place):
    settings = Settings(place, "cursor", b"{}")
    settings.path.chmod(0o444)
    assert "read-only" in settings.run("install", code=1)
    assert settings.path.read_bytes() == b"{}"


@pytest.mark.parametrize(
    "flags, code, cause",
    [(["--tool"], 2, "--tools"), (["--workspace=nowhere"], 1, "--workspace nowhere")],
)
def test_flags_that_serve_would_refuse_are_refused_now(place, flags, code, cause):
    assert cause in Settings(place, "cursor").run("install", *flags, code=code)
    assert os.listdir(place.home) == []


def test_uninstalling_what_is_not_there_creates_nothing(place):
    assert "Nothing was changed" in Settings(place, "vscode").run("uninstall")
    assert os.listdir(place.home) == []


@pytest.mark.parametrize("name", ["cursor", "codex"])
def test_paths_stay_text(place, name):
    folder = place.root / "a \"b\" \\ 'é'\n#"
    folder.mkdir()
    settings = Settings(place, name)
    settings.run("install", "--workspace", folder)
    assert settings.entry()["args"][-1] == str(folder)


def test_only_a_variable_that_the_user_typed_is_left_for_the_host(place):
    settings = Settings(place, "cursor")
    settings.run("install", "--workspace", "${workspaceFolder}")
    assert settings.entry()["args"][-1] == "${workspaceFolder}"
    place.env["REPLHOLD_HOME"] = str(place.root / "${x}")
    assert "as a variable" in settings.run("install", code=1)


def test_claude_desktop_gets_a_workspace_and_a_warning_about_comments(place):
    settings = Settings(place, "claude-desktop", b"{\n// Mine.\n}")
    said = settings.run("install")
    assert f"serve --workspace {place.home}" in said and "line 2" in said
    assert "// Mine." in settings.path.read_text()


def test_xdg_config_home_moves_the_applications_files(place):
    place.env["XDG_CONFIG_HOME"] = str(place.root / "xdg")
    Settings(place, "vscode").run("install")
    assert (place.root / "xdg/Code/User/mcp.json").exists()


def test_a_link_on_the_path_is_preferred_to_its_target(place):
    settings, link = Settings(place, "cursor"), place.root / "bin/replhold"
    link.parent.mkdir()
    link.symlink_to(BINARY)
    settings.run("install")
    assert settings.entry()["command"] == str(link)


def test_installing_from_uvs_cache_warns_that_it_may_go(place):
    Settings(place, "cursor")
    folder = place.root / "uv/archive-v0/x/bin"
    folder.mkdir(parents=True)
    (place.root / "uv/CACHEDIR.TAG").touch()
    copy = Path(shutil.copy(BINARY, folder))
    said = subprocess.check_output([copy, "install", "cursor"], env=place.env, text=True)
    assert "uv tool install" in said
