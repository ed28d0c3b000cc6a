"""The playbook's Python: skills and sub-agent designs, loaded on first use."""

from __future__ import annotations

import ast
import os
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from . import _mcp
from ._kernel import sources
from ._kernel.pickling import rebuild
from ._reply import Error

# By name: its kind, its function, and the file whose appearance means a newer version.
_loaded: dict[str, tuple[str, Callable[..., Any], str]] = {}
# What a check's kernel is trying, in place of what is stored.
_on_trial: dict[str, Callable[..., Any]] = {}


class NotFound(Error, AttributeError):
    """The playbook has no such skill or design. An AttributeError too, for `hasattr`."""


class Skills:
    """The playbook's skills, as attributes."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return load(name, "skill")

    def __dir__(self) -> list[str]:
        return [entry["name"] for entry in _mcp.ask("entries") if entry["kind"] == "skill"]

    def __repr__(self) -> str:
        return f"<skills: {', '.join(dir(self)) or 'none'}>"

    def __reduce__(self) -> tuple[object, ...]:
        # By its public name, which is all that a checkpoint may rely on.
        return rebuild.constant, ("replhold", "skills")


skills = Skills()


def load(name: str, kind: str) -> Callable[..., Any]:
    if name in _on_trial:
        return _on_trial[name]
    if name in _loaded:
        loaded_kind, function, newer = _loaded[name]
        if loaded_kind == kind and not os.path.exists(newer):
            return function
    try:
        found = _mcp.ask("entry", name=name)
    except Error as error:
        raise NotFound(error) from None
    entry = found["entry"]
    if entry["kind"] != kind:
        raise NotFound(f'The playbook\'s "{name}" is of kind {entry["kind"]}, not {kind}.')
    scope = _run(name, entry["text"], f"<playbook {name} version {entry['version']}>")
    function = _function(name, scope)
    _loaded[name] = kind, function, found["next"]
    return function


def verify(name: str, text: str, check: str) -> None:
    """Raises unless `text` loads and then passes `check`."""
    scope = _run(name, text, f"<playbook {name}>")
    _on_trial[name] = _function(name, scope)
    sources.publish("<check>", check)
    tree = ast.parse(check, "<check>")
    # `double(2) == 5` is plainly meant as an assertion, and would otherwise always pass.
    for index, statement in enumerate(tree.body):
        if isinstance(statement, ast.Expr):
            judge = ast.Name("__replhold_judge__", ast.Load())
            call = ast.Expr(ast.Call(judge, [statement.value], []))
            tree.body[index] = ast.fix_missing_locations(ast.copy_location(call, statement))
    scope["__replhold_judge__"] = _judge
    exec(compile(tree, "<check>", "exec", dont_inherit=True, optimize=0), scope)


def _judge(value: object) -> None:
    # By name, to take in numpy's.
    if type(value).__name__ in ("bool", "bool_") and not value:
        raise AssertionError("this is False")


def _run(name: str, text: str, filename: str) -> dict[str, Any]:
    module = ModuleType(f"replhold.skills.{name}")
    vars(module)["replhold"] = sys.modules["replhold"]
    sources.publish(filename, text)
    # `dataclass` looks it up. Afterwards it must be gone, so that pickles carry the code itself.
    sys.modules[module.__name__] = module
    try:
        exec(compile(text, filename, "exec", dont_inherit=True, optimize=0), vars(module))
    finally:
        sys.modules.pop(module.__name__, None)
    return vars(module)


def _function(name: str, scope: dict[str, Any]) -> Callable[..., Any]:
    """The one of that name, or else the only public one."""
    identifier = name.replace("-", "_")
    named: Callable[..., Any] | None = scope.get(identifier)
    if callable(named):
        return named
    own = [
        value
        for key, value in scope.items()
        if isinstance(value, FunctionType) and value.__globals__ is scope and key[0] != "_"
    ]
    if len(own) != 1:
        raise Error(f"The text must define a function named {identifier}.")
    return own[0]
