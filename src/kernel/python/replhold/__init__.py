"""Drives the workspace's terminal sessions from a kernel's cells.

    import replhold

    with replhold.shell("sqlite3 shop.db") as db:
        total = sum(int(db.send(f"select count(*) from {t};").output) for t in tables)

These are the sessions that the tools, other agents and `replhold ls` see. Every call may be made
from any thread or forked process, and Ctrl-C cancels it.
"""

__all__ = ["Error", "Reply", "Session", "session", "sessions", "shell"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._reply import Error, Reply
    from ._session import Session, session, sessions, shell
else:
    # Loaded on first use: every kernel imports this package as it starts, and few call it.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'replhold' has no attribute {name!r}")
        from ._kernel import shelter

        with shelter.standard_library():
            from . import _session
        for public in __all__:
            globals()[public] = getattr(_session, public)
            # Tracebacks and checkpoints use this name, which must outlast any move of the code.
            globals()[public].__module__ = __name__
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
