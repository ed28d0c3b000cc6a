"""What goes wrong with a database."""

from .._reply import Error


class DatabaseError(Error):
    """A statement was refused, or failed. The driver's own exception is its `__context__`."""
