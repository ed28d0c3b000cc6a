"""For tests of `install`, `uninstall` and `doctor` that run no host."""

import json
import os
import shutil

import tomllib

USER_FILES = {
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "cursor": ".cursor/mcp.json",
    "vscode": ".config/Code/User/mcp.json",
}


def only_these_programs(place, *names):
    folder = place.root / "bin"
    folder.mkdir(exist_ok=True)
    for name in names:
        (folder / name).symlink_to(shutil.which(name))
    place.env["PATH"] = str(folder)


def run(place, *arguments, code=0, **more):
    done = place.cli(*arguments, **more)
    assert done.returncode == code, done
    return done.stdout + done.stderr


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")


def load(path):
    return (tomllib.loads if path.suffix == ".toml" else json.loads)(path.read_text())


def entry_in(path):
    (servers,) = (value for key, value in load(path).items() if key.lower().endswith("servers"))
    return servers["replhold"]


def user_entry(place, name):
    return entry_in(place.home / USER_FILES[name])


def everything_in(*folders):
    """Each file's bytes, and each folder."""
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {os.fspath(path): path.is_file() and path.read_bytes() for path in paths}
