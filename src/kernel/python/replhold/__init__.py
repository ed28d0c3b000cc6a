"""Drives databases, and the workspace's sessions, sub-agents and playbook, from a kernel's cells.

    import replhold

    rows = replhold.db("shop.db").sql("select * from purchase where cents > ?", [500]).rows

    with replhold.shell("bc -l") as bc:
        roots = [bc.send(f"sqrt({n})").output for n in range(10)]

    answer = replhold.agent("Find the outliers in rows.", share=["rows"]).wait()

These are the sessions that the tools, other agents and `replhold ls` see. Every call may be made
from any thread or forked process, and Ctrl-C cancels it.
"""

__all__ = [
    "Agent",
    "AgentError",
    "Database",
    "DatabaseError",
    "DebugError",
    "Debugger",
    "Entry",
    "Error",
    "Frame",
    "Hits",
    "Kernel",
    "Message",
    "NotFound",
    "Reply",
    "Result",
    "Schema",
    "Session",
    "Stop",
    "Written",
    "agent",
    "agents",
    "db",
    "debug",
    "inbox",
    "kernel",
    "message",
    "playbook",
    "session",
    "sessions",
    "shell",
    "skills",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._agents import Agent, AgentError, Message, agent, agents, inbox, message
    from ._db import Database, DatabaseError, Result, Schema, Written, db
    from ._debug import DebugError, Debugger, Frame, Hits, Stop, debug
    from ._other_kernel import Kernel, kernel
    from ._playbook import Entry, playbook
    from ._reply import Error, Reply
    from ._session import Session, session, sessions, shell
    from ._skills import NotFound, skills
else:
    _HOMES = {
        "_session": ("Error", "Reply", "Session", "session", "sessions", "shell"),
        "_agents": ("Agent", "AgentError", "Message", "agent", "agents", "inbox", "message"),
        "_db": ("Database", "DatabaseError", "Result", "Schema", "Written", "db"),
        "_debug": ("DebugError", "Debugger", "Frame", "Hits", "Stop", "debug"),
        "_other_kernel": ("Kernel", "kernel"),
        "_playbook": ("Entry", "playbook"),
        "_skills": ("NotFound", "skills"),
    }

    # Loaded on first use: every kernel imports this package as it starts, and few call it.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'replhold' has no attribute {name!r}")
        from ._kernel import shelter

        for home, names in _HOMES.items():
            # Any module may raise `Error`, and a design `NotFound`.
            if name in names or home == "_session" or (home, name) == ("_skills", "agent"):
                with shelter.standard_library():
                    module = __import__(home, globals(), level=1, fromlist=names)
                for public in names:
                    value = globals()[public] = getattr(module, public)
                    # Tracebacks and checkpoints use this name, which must outlast any move.
                    if callable(value):
                        value.__module__ = __name__
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
