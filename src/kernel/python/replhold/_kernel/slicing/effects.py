"""What a cell reads, sets and may change in place, from its text. No I/O."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from .. import magic_syntax
from . import syntax, vocabulary

#: Stands for files, the environment and the import path, as if they were one variable.
OUTSIDE = "<outside>"

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_WORD = re.compile(r"[^\W\d]\w*")


class Effects:
    def __init__(self) -> None:
        #: What it reads before it has set it.
        self.reads: set[str] = set()
        self.sets: set[str] = set()
        self.surely_sets: set[str] = set()
        self.changes: set[str] = set()
        #: For a function: whether it changes what it is given.
        self.changes_arguments = False
        self.yields = False

    def include(self, other: Effects) -> None:
        self.reads |= other.reads - self.surely_sets
        self.sets |= other.sets
        self.changes |= other.changes
        self.changes_arguments |= other.changes_arguments
        self.yields |= other.yields


class Reader:
    """Takes the cells in order."""

    def __init__(self) -> None:
        # What using a variable may do: it is a function or class of the cells, or made from one.
        self._latent: dict[str, Effects] = {}
        # The variables that may have an object in common with each.
        self._aliases: dict[str, set[str]] = {}
        self._modules: set[str] = set()
        # For each imported name, what stands for the state of its package, if that may have any.
        self._states: dict[str, str] = {}

    def read_cell(self, code: str) -> Effects:
        cell = Effects()
        try:
            body = ast.parse(magic_syntax.translate(code)).body
        except (SyntaxError, ValueError):
            return cell
        for statement in body:
            self._read_statement(statement, cell)
        if body and isinstance(body[-1], ast.Expr) and syntax.callee(body[-1].value) != "print":
            cell.sets.add("_")
            cell.surely_sets.add("_")
        return cell

    def with_their_needs(self, names: set[str]) -> set[str]:
        return names | self._of_using(names).reads

    def _read_statement(self, statement: ast.stmt, cell: Effects) -> None:
        now, later = Effects(), Effects()
        self._visit(statement, now, later)
        used = self._of_using(now.reads)
        now.include(used)
        later.include(used)
        sure, shared = syntax.surely_set(statement), syntax.shared(statement)
        # A loop may change things through a variable that it has only just set.
        for names in shared if not sure else ():
            self._note_aliases(names)
        now.changes = self._with_aliases(now.changes)
        cell.include(now)
        cell.surely_sets |= sure
        for name in sure:
            self._latent.pop(name, None)
            for other in self._aliases.pop(name, set()):
                self._aliases.get(other, set()).discard(name)
        has_latent = later.reads or later.changes_arguments or later.yields
        for name in (
            now.sets | now.changes if has_latent or isinstance(statement, ast.ClassDef) else ()
        ):
            self._latent.setdefault(name, Effects()).include(later)
        for names in shared:
            self._note_aliases(names)
        if isinstance(statement, ast.Assign):
            self._note_value(statement.value, sure)

    def _note_value(self, value: ast.expr, names: set[str]) -> None:
        callee = syntax.callee(value)
        is_generator = callee in self._latent and self._latent[callee].yields
        if isinstance(value, ast.GeneratorExp) or callee in vocabulary.ITERATORS or is_generator:
            for name in names:
                self._latent.setdefault(name, Effects()).changes.add(name)
        # An instance may keep what it was made from.
        is_unknown_class = callee[:1].isupper() and (
            callee in self._latent or callee in self._states
        )
        if isinstance(value, ast.Call) and is_unknown_class:
            self._note_aliases(names | syntax.arguments(value))

    def _note_aliases(self, names: set[str]) -> None:
        for name in names - self._modules:
            self._aliases.setdefault(name, set()).update(names - self._modules - {name})

    def _of_using(self, names: Iterable[str]) -> Effects:
        total, waiting, seen = Effects(), list(names), set()
        while waiting:
            if (name := waiting.pop()) in self._latent and name not in seen:
                seen.add(name)
                total.include(self._latent[name])
                waiting += self._latent[name].reads
        return total

    def _with_aliases(self, names: set[str]) -> set[str]:
        found, waiting = set(names), list(names)
        while waiting:
            more = self._aliases.get(waiting.pop(), set()) - found
            found |= more
            waiting += more
        return found

    def _visit(self, node: ast.AST, now: Effects, later: Effects) -> None:
        """`later` gets what the functions in it do when they are called."""
        parts: Iterable[ast.AST] = ast.iter_child_nodes(node)
        if isinstance(node, _FUNCTIONS):
            later.include(self._of_function(node))
            body = node.body if isinstance(node.body, list) else [node.body]
            parts = [part for part in parts if part not in body]
        if isinstance(node, ast.Name):
            (now.reads if isinstance(node.ctx, ast.Load) else now.sets).add(node.id)
        elif isinstance(node, (ast.Attribute, ast.Subscript)):
            if not isinstance(node.ctx, ast.Load):
                _change(node, now)
            if getattr(node, "attr", "").startswith(vocabulary.READ_OUTSIDE):
                now.reads.add(OUTSIDE)
        elif isinstance(node, (ast.AugAssign, ast.Delete)):
            targets = node.targets if isinstance(node, ast.Delete) else [node.target]
            now.reads |= syntax.roots(targets)
            now.changes |= syntax.roots(targets) if isinstance(node, ast.AugAssign) else set()
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            self._visit_import(node, now)
        elif isinstance(node, (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)):
            inner = Effects()
            for part in parts:
                self._visit(part, inner, later)
            own = syntax.roots(generator.target for generator in node.generators)
            inner.reads -= own - syntax.roots([node.generators[0].iter])
            inner.sets -= own
            return now.include(inner)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            _visit_call_for_effect(node.value, now)
        elif isinstance(node, ast.Call):
            self._visit_call(node, now)
        elif isinstance(name := getattr(node, "name", None), str):
            now.sets.add(name)
        for part in parts if not isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            self._visit(part, now, later)

    def _visit_import(self, node: ast.Import | ast.ImportFrom, now: Effects) -> None:
        now.reads.add(OUTSIDE)
        now.sets |= syntax.imported(node)
        for one in node.names:
            module = getattr(node, "module", None) or one.name
            package, name = module.partition(".")[0], one.asname or one.name.partition(".")[0]
            if package not in vocabulary.PURE_LIBRARIES or "random" in f"{module}.{one.name}":
                self._states[name] = f"<{package}>"
        if isinstance(node, ast.Import):
            self._modules |= syntax.imported(node)
            # `import a.b` adds to an `a` that is already there.
            now.changes |= syntax.imported(node) - syntax.surely_set(node)

    def _of_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Effects:
        inner = Effects()
        body: list[ast.AST] = [*node.body] if isinstance(node.body, list) else [node.body]
        for part in body:
            self._visit(part, inner, inner)
        shared = {n for it in ast.walk(node) if isinstance(it, ast.Global) for n in it.names}
        parameters = {it.arg for it in ast.walk(node.args) if isinstance(it, ast.arg)}
        own = (inner.sets | parameters) - shared
        for names in [names for part in body for names in syntax.shared(part)] * 2:
            if names & inner.changes:
                inner.changes |= names
        inner.changes_arguments = bool(inner.changes & (parameters - {"self"}))
        inner.yields = any(isinstance(it, (ast.Yield, ast.YieldFrom)) for it in ast.walk(node))
        inner.reads -= own
        inner.changes -= own
        inner.sets &= shared
        # So that it is kept track of even if it reads nothing.
        inner.reads |= inner.changes | inner.sets
        return inner

    def _visit_call(self, call: ast.Call, now: Effects) -> None:
        name = syntax.callee(call)
        if name == magic_syntax.ENTRY:
            return self._visit_magic([ast.literal_eval(it) for it in call.args], now)
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        if name.startswith(vocabulary.READ_OUTSIDE):
            now.reads.add(OUTSIDE)
        if name in vocabulary.WRITE_OUTSIDE or (name == "print" and "file" in keywords):
            now.changes.add(OUTSIDE)
        if name in ("eval", "exec", "query"):
            now.reads.update(_WORD.findall(ast.unparse(call)))
        if "out" in keywords:
            _change(keywords["out"], now)
        states = {self._states[root] for root in syntax.roots([call.func]) & self._states.keys()}
        now.reads |= states
        now.changes |= states
        is_unknown = bool(states) and name not in vocabulary.ONLY_READ
        if (
            is_unknown
            or name == "next"
            or self._of_using(syntax.roots([call.func])).changes_arguments
        ):
            now.changes |= syntax.arguments(call)
        if isinstance(call.func, ast.Attribute):
            # A module's function that gives a value has no other effect, unless it draws lots.
            is_of_module = syntax.roots([call.func]) <= self._modules
            is_harmless = is_of_module and "random" not in ast.unparse(call.func)
            if "inplace" in keywords or not (name in vocabulary.ONLY_READ or is_harmless):
                _change(call.func.value, now)

    def _visit_magic(self, words: list[str], now: Effects) -> None:
        name, line, body = (*words, "")[:3]
        if name in vocabulary.RUN_PYTHON:
            code = body or re.sub(r"^(-\w ?\d*\s+)*", "", line)
            now.include(self.read_cell(code))
            return
        command = line.split()[:1] if name.startswith("!") and not set(line) & set(">;&|") else []
        now.reads.add(OUTSIDE)
        now.reads.update(_WORD.findall(" ".join(re.findall(r"\{[^}]*|\$\w+", line))))
        if name not in vocabulary.IDLE_MAGICS and not vocabulary.IDLE_COMMANDS.intersection(
            command
        ):
            now.changes.add(OUTSIDE)


def _visit_call_for_effect(call: ast.Call, now: Effects) -> None:
    """Nothing is done with its value, so it is there to be shown or to change something."""
    name = syntax.callee(call)
    if name in vocabulary.ONLY_READ or syntax.roots([call.func]) & vocabulary.PLOTTING:
        return
    if isinstance(call.func, ast.Attribute):
        _change(call.func.value, now)
    if name not in vocabulary.KEEP_ARGUMENTS:
        now.changes |= syntax.arguments(call)


def _change(target: ast.expr, now: Effects) -> None:
    now.changes |= syntax.roots([target])
    if ast.unparse(target).startswith(vocabulary.OUTSIDE_OBJECTS):
        now.changes.add(OUTSIDE)
