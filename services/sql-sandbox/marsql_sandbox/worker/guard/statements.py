"""What may run on PostgreSQL, MySQL and DuckDB: one statement that only reads."""

import re

from marsql_sandbox.worker.guard import effects
from marsql_sandbox.worker.guard.failures import (
    bad_syntax,
    no_statement,
    not_read_only,
    several_statements,
)
from marsql_sandbox.worker.guard.tokens import Token, tokenize
from marsql_sandbox.worker.guard.trees import parse

QUERY_VERBS = {"select", "with", "values", "table", "from", "pivot", "unpivot", "("}
_DESCRIBING_VERBS = {"show", "describe", "desc", "summarize"}
_OTHER_VERBS = re.compile(
    "abort|alter|analy[sz]e|attach|backup|begin|binlog|cache|call|change|check|checkpoint|checksum"
    "|clone|close|cluster|comment|commit|connect|copy|create|deallocate|declare|delete|detach"
    "|discard|do|drop|end|execute|export|fetch|flush|force|grant|handler|import|insert|install"
    "|kill|listen|load|lock|merge|move|notify|optimize|pragma|prepare|purge|reassign|refresh"
    "|reindex|release|rename|repair|replace|reset|restart|revoke|rollback|savepoint|security|set"
    "|shutdown|signal|start|stop|truncate|uninstall|unlisten|unlock|update|use|vacuum|xa"
)
_EXPLAIN = re.compile(
    r"explain (?:\( (?:(?:analy[sz]e|verbose|costs|buffers|timing|summary|format) "
    r"(?:\w+ )?(?:, )?)+\) |(?:analy[sz]e |verbose |extended |format = \w+ )*)"
)
_SHOW = re.compile(
    r"show (?:(?:full |all )?(?:tables|columns|fields|index|indexes|keys|databases|schemas)"
    r"|create (?:table|view)|\w+ $)"
)


def admit(sql: str, dialect: str) -> str:
    """The statement to run, as it was written, without the semicolons and comments around it."""
    tokens = only_statement(sql, dialect)
    query = explained(tokens)
    verb = query[0].bare
    if _OTHER_VERBS.fullmatch(verb):
        raise not_read_only(verb.upper())
    if verb not in QUERY_VERBS | _DESCRIBING_VERBS:
        raise bad_syntax(f"Syntax error near {query[0].text[:30]!r}.")
    effects.check_tokens(tokens, dialect)
    if verb == "show":
        _check_show(query, dialect)
    else:
        effects.check_tree(parse(sql, query, dialect), sql, dialect)
    return sql[tokens[0].start : tokens[-1].end]


def only_statement(sql: str, dialect: str) -> list[Token]:
    tokens = tokenize(sql, dialect)
    places = [place for place, token in enumerate(tokens) if token.bare != ";"]
    if not places:
        raise no_statement()
    statement = tokens[places[0] : places[-1] + 1]
    if len(statement) > len(places):
        raise several_statements()
    return statement


def explained(tokens: list[Token]) -> list[Token]:
    """The statement after any EXPLAIN and its options."""
    prefix = _EXPLAIN.match(_outline(tokens[:30]))
    return (prefix and tokens[len(prefix[0].split()) :]) or tokens


def _check_show(tokens: list[Token], dialect: str) -> None:
    """sqlglot parses few forms of SHOW, so these are known by their first words."""
    is_plain = dialect == "mysql" or all(token.kind == "word" for token in tokens)
    if not (is_plain and _SHOW.match(_outline(tokens))):
        raise not_read_only("This use of SHOW")


def _outline(tokens: list[Token]) -> str:
    return "".join(f"{token.bare or '?'} " for token in tokens)
