"""The guard's entrances, each taking a dialect by its name."""

from marsql_sandbox.sources import DATABASES
from marsql_sandbox.worker.guard import access as restricting
from marsql_sandbox.worker.guard import layout, rules, statements
from marsql_sandbox.worker.guard import tokens as lexing


def admit(sql, dialect, macros=tuple):
    return statements.admit(sql, DATABASES[dialect].guard, macros)


def restrict(sql, dialect, access):
    return restricting.restrict(sql, DATABASES[dialect].guard, access)


def apply_rules(tables, hide, dialect):
    return rules.apply_rules(tables, hide, DATABASES[dialect].guard)


def tokenize(sql, dialect):
    return lexing.tokenize(sql, DATABASES[dialect].guard)


def table_places(tokens, dialect):
    return layout.table_places(tokens, DATABASES[dialect].guard)
