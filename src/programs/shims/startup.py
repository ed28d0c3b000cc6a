# Runs the user's own start-up file, and makes the REPL declare its prompts even where PYTHONPATH
# has been replaced. It runs in the user's namespace, so it leaves no name behind and has no
# docstring. Python 2 must be able to run it.
import os as _replhold_os
import sys as _replhold_sys

try:
    _replhold_own = _replhold_os.environ.get("REPLHOLD_USER_PYTHONSTARTUP", "")
    if _replhold_os.path.isfile(_replhold_own):
        with open(_replhold_own, "rb") as _replhold_file:
            exec(compile(_replhold_file.read(), _replhold_own, "exec"))
finally:
    if _replhold_sys.hexversion >= 0x03060000 and "REPLHOLD_SHIMS" in _replhold_os.environ:
        _replhold_sys.path.append(_replhold_os.environ["REPLHOLD_SHIMS"] + "/python")
        __import__("_replhold_prompts").install()
        _replhold_sys.path.pop()
    globals().pop("_replhold_file", None)
    del _replhold_os, _replhold_sys, _replhold_own
