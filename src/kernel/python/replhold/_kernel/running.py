"""The cell that is running: its code's file name, running more code in it, and its failure."""

from __future__ import annotations

import sys

from . import compiler, namespace, shelter, shown

# These need a running event loop, which a notebook always has and a script does not.
_LOOP_USERS = frozenset(("create_task", "ensure_future", "gather", "get_running_loop"))
_LOOP_OWNERS = frozenset(("run_until_complete", "run_forever"))

filename = ""
error_name: str | None = None


def report(error: BaseException) -> None:
    """Shows a traceback and marks the running cell as failed."""
    global error_name
    error_name = type(error).__name__
    # For `pdb.pm()` and `%debug`.
    vars(sys).update(
        last_exc=error, last_type=type(error), last_value=error, last_traceback=error.__traceback__
    )
    with shelter.standard_library():
        from . import tracebacks

        text = tracebacks.render(error)
    shown.write("traceback", text.removesuffix("\n"))


def run(program: compiler.Program, scope: dict[str, object] = namespace.values) -> object:
    """Returns the value of the last expression."""
    try:
        if program.awaits or wants_loop(program.code.co_names):
            with shelter.standard_library():
                from . import tasks
            tasks.run(program, scope)
        else:
            _exec(program.code, namespace.values, scope)
        return scope.get(compiler.RESULT)
    finally:
        scope.pop(compiler.RESULT, None)


_exec = exec  # The cells' builtins are in force where this is called.


def wants_loop(names: tuple[str, ...]) -> bool:
    if _LOOP_USERS.isdisjoint(names) or not _LOOP_OWNERS.isdisjoint(names):
        return False
    # Dask and PyTorch have a `gather` too.
    asyncio = sys.modules.get("asyncio")
    its_own = [asyncio, *(getattr(asyncio, name) for name in _LOOP_USERS)] if asyncio else []
    return "asyncio" in names or any(namespace.values.get(n) is o for n in names for o in its_own)
