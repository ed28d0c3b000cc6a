"""What goes wrong with a debugger."""

from .._reply import Error


class DebugError(Error):
    """The debugger could not do what was asked. A program that crashes is an ordinary `Stop`."""
