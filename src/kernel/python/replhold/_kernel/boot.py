"""Entry point: `python boot.py FD`. Python 2 must be able to parse this file."""

import os
import sys

if sys.version_info < (3, 9):  # noqa: UP036
    found = sys.executable + " is Python " + sys.version.split()[0]
    sys.exit("The kernel needs Python 3.9 or later, but " + found + ". Pass another as `python`.")

here = os.path.dirname(os.path.realpath(__file__))
root = os.path.dirname(os.path.dirname(here))
inherited = [entry for entry in sys.path if os.path.realpath(entry) != here]
standard = [os.path.dirname(os.__file__)] + [e for e in inherited if e.endswith("lib-dynload")]

# PYTHONPATH may name a folder with a json.py of its own.
sys.path[:] = [root] + standard + inherited

import signal  # noqa: E402
from importlib import machinery  # noqa: E402

signal.signal(signal.SIGINT, signal.SIG_IGN)


class MendingLoader(machinery.SourceFileLoader):
    """Python trusts cached bytecode whose header is right, and then fails on a damaged body."""

    def get_code(self, fullname):  # type: ignore[no-untyped-def]
        try:
            return super().get_code(fullname)
        except (EOFError, ValueError, TypeError, ImportError, SystemError):
            from importlib.util import cache_from_source

            os.remove(cache_from_source(self.path))
            return super().get_code(fullname)


def find_our_modules(folder):  # type: ignore[no-untyped-def]
    if folder != root and not folder.startswith(root + os.sep):
        raise ImportError(folder)
    return machinery.FileFinder(folder, (MendingLoader, [".py"]))


sys.path_hooks.insert(0, find_our_modules)
sys.path_importer_cache.pop(here, None)

# Compiling the runner at every start would double its cost, and its folder is ours to write in.
no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, False

# Every Python in a session loads these hooks. The kernel's `input` uses them to say that it waits.
if "_replhold_prompts" in sys.modules:
    __import__("_replhold_prompts.marks").marks.replace_input()

from replhold._kernel import loop  # noqa: E402

sys.dont_write_bytecode = no_bytecode

# As in IPython, the working directory comes after the standard library and before packages.
# Our root stays on the path for the workers of process pools.
packages = [n for n, entry in enumerate(inherited) if entry.endswith("-packages")]
after_standard = inherited.index(standard[-1]) + 1 if standard[-1] in inherited else 0
inherited.insert(min([n for n in packages if n >= after_standard] or [len(inherited)]), "")
sys.path[:] = inherited + [root]

descriptor = int(sys.argv[1])
sys.argv[:] = [""]
loop.serve(descriptor)
