"""Tells a statement's kind from its text, for what an engine's read-only mode lets through."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from . import tokens
from .dialects import CHANGES_ROWS, CONTROLS, EXPLAINS, VERBS, Dialect
from .errors import DatabaseError
from .tokens import Syntax, Token

_EXPLAIN_OPTIONS = "verbose extended partitions query plan format = json tree traditional".split()
_ANALYZE = ("analyze", "analyse")
_ROUTINES = ("trigger", "function", "procedure", "event")
_CREATED = (*_ROUTINES, "table", "view", "index", "type", "schema", "macro")
# `END` closes these too, which we do not count as opening anything.
_UNCOUNTED_BLOCKS = ("if", "loop", "while", "repeat", "for")


class Statement:
    def __init__(self, text: object, syntax: Syntax, dialect: Dialect) -> None:
        if not isinstance(text, str):
            raise DatabaseError(f"Give the SQL as a string, not {type(text).__name__}.")
        if "\0" in text:
            raise DatabaseError("Nothing was run: the SQL holds a NUL. Pass that as a parameter.")
        self.text: str = text.lstrip("\ufeff")
        self.tokens = _only_statement(list(tokens.split(self.text, syntax)))
        self.verb = _verb(self.tokens)
        self._dialect = dialect
        if self.verb not in VERBS:
            raise DatabaseError(f"Nothing was run: no statement starts with {self.verb.upper()}.")
        if self.verb in CONTROLS or _words(self.tokens[:2]) == ["prepare", "transaction"]:
            raise DatabaseError(
                f"Nothing was run: {self.verb.upper()} is not needed. db.write opens a "
                "transaction, and db.commit() or db.rollback() ends it."
            )
        if self.verb == "copy" and {"stdin", "stdout"}.intersection(_words(self.tokens)):
            raise DatabaseError("Nothing was run: COPY on stdin or stdout needs psql.")

    @property
    def changes_rows(self) -> bool:
        """Whether its count is of changed rows. That of a query around a write is not."""
        if self.verb == "with":
            return any(token.depth == 0 for token in _inner_writes(self.tokens))
        return self.verb in CHANGES_ROWS

    @property
    def moves_to_schema(self) -> bool:
        """It only changes where names are looked up."""
        return self.verb == "use" or _words(self.tokens[:2]) == ["set", "search_path"]

    @property
    def is_report(self) -> bool:
        """Its rows are one text, such as a plan, of which a part is no use."""
        return self.verb in EXPLAINS or self.verb in ("show", "analyze", "pragma", "summarize")

    def why_not_a_read(self) -> str | None:
        return self._why_not_a_read(self.tokens) or self._acting_function()

    def why_not_held(self) -> str | None:
        """What in it would take effect at once, even in a transaction."""
        words = _words(token for token in self.tokens if token.depth == 0)
        verb = self.verb
        if verb in EXPLAINS:
            verb = _verb(_explained(self.tokens, self._dialect)[0])
        if verb not in self._dialect.reads | self._dialect.holds:
            return verb.upper()
        if (verb == "copy" and "to" in words) or "copy" in _words(_inner_writes(self.tokens)):
            return "COPY TO"
        if verb in ("create", "drop") and "secret" in words[1:5] and "table" not in words[1:5]:
            return "a secret"
        for first, second in zip(self.tokens, self.tokens[1:]):
            if _words([first, second]) in (["into", "outfile"], ["into", "dumpfile"]):
                return f"INTO {second.text.upper()}"
        return self._acting_function()

    def _why_not_a_read(self, code: Sequence[Token]) -> str | None:
        verb, dialect = _verb(code), self._dialect
        if verb == "pragma":
            return None if _pragma_reads(code, dialect) else "this PRAGMA"
        if verb in EXPLAINS or verb in _ANALYZE:
            explained, is_run = _explained(code, dialect)
            # MariaDB's `ANALYZE SELECT` is a query, and `ANALYZE TABLE` is not.
            if verb in _ANALYZE and _verb(explained) not in ("select", "with"):
                return "ANALYZE"
            # SQLite carries out a pragma as it parses it.
            is_checked = is_run or _verb(explained) == "pragma"
            return self._why_not_a_read(explained) if is_checked else None
        if verb not in dialect.reads:
            return verb.upper() or "this"
        for write in _inner_writes(code):
            return write.text.upper()
        words = _words(code)
        if dialect.selects_into and "into" in words:
            return "SELECT INTO"
        return "FOR UPDATE" if ("for", "update") in zip(words, words[1:]) else None

    def _acting_function(self) -> str | None:
        for name in self.called_functions():
            if self._dialect.acting.fullmatch(name):
                return f"{name}()"
        return None

    def called_functions(self) -> Iterator[str]:
        for name, following in zip(self.tokens, self.tokens[1:]):
            if following.text == "(" and name.kind in ("word", "name"):
                yield name.text


def _words(code: Iterator[Token] | Sequence[Token]) -> list[str]:
    return [token.text for token in code if token.kind == "word"]


def _verb(code: Sequence[Token]) -> str:
    first = next((token for token in code if token.text != "("), None)
    return first.text if first and first.kind == "word" else ""


def _only_statement(code: list[Token]) -> list[Token]:
    """Without its final semicolons."""
    while code and code[-1].kind == "mark" and code[-1].text == ";":
        code.pop()
    if not code:
        raise DatabaseError("Nothing was run: there is no statement in that text.")
    if not _verb(code):
        raise DatabaseError(
            "Nothing was run: that does not start like SQL. For a client's own commands, such as "
            "\\d or .tables, there is db.schema()."
        )
    created = next((word for word in _words(code[:15]) if word in _CREATED), None)
    has_body = _verb(code) == "create" and created in _ROUTINES
    blocks = 0
    for before, token, after in zip([code[0], *code], code, [*code[1:], code[-1]]):
        if token.kind == "mark" and token.text == ";" and token.depth <= 0 and blocks <= 0:
            raise DatabaseError("Nothing was run: give one statement a call.")
        if has_body and token.kind == "word" and token.depth == 0 and before.text != ".":
            blocks += token.text in ("begin", "case") and before.text != "end"
            blocks -= token.text == "end" and after.text not in _UNCOUNTED_BLOCKS
    return code


def _inner_writes(code: Sequence[Token]) -> Iterator[Token]:
    """The verbs of the writes in a `WITH` clause, or after one."""
    has_with = False
    for first, second, token, after in zip(code, code[1:], code[2:], code[3:]):
        has_with = has_with or first.text == "with"
        if not has_with or token.kind != "word" or token.text not in CHANGES_ROWS | {"copy"}:
            continue
        is_in_clause = first.text in ("as", "materialized") and second.text == "("
        # With a bracket after it, it is DuckDB's `SELECT * EXCLUDE (…) REPLACE (…)`.
        is_after_clause = second.text == ")" and token.text != "copy" and after.text != "("
        if is_in_clause or is_after_clause:
            yield token


def _explained(code: Sequence[Token], dialect: Dialect) -> tuple[Sequence[Token], bool]:
    """What follows `EXPLAIN` and its options, and whether they have it run."""
    start = 1
    if code[1:] and code[1].text == "(" and _verb(code[1:]) not in dialect.reads:
        start = 3 + len(list(itertools.takewhile(lambda token: token.depth > 0, code[2:])))
    while code[start:] and code[start].text in (*_EXPLAIN_OPTIONS, *_ANALYZE):
        start += 1
    return code[start:], any(token.text in _ANALYZE for token in code[:start])


def _pragma_reads(code: Sequence[Token], dialect: Dialect) -> bool:
    has_schema = len(code) > 3 and code[2].text == "."
    name, *arguments = code[3 if has_schema else 1 :] or code
    if name.text in dialect.pragmas:
        return True
    acting = dialect.acting_pragmas
    return acting is not None and not arguments and name.text not in acting
