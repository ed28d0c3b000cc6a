"""Makes a Python on a terminal declare its prompts, makes any Python give its stacks when asked,
and then steps aside.

PYTHONPATH brings every Python in a session here, so Python 2 must be able to run this file.
"""

import os
import sys

if sys.hexversion >= 0x03060000 and os.isatty(0):
    import _replhold_prompts

    _replhold_prompts.install()

if sys.hexversion >= 0x03060000 and os.environ.get("REPLHOLD_STACKS"):
    try:
        import _replhold_stacks

        _replhold_stacks.install(os.environ["REPLHOLD_STACKS"])
    except Exception:
        pass  # The program matters more than its stacks.

here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]

# The installation or the user may have a module of this name too.
ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    sys.modules[__name__] = ours
    if __name__ not in str(error):
        raise
