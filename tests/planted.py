"""The planted bugs in `fixtures/bugs`, for the tests and the benchmark."""

import shutil
import subprocess

import tomllib
from host import FIXTURES

BUGS = tomllib.loads((FIXTURES / "bugs/bugs.toml").read_text())
COMPILERS = {"c": ["cc", "-g", "-pthread"], "cpp": ["c++", "-g"], "rs": ["rustc", "-g"]}


def build(name, folder):
    bug = BUGS[name]
    shutil.copy(FIXTURES / "bugs" / bug["source"], folder)
    if compiler := COMPILERS.get(bug["source"].rpartition(".")[2]):
        as_test = ["--test"] * (bug["kind"] == "failing test")
        subprocess.run([*compiler, *as_test, bug["source"], "-o", name], cwd=folder, check=True)


def filled(text, n):
    return eval("f" + repr(text), {"n": n})
