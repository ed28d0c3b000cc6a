"""`replhold.debug`: a program under a real debugger, in a session, answering with data.

    debugger ─▶ command       which program, and so which debugger?
        │
        ▼
     backend    scripted      gdb and Python: our code inside the debugger (`inside/`) answers
        │       lldb          lldb: its Python may be broken, so we read what its commands print
        ▼
     console                  the debugger's session: typing, waiting, input and interrupts

`stops` and `hits` are what comes back.
"""

from .debugger import Debugger, debug
from .errors import DebugError
from .hits import Hits
from .stops import Frame, Stop

__all__ = ["DebugError", "Debugger", "Frame", "Hits", "Stop", "debug"]
