"""Run as `python in_python.py FOLDER STDIN (SCRIPT | -m MODULE) ARGUMENT…`."""

import os
import sys

loaded = set(sys.modules)
here = os.path.dirname(os.path.abspath(__file__))
# With -I or -P, Python has left this folder out, and the program's stays out too.
has_own_folder = sys.path[0] == here
sys.path[: int(has_own_folder)] = [here]
program = __import__("_replhold_debug.python_program", fromlist=["main"])
del sys.path[0]
program.main(sys.argv[1], sys.argv[2], sys.argv[3:], has_own_folder, loaded)
