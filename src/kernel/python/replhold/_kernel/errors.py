"""Failures that the kernel words itself."""


class Refused(Exception):
    """A request that cannot be done. The message gives the cause and the next step."""


class UsageError(Exception):
    """A magic that is unknown or misused. Shown without a traceback, as IPython's is."""


def describe(error: BaseException, limit: int = 160) -> str:
    """One short line, even for an exception whose `__str__` fails."""
    try:
        message = " ".join(str(error)[: limit * 2].split())
    except Exception:
        message = ""
    text = f"{type(error).__name__}: {message}" if message else type(error).__name__
    return text if len(text) <= limit else text[: limit - 3] + "..."
