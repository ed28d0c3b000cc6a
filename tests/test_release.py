"""The files of a release, packed from the binary under test and checked by their own tools."""

import hashlib
import json
import platform
import re
import shutil
import subprocess
import sys
import zipfile

import jsonschema
import pytest
import tomllib
from host import BINARY, PATIENCE, PROJECT

TOOLS = PROJECT / "target/test-env/packaging"
MCPB = TOOLS / "node_modules/.bin/mcpb"
VERSION = tomllib.loads((PROJECT / "Cargo.toml").read_text())["package"]["version"]
TARGET = f"{platform.machine()}-unknown-linux-gnu"
START = PROJECT / "packaging/bundle/start.sh"

# mcpb's own code for a host: it turns a manifest and the user's answers into a command.
CONFIGURE = """
import { readFileSync } from "node:fs";
import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
const [extensionPath, answers] = process.argv.slice(1);
const manifest = JSON.parse(readFileSync(`${extensionPath}/manifest.json`));
const options = { manifest, extensionPath, userConfig: JSON.parse(answers), pathSeparator: "/" };
console.log(JSON.stringify((await getMcpConfigForManifest(options)) ?? null));
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def package(binaries, out, project=PROJECT):
    script = project / "scripts/package-release"
    return run(sys.executable, script, binaries, out, "--repository", "OTHER/NAME")


def configure(folder, **answers):
    node = ["node", "--input-type=module", "--eval", CONFIGURE]
    return json.loads(succeed(*node, folder, json.dumps(answers), cwd=TOOLS))


def validate_entry(entry):
    schema = json.loads((TOOLS / "server.schema.json").read_text())
    assert entry["$schema"] == schema["$id"]
    jsonschema.validate(entry, schema)


def check_archive(out, place):
    name = f"replhold-{VERSION}-{TARGET}"
    succeed("tar", "-xzf", out / f"{name}.tar.gz", cwd=place.root)
    assert succeed(place.root / name / "replhold", "--version") == f"replhold {VERSION}\n"
    assert succeed("sha256sum", "--check", "SHA256SUMS", cwd=out).count(": OK") == 2


def check_entry(out, bundle):
    entry = json.loads((out / "server.json").read_text())
    validate_entry(entry)
    assert entry["name"] == "io.github.OTHER/replhold"
    _, download = entry["packages"]
    assert download["identifier"].endswith(
        f"/OTHER/NAME/releases/download/v{VERSION}/{bundle.name}"
    )
    assert download["fileSha256"] == hashlib.sha256(bundle.read_bytes()).hexdigest()


def check_bundle(folder, place):
    succeed(MCPB, "validate", folder / "manifest.json")
    assert configure(folder) is None, "it must not start before the user has chosen a workspace"
    config = configure(folder, workspace=str(place.work))
    server = place.connect([config["command"], *config["args"]], cwd="/")
    assert server.greeting["serverInfo"]["version"] == VERSION
    server.start("pwd", session_id=None).expect(str(place.work))
    server.cell("6 * 7").expect("42")


def test_a_packed_release_is_valid_and_its_bundle_serves(place):
    """One test, since packing takes seconds and a fixture would do it again in each worker."""
    binary, out = place.root / "binaries" / TARGET / "replhold", place.root / "dist"
    binary.parent.mkdir(parents=True)
    succeed("strip", "-o", binary, BINARY)
    binary.chmod(0o644)
    packed = package(place.root / "binaries", out)
    assert packed.returncode == 0, packed.stdout + packed.stderr
    bundle = out / f"replhold-{VERSION}.mcpb"
    check_archive(out, place)
    check_entry(out, bundle)

    by_mcpb, without_modes = place.root / "by mcpb", place.root / "without modes"
    succeed(MCPB, "unpack", bundle, by_mcpb)
    check_bundle(by_mcpb, place)
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(without_modes)
    assert not (without_modes / "bin" / TARGET / "replhold").stat().st_mode & 0o111
    check_bundle(without_modes, place)


def test_the_entry_is_valid_and_its_arguments_start_a_server(place):
    entry = json.loads((PROJECT / "server.json").read_text())
    validate_entry(entry)
    with pytest.raises(jsonschema.ValidationError):
        validate_entry({**entry, "name": "replhold"})
    (wheel,) = entry["packages"]
    assert entry["version"] == wheel["version"] == VERSION
    command, workspace = wheel["packageArguments"]
    server = place.connect([BINARY, command["value"], f"{workspace['name']}={place.work}"], cwd="/")
    server.start("pwd").expect(str(place.work))


def test_the_manifest_is_valid_and_has_this_version():
    manifest = PROJECT / "packaging/bundle/manifest.json"
    succeed(MCPB, "validate", manifest)
    assert json.loads(manifest.read_text())["version"] == VERSION


def test_packing_refuses_versions_that_differ_and_unknown_targets(tmp_path):
    (tmp_path / "binaries/riscv").mkdir(parents=True)
    (tmp_path / "binaries/riscv/replhold").touch()
    refused = package(tmp_path / "binaries", tmp_path / "dist")
    assert refused.returncode == 1 and "TARGET/replhold" in refused.stderr

    for folder in "scripts", "packaging":
        shutil.copytree(PROJECT / folder, tmp_path / folder)
    shutil.copy(PROJECT / "server.json", tmp_path)
    (tmp_path / "Cargo.toml").write_text('[package]\nversion = "99.0.0"\n')
    refused = package(tmp_path / "binaries", tmp_path / "dist", project=tmp_path)
    assert refused.returncode == 1 and "Cargo.toml has 99.0.0" in refused.stderr
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize(
    "machine, target",
    [
        ("Linux x86_64", "x86_64-unknown-linux-gnu"),
        ("Linux aarch64", "aarch64-unknown-linux-gnu"),
        ("Darwin x86_64", "x86_64-apple-darwin"),
        ("Darwin arm64", "aarch64-apple-darwin"),
        ("FreeBSD amd64", None),
    ],
)
def test_the_bundle_picks_among_the_binaries_that_the_workflow_builds(tmp_path, machine, target):
    workflow = (PROJECT / ".github/workflows/release.yml").read_text()
    programs = {
        f"bin/{built}/replhold": built for built in re.findall(r"{ target: (\S+),", workflow)
    }
    for path, says in {**programs, "uname": machine}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"#!/bin/sh\necho {says}\n")
        (tmp_path / path).chmod(0o755)
    started = run("sh", shutil.copy(START, tmp_path), env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    if target:
        assert started.stdout == f"{target}\n"
    else:
        assert started.returncode == 1 and f"no binary for {machine}" in started.stderr
