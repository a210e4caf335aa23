"""A connection to Trino. It sends only queries, and none that reaches past Trino's own reading."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from itertools import chain

from marsql_sandbox.databases.connection import DatabaseConnection, Reading
from marsql_sandbox.databases.trino import cost, types
from marsql_sandbox.databases.trino.client import TrinoClient
from marsql_sandbox.databases.trino.queries import TrinoCatalogues
from marsql_sandbox.worker import catalogue, server
from marsql_sandbox.worker.guard.failures import bad_syntax, not_a_read, not_read_only
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.guard.statements import is_other_verb
from marsql_sandbox.worker.statement import Statement, open_statement
from marsql_sandbox.worker.wire import DataSource, Fields, QueryFailure, Survey

Baseline = dict[str, list[tuple[str, str, list[str]]]]
"""By their bare names, each relation's namespace, kind and columns."""

# By Trino's grammar, a statement that opens so is a query, and holds no other statement.
_QUERIES = {"SELECT", "WITH", "VALUES", "TABLE"}
_DESCRIPTIONS = {"SHOW", "DESCRIBE", "DESC"}
_PASSAGES = re.compile(r"(?<![a-z_])table(?=\s*(?:\(|--|/\*))", re.IGNORECASE)
_NO_TOKEN = "§"
_ENDING = re.compile(r";(?:[\s;]|--[^\n'\"]*+|/\*(?:(?!\*/)[^'\"])*+\*/)*+\Z")


class TrinoConnection(DatabaseConnection):
    session = server.SESSION
    text_sql = "CAST({} AS varchar)"
    # Nested values have no cast to text, but every value has a format.
    length_sql = "length(if({0} IS NOT NULL, format('%s', {0})))"
    sampled_rows = cost.GLANCE_ROWS

    def __init__(self, source: DataSource) -> None:
        super().__init__(source)
        options = json.loads(source.options)
        self._most_scanned: int = options["max_scan_bytes"]
        self._client = TrinoClient(source, options["timezone"] or "UTC", self._most_scanned)
        self._catalogues = TrinoCatalogues(self._client.address, source.schemas)
        self._client.call("GET", "/v1/query?state=FINISHING")  # it signs in, and lists few

    def cancel(self, session: object) -> None:
        self._client.cancel(session)

    def survey(self) -> Survey:
        tables = self.describe(None, for_rules=True)
        return Survey(blake2b(repr(tables).encode()).hexdigest(), len(tables))

    def describe(self, examples_until: float | None, for_rules: bool) -> list[Fields]:
        tables = catalogue.describe(self, self._catalogues.queries(), examples_until)
        counts = Counter(map(catalogue.bare_name, tables))
        for table in tables:
            table["home_catalog"] = catalog = self._catalogues.parts(table["home"])[0]
            if catalog != self._client.address.catalog:
                table["catalog"] = catalog
            # A view's bare names mean those of the session that made it, which is not told.
            if any(counts[word] > 1 for word in _names_in(table.get("definition") or "")):
                table["definition"] = None
        return tables

    @contextmanager
    def read(
        self, sql: str, explain: bool, deadline: float, most_rows: int | None = None
    ) -> Iterator[Reading]:
        with self._reading(self._admitted(sql, explain, deadline).text, deadline) as reading:
            yield reading

    def check_cost(self, sql: str, explain: bool, deadline: float, access: Access | None) -> None:
        statement = self._admitted(sql, explain, deadline)
        runs = not statement.explain or "ANALY" in statement.explain.upper()
        if runs and statement.verb in _QUERIES:
            with self._reading(f"EXPLAIN (TYPE IO)\n{statement.query}", deadline, 1) as (_, rows):
                [(plan,)] = rows
            most, address = self._most_scanned, self._client.address
            cost.check(statement.query, cost.scans(plan), most, address, may_tell=access is None)

    @staticmethod
    def baseline(stamp: None, tables: list[Fields], hide: list[str], access: Access) -> Baseline:
        return _baseline(tables)

    def is_still(self, baseline: Baseline, sql: str, deadline: float) -> bool:
        """A view rests on what its query does not name, so it takes a whole survey."""
        named = {name: baseline[name] for name in _names_in(sql) if name in baseline}
        if any(kind == "view" for each in named.values() for _, kind, _ in each):
            return False
        return not named or named == _baseline(
            catalogue.describe(self, self._catalogues.queries(named), None)
        )

    def quoted_table(self, namespace: str, table: str) -> str:
        return self.quoted(*self._catalogues.parts(namespace), table)

    def close(self) -> None:
        self._client.close()

    def _admitted(self, sql: str, explain: bool, deadline: float) -> Statement:
        statement = open_statement(_ENDING.sub("", sql), explain)
        if statement.verb not in _QUERIES | _DESCRIPTIONS:
            is_statement = not statement.verb or is_other_verb(statement.verb.lower())
            raise (
                not_a_read()
                if is_statement
                else bad_syntax(f"Syntax error near {statement.verb!r}.")
            )
        if _PASSAGES.search(statement.query):
            self._refuse_passages(statement.query, deadline)
        return statement

    def _refuse_passages(self, query: str, deadline: float) -> None:
        """`TABLE(f())` may hand its text to the database behind Trino. Trino itself tells whether
        that stands only in strings, names and comments: just there does it take a character that
        is no token.
        """
        spoilt = _PASSAGES.sub(_NO_TOKEN, query)
        try:
            with self._reading(f"EXPLAIN (TYPE VALIDATE)\n{spoilt}", deadline) as (_, rows):
                list(rows)
        except QueryFailure as failure:
            if failure.code == "syntax_error" and _NO_TOKEN in failure.message:
                raise not_read_only("A table function") from None
            if failure.code == "syntax_error":
                raise

    @contextmanager
    def _reading(self, sql: str, deadline: float, added_lines: int = 0) -> Iterator[Reading]:
        try:
            with self._client.statement(sql, deadline) as pages:
                first = next((page for page in pages if page.columns is not None), None)
                if first is None:
                    raise not_a_read()
                parsers = [types.parser(column["typeSignature"]) for column in first.columns]
                rows = (
                    tuple(parse(value) for parse, value in zip(parsers, row, strict=True))
                    for page in chain([first], pages)
                    for row in page.rows
                )
                yield list(map(types.column, first.columns)), rows
        except QueryFailure as failure:
            own = re.sub(
                r"^line (\d+)", lambda n: f"line {int(n[1]) - added_lines}", failure.message
            )
            raise QueryFailure(failure.status, failure.code, own) from None


def _names_in(sql: str) -> set[str]:
    quoted = (name.replace('""', '"') for name in re.findall(r'"((?:[^"]|"")+)"', sql.lower()))
    return {*quoted, *re.findall(r"\w+", sql.lower())}


def _baseline(tables: list[Fields]) -> Baseline:
    found: Baseline = {}
    for table in tables:
        columns = [f"{column['name']} {column['type']}" for column in table["columns"]]
        found.setdefault(catalogue.bare_name(table), []).append(
            (table["home"], table["kind"], columns)
        )
    return found
