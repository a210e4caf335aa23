"""Values on their way into the store's columns, and rows on their way out."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar

import sqlalchemy as sa

from marsql_core.contracts.data import Page, PageQuery
from marsql_orchestrator.store.connection import Connector

T = TypeVar("T")


def storable(text: str | None) -> str | None:
    """PostgreSQL's text holds no NUL."""
    return text and text.replace("\0", "\ufffd")


def matching(rows: sa.Table, **given: str | None) -> list[sa.ColumnElement[bool]]:
    return [rows.c[name] == storable(value) for name, value in given.items() if value]


def holding(words: str, *texts: sa.ColumnElement[str]) -> list[sa.ColumnElement[bool]]:
    """Each word is in one of the texts. Both cases of a letter are spelt out, since LOWER and LIKE
    know only ASCII in SQLite, and in some of PostgreSQL's locales.
    """

    def either_case(letter: str) -> str:
        cases = {case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1}
        return f"[{''.join(sorted(cases))}]" if letter.isalpha() else re.escape(letter)

    patterns = {"".join(map(either_case, word)) for word in (storable(words) or "").split()}
    return [sa.or_(*(text.regexp_match(pattern) for text in texts)) for pattern in patterns]


def in_utc(when: datetime) -> datetime:
    """SQLite keeps no time zone."""
    return when.replace(tzinfo=when.tzinfo or UTC).astimezone(UTC)


def newest_first(
    connector: Connector, query: sa.Select[Any], page: PageQuery, item: Callable[[Any], T]
) -> Page[T]:
    """A page of a query that selects a `serial`."""
    serial = query.selected_columns.serial
    if page.cursor:
        query = query.where(serial < int(page.cursor))
    rows = connector.rows(query.order_by(serial.desc()).limit(page.limit + 1))
    cursor = str(rows[page.limit - 1].serial) if rows[page.limit :] else None
    return Page(items=list(map(item, rows[: page.limit])), next_cursor=cursor)
