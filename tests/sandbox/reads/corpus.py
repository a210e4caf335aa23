"""Valid reads in each engine's own SQL, and what the sandbox makes of them.

Each `DIALECT.sql` has a statement a line, under `-- headings`. Its set-up follows `schema.sql`.
The queries of `standard.sql` run on every engine.
"""

import re
from pathlib import Path
from typing import NamedTuple

from marsql_core.contracts.results import Result
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sandbox import LocalSandbox
from tests.sandbox.databases import create, run
from tests.sandbox.engines.engines import Duckdb

DIALECTS = ("postgresql", "mysql", "duckdb", "sqlite")
HIDE = ["*.secret", "vault"]
FOLDER = Path(__file__).parent


class Corpus(NamedTuple):
    setup: str
    queries: list[str]
    inspections: list[str]
    """Of plans and the catalogue. They would name what is hidden, so they run only without it."""


class Outcomes(NamedTuple):
    url: str
    """Of the database with nothing to hide."""
    plain: dict[str, Result]
    """Of queries and inspections, on that database."""
    hiding: dict[str, Result]
    """Of queries, on a copy that has a hidden table, and a hidden column in every other."""


def corpus(dialect):
    sections = _sections("standard") | _sections(dialect)
    setup = (FOLDER / "schema.sql").read_text() + ";\n".join(sections.pop("Set-up"))
    inspections = sections.pop("Plans and the catalogue")
    return Corpus(setup, [sql for section in sections.values() for sql in section], inspections)


def _sections(name):
    parts = re.split(r"^-- (.*)\n", (FOLDER / f"{name}.sql").read_text(), flags=re.MULTILINE)
    return {
        heading: body.strip().splitlines()
        for heading, body in zip(parts[1::2], parts[2::2], strict=True)
    }


def with_secrets(setup):
    statements = [setup, "CREATE TABLE vault (combination integer)"]
    for table in re.findall(r"CREATE TABLE (\w+)", setup):
        statements.append(f"ALTER TABLE {table} ADD secret varchar(9) DEFAULT 'sesame'")
    return ";\n".join(statements)


def create_in(place, dialect, name, script):
    """A new database's URL. The place is a server, or else a folder."""
    if dialect == "sqlite":
        return str(create(place / f"{name}.sqlite", script))
    return (Duckdb(place) if dialect == "duckdb" else place).create(name, script)


async def outcomes(dialect, place):
    setup, queries, inspections = corpus(dialect)
    plain = create_in(place, dialect, "plain_reads", setup)
    hiding = create_in(place, dialect, "hiding_reads", with_secrets(setup))
    return Outcomes(
        plain,
        await _results(DatabaseSettings(url=plain), queries + inspections),
        await _results(DatabaseSettings(url=hiding, hide=HIDE), queries),
    )


async def _results(database, queries):
    sandbox = LocalSandbox({"db": database}, Limits())
    try:
        return {sql: await run(sandbox, sql) for sql in queries}
    finally:
        await sandbox.aclose()
