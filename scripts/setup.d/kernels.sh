# shellcheck shell=bash
# Poetry, and an environment that conda has made, for the tests of finding a project's Python.
make_env poetry 3.13
from_conda conda-kernel python=3.14 pip
