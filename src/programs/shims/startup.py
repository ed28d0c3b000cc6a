# Keeps an interactive Python away from the user's history, then runs their own start-up file.
# It runs in the user's namespace, so it leaves no name behind and has no docstring.


def _replhold_startup() -> None:
    import os
    import sys

    # Before 3.13 this hook always uses ~/.python_history. Completion is all we want of it.
    def enable_completion() -> None:
        try:
            import readline
            import rlcompleter  # noqa: F401
        except ImportError:
            return
        is_libedit = "libedit" in (readline.__doc__ or "")
        readline.parse_and_bind("bind ^I rl_complete" if is_libedit else "tab: complete")

    if sys.hexversion < 0x030D0000:
        sys.__interactivehook__ = enable_completion  # type: ignore[attr-defined,unused-ignore]

    if "IPython" in sys.modules:
        history = getattr(sys.modules["IPython"].get_ipython(), "history_manager", None)
        if history is not None:
            history.db_cache_size = sys.maxsize
            history.writeout_cache = lambda *_, **__: None

    own = os.environ.get("REPLHOLD_USER_PYTHONSTARTUP", "")
    if os.path.isfile(own):
        with open(own, "rb") as file:
            exec(compile(file.read(), own, "exec"), globals())


try:
    _replhold_startup()
finally:
    del _replhold_startup
