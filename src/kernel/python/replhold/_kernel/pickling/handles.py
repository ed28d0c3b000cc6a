"""Handles: objects that stand for something outside the process, and so are never copied."""

from __future__ import annotations

import io
import pickle
import sys

# By module and name of any base class. Some of these would pickle without complaint, and the
# copy would later close or delete what it does not own.
_KINDS = {
    ("_io", "FileIO"): "a file handle",
    ("_io", "TextIOWrapper"): "a file handle",
    ("_io", "BufferedReader"): "a file handle",
    ("_io", "BufferedWriter"): "a file handle",
    ("_io", "BufferedRandom"): "a file handle",
    ("_socket", "socket"): "a socket",
    ("_thread", "lock"): "a lock",
    ("_thread", "RLock"): "a lock",
    ("_asyncio", "Future"): "an asyncio task or future",
    ("asyncio.events", "AbstractEventLoop"): "an event loop",
    ("builtins", "async_generator"): "a generator",
    ("builtins", "coroutine"): "a coroutine",
    ("builtins", "generator"): "a generator",
    ("concurrent.futures._base", "Executor"): "a pool of workers",
    ("distributed.client", "Client"): "a Dask client",
    ("distributed.client", "Future"): "a Dask future",
    ("distributed.deploy.cluster", "Cluster"): "a Dask cluster",
    ("mmap", "mmap"): "a memory map",
    ("multiprocessing.connection", "_ConnectionBase"): "a pipe",
    ("multiprocessing.pool", "Pool"): "a pool of workers",
    ("multiprocessing.process", "BaseProcess"): "a process",
    ("sqlite3", "Connection"): "a database connection",
    ("sqlite3", "Cursor"): "a database cursor",
    ("subprocess", "Popen"): "a process",
    ("tempfile", "TemporaryDirectory"): "a temporary directory",
    ("threading", "Thread"): "a thread",
}


class HandleError(pickle.PicklingError):
    """The message says what kind of handle was met."""


def standard_stream(value: object) -> str | None:
    """The name of `value` in `sys`, if it is one of the handles that every kernel has."""
    names = ("stdin", "stdout", "stderr")
    return next((name for name in names if value is getattr(sys, f"__{name}__", None)), None)


def kind_of(kind: type) -> str | None:
    for base in kind.__mro__:
        if found := _KINDS.get((base.__module__, base.__name__)):
            return found
    in_memory = issubclass(kind, (io.StringIO, io.BytesIO))
    return "a file handle" if io.IOBase in kind.__mro__ and not in_memory else None
