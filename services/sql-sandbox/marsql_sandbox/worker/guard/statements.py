"""What may run: one statement that only reads."""

import re

from marsql_core.sql.dialect import word_set
from marsql_sandbox.worker.guard import effects
from marsql_sandbox.worker.guard.base import Guard, Macros
from marsql_sandbox.worker.guard.failures import (
    bad_syntax,
    no_statement,
    not_read_only,
    several_statements,
)
from marsql_sandbox.worker.guard.layout import depths
from marsql_sandbox.worker.guard.tokens import Token, tokenize

_QUERY_VERBS = word_set("select with values table from pivot pivot_wider unpivot pivot_longer (")
_DESCRIBING_VERBS = {"show", "describe", "desc", "summarize"}
_OTHER_VERBS = re.compile(
    "abort|alter|analy[sz]e|attach|backup|begin|binlog|cache|call|change|check|checkpoint|checksum"
    "|clone|close|cluster|comment|commit|connect|copy|create|deallocate|declare|delete|deny|detach"
    "|discard|do|drop|end|execute|export|fetch|flush|force|grant|handler|import|insert|install"
    "|kill|listen|load|lock|merge|move|notify|optimize|pragma|prepare|purge|reassign|refresh"
    "|reindex|release|rename|repair|replace|reset|restart|revoke|rollback|savepoint|security|set"
    "|shutdown|signal|start|stop|truncate|uninstall|unlisten|unlock|update|use|vacuum|xa"
)
_EXPLAIN = re.compile(
    r"(?:explain|describe|desc) (?:\( (?:(?:analy[sz]e|verbose|costs|buffers|timing|summary|format"
    r"|settings|wal|memory) (?:[\w?]+ )?(?:, )?)+\) "
    r"|(?:analy[sz]e |verbose |extended |partitions |format = \w+ )*)"
)
_SHOW = re.compile(
    r"show (?:(?:full |all )?(?:tables|columns|fields|index|indexes|keys|databases|schemas)"
    r"|create (?:table|view)|table status|(?:global |session )?(?:variables|status) "
    r"|(?:\w+|time zone|transaction isolation level) $)"
)
_DEEPEST_NESTING = 200


def admit(sql: str, guard: Guard, macros: Macros = tuple) -> str:
    """The statement to run, as it was written, without the semicolons and comments around it."""
    sql = guard.respelled(sql)
    tokens = only_statement(sql, guard)
    query = _explained(tokens, guard)
    verb = query[0].bare
    if is_other_verb(verb):
        raise not_read_only(verb.upper())
    if verb not in _QUERY_VERBS | _DESCRIBING_VERBS:
        raise bad_syntax(f"Syntax error near {query[0].text[:30]!r}.")
    if tokens[-1].bare in ("+", "-", "/", "=", "(", "."):
        raise bad_syntax(f"The query breaks off after {tokens[-1].text!r}.")
    if max(depths(tokens)) > _DEEPEST_NESTING:
        raise bad_syntax("The query is nested too deeply.")
    effects.check(sql, query, guard, macros)
    if verb == "show":
        _check_show(query, guard)
    return sql[tokens[0].start : tokens[-1].end]


def is_other_verb(verb: str) -> bool:
    """It opens a statement that is no query, on some engine."""
    return bool(_OTHER_VERBS.fullmatch(verb))


def only_statement(sql: str, guard: Guard) -> list[Token]:
    tokens = tokenize(sql, guard)
    places = [place for place, token in enumerate(tokens) if token.bare != ";"]
    if not places:
        raise no_statement()
    statement = tokens[places[0] : places[-1] + 1]
    if len(statement) > len(places):
        raise several_statements()
    return statement


def _explained(tokens: list[Token], guard: Guard) -> list[Token]:
    """The statement after any EXPLAIN and its options."""
    if not guard.is_explain(tokens):
        return tokens
    prefix = _EXPLAIN.match(_bare_text(tokens[:30]))
    return (prefix and tokens[len(prefix[0].split()) :]) or tokens


def _check_show(tokens: list[Token], guard: Guard) -> None:
    is_plain = guard.show_takes_expressions or all(token.kind == "word" for token in tokens)
    if not (is_plain and _SHOW.match(_bare_text(tokens))):
        raise not_read_only("This use of SHOW")


def _bare_text(tokens: list[Token]) -> str:
    return "".join(f"{token.bare or '?'} " for token in tokens)
