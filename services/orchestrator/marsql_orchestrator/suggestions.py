"""A few questions to start with, each with a query that has found something for this user."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, repeat, zip_longest
from time import monotonic

from marsql_core.contracts.answers import Suggestion
from marsql_core.contracts.errors import StoreUnavailable
from marsql_core.contracts.ports import Sandbox
from marsql_core.contracts.results import SandboxQuery, finds_nothing
from marsql_core.contracts.schema import Column, Schema, Table
from marsql_core.contracts.users import User
from marsql_core.http.sent_queries import execute_reported
from marsql_core.knowledge import nouns
from marsql_core.knowledge.wording import identity, is_timeless
from marsql_core.prompting.schema_text import quote
from marsql_orchestrator.history import History
from marsql_orchestrator.ledger import Ledger
from marsql_orchestrator.store import Owner

OFFERED, MOST_TRIED = 4, 10
QUERY_S = 2.0
KEPT_S, MOST_KEPT = 3600, 10_000
"""Whether a query ran is remembered, so that opening the page does not scan tables each time."""

_NUMERIC = re.compile(r"int|real|floa|doub|dec|num|money", re.IGNORECASE)
_NO_MEASURE = re.compile(r"\b(?:id|key|code|zip|year|month|day|phone|no|number)$|^(?:is|has) ")
_CATEGORY = re.compile(r"\b(?:status|type|kind|category|country|region|state|city|plan|gender)$")


class Suggestions:
    def __init__(self, sandbox: Sandbox, history: History | None, ledger: Ledger) -> None:
        self._sandbox = sandbox
        self._history = history
        self._ledger = ledger
        self._tried: dict[tuple[str, ...], tuple[float, bool]] = {}

    async def of(self, schema: Schema, user: User | None, owner: Owner) -> list[Suggestion]:
        """What people confirmed or wrote down comes first, and then what a rule makes."""
        written = (
            Suggestion(question=e.question, sql=e.sql) for e in schema.examples if not e.synthetic
        )
        known = [*await self._confirmed(schema, user), *islice(written, OFFERED)]
        offered: dict[str, Suggestion] = {}
        for each in islice(chain(known[: MOST_TRIED // 2], _by_rule(schema)), MOST_TRIED):
            same = identity(each.question, "")
            is_wanted = len(offered) < OFFERED and same not in offered
            if is_wanted and await self._finds_something(each.sql, schema, user, owner):
                offered[same] = each
        return list(offered.values())

    async def _confirmed(self, schema: Schema, user: User | None) -> list[Suggestion]:
        pairs, database = [], schema.database
        with suppress(StoreUnavailable):
            if history := self._history:
                audience = await history.audience(database, user, schema.row_attributes)
                pairs = await history.store.call(
                    lambda store: store.feedback.latest(database, audience, OFFERED)
                )
        return [
            Suggestion(question=pair.question, sql=pair.sql)
            for pair in pairs
            if not pair.evidence and is_timeless(pair.question, pair.sql)
        ]

    async def _finds_something(
        self, sql: str, schema: Schema, user: User | None, owner: Owner
    ) -> bool:
        key = schema.database, schema.version, owner.attributes, sql
        until, found = self._tried.get(key, (0, False))
        if monotonic() < until:
            return found
        query = SandboxQuery(
            database=schema.database,
            sql=sql,
            mode="preview",
            max_rows=2,
            timeout_s=QUERY_S,
            user=user,
        )
        async with self._ledger.entry(owner, "suggest", schema.database, sql) as entry:
            result = await execute_reported(self._sandbox, query)
            entry.outcome = result.status
        if len(self._tried) >= MOST_KEPT:
            self._tried.clear()
        found = result.ok and not finds_nothing(result)
        self._tried[key] = monotonic() + KEPT_S, found
        return found


def _by_rule(schema: Schema) -> Iterator[Suggestion]:
    """The kinds of question take turns, each from the best connected tables down."""
    referred = [key.table for table in schema.tables for key in table.foreign_keys]
    tables = sorted(schema.tables, key=lambda t: -len(t.foreign_keys) - referred.count(t.name))
    makers = _highest, _by_category, _count
    kinds = [filter(None, map(make, tables, repeat(schema.dialect))) for make in makers]
    return filter(None, chain.from_iterable(zip_longest(*kinds)))


def _count(table: Table, dialect: str) -> Suggestion:
    sql = f"SELECT COUNT(*) FROM {_written(table, dialect)}"
    return Suggestion(question=f"How many {_things(table)} are there?", sql=sql)


def _by_category(table: Table, dialect: str) -> Suggestion | None:
    for column in _plain_columns(table):
        if column.labels or _CATEGORY.search(nouns.spoken(column.name)):
            name, said = quote(column.name, dialect), nouns.within(table.name, column.name)
            return Suggestion(
                question=f"How many {_things(table)} are there for each {said}?",
                sql=f"SELECT {name}, COUNT(*) FROM {_written(table, dialect)} GROUP BY {name}",
            )
    return None


def _highest(table: Table, dialect: str) -> Suggestion | None:
    said = {column.name: nouns.within(table.name, column.name) for column in _plain_columns(table)}
    label = next((name for name in said if said[name] in ("name", "title")), None)
    for column in _plain_columns(table) if label else ():
        if _NUMERIC.search(column.type) and not _NO_MEASURE.search(nouns.spoken(column.name)):
            shown, by = quote(label or "", dialect), quote(column.name, dialect)
            return Suggestion(
                question=f"Which 5 {_things(table)} have the highest {said[column.name]}?",
                sql=f"SELECT {shown}, {by} FROM {_written(table, dialect)} "
                f"WHERE {by} IS NOT NULL ORDER BY {by} DESC LIMIT 5",
            )
    return None


def _plain_columns(table: Table) -> list[Column]:
    keys = {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
    return [column for column in table.columns if column.name not in keys and not column.secret]


def _things(table: Table) -> str:
    return nouns.plural(nouns.singular(table.name))


def _written(table: Table, dialect: str) -> str:
    return ".".join(quote(part, dialect) for part in table.path)
