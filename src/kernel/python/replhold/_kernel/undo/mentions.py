"""What the text of the undone cells says of the variables. No I/O."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable

from .. import magic_syntax

_WORD = re.compile(r"\w+")
_GLOBAL = re.compile(r"\bglobal\s+([\w ,]+)")


def named(cells: Iterable[str]) -> set[str]:
    return {word for code in set(cells) for word in _WORD.findall(code)}


def possibly_rebound(undone: Iterable[str], all_cells: Iterable[str]) -> set[str]:
    """A new object may have got the address of the one that such a variable had before."""
    names = named(match for code in all_cells for match in _GLOBAL.findall(code))
    for code in set(undone):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                nodes = list(ast.walk(ast.parse(magic_syntax.translate(code))))
        except (SyntaxError, ValueError):
            continue
        in_place = {id(node.target) for node in nodes if isinstance(node, ast.AugAssign)}
        for node in nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                if id(node) not in in_place:
                    names.add(node.id)
            elif isinstance(node, ast.alias):
                names.add(node.asname or node.name)
    return names
