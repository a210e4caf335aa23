"""The ranker at its default settings, through a real sandbox, beside BM25.

    python -m benchmarks.grounding DATA [--part bird|spider|wide|timing]...

`DATA` holds `bird/` and `spider/`. Only `timing` needs a quiet machine. `wide` merges all of
Spider's databases into one, and counts tokens with the demo model's tokenizer.
"""

import argparse
import asyncio
import random
import sqlite3
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, closing
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median

from benchmarks.grounding_peer import Kept, best_columns, best_tables
from marsql.assembly import Assembly
from marsql.configuration import with_databases
from marsql_core.contracts.answers import Grounding
from marsql_core.contracts.ports import GroundingRequest, Task
from marsql_core.contracts.schema import Schema
from marsql_core.prompting.schema_text import quote, schema_text
from marsql_core.settings.sections import DEMO_MODEL, Settings
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.gold import gold_columns
from marsql_evaluation.grounding import ground_all, recall
from marsql_evaluation.records import Example, Record
from marsql_trainer.ranker.variants import merged

BUDGET = 3_000
PEER_COLUMNS = 19
"""A last table's keys take it to about 20."""
ROWS = 100
BINS = (0, 0.01, 0.03, 0.1, 0.3, 0.7, 0.9, 1.01)


@asynccontextmanager
async def opened(folder: Path) -> AsyncIterator[Assembly]:
    with tempfile.TemporaryDirectory() as home:
        async with Assembly(with_databases(Settings(home=home), [], folder)) as assembly:
            yield assembly


async def schemas_of(assembly: Assembly) -> dict[str, Schema]:
    return {name: await assembly.sandbox.schema(name) for name in assembly.settings.databases}


def search(example: Example, database: str | None = None) -> GroundingRequest:
    fields = example.model_dump(include={"question", "evidence"})
    return GroundingRequest(
        task=Task(database=database or example.database, **fields), grounder="ranker"
    )


def by_peer(records: list[Record], peers: dict[str, Callable[[str], Kept]]) -> list[Record]:
    def kept(example: Example) -> Grounding:
        return Grounding(tables=peers[example.database](f"{example.question} {example.evidence}"))

    return [record.replace(grounding=kept(record.example)) for record in records]


def show(label: str, records: list[Record], more: str = "") -> None:
    kept = recall(records)
    print(
        f"{label:26} {kept.questions:5} questions  all tables and columns {kept.complete:6.1%}  "
        f"all tables {kept.tables:6.1%}  {kept.mean_columns:5.1f} columns  {more}"
    )


async def narrow(name: str, questions: Path, folder: Path) -> None:
    async with opened(folder) as assembly:
        known = assembly.settings.databases
        examples = [example for example in read_questions(questions) if example.database in known]
        records = await ground_all(assembly.grounder, assembly.sandbox, examples, "ranker")
        schemas = {e.database: await assembly.sandbox.schema(e.database) for e in examples}
        peers = {database: best_columns(s, PEER_COLUMNS) for database, s in schemas.items()}
        show(f"{name}, ranker", records)
        show(f"{name}, BM25", by_peer(records, peers))
        await probabilities(assembly, records[::3], sorted(schemas))


async def probabilities(assembly: Assembly, records: list[Record], databases: list[str]) -> None:
    columns, tops, real, strays = [], [], [], []
    chance = random.Random(0)
    for record in records:
        example, gold = record.example, record.gold_columns or {}
        grounded = await assembly.grounder.ground(search(example))
        columns += [
            (said, column in gold.get(table, ()))
            for table, relevance in grounded.relevance.items()
            for column, said in relevance.columns.items()
        ]
        tops.append(next(iter(grounded.grounding.tables)) in gold)
        real.append(grounded.answerable)
        other = chance.choice([name for name in databases if name != example.database])
        strays.append((await assembly.grounder.ground(search(example, other))).answerable)
    print(f"  on every third question, the first table is a gold one for {fmean(tops):.1%}")
    print(
        f"  answerable is under 0.1 for {fmean(p < 0.1 for p in real):.1%}, "
        f"and for {fmean(p < 0.1 for p in strays):.1%} when put to another database"
    )
    for low, high in pairwise(BINS):
        said, used = zip(*(pair for pair in columns if low <= pair[0] < high), strict=True)
        print(f"  {len(said):6} columns given {fmean(said):.3f}, used {fmean(used):.3f}")


def create(path: Path, schema: Schema) -> None:
    tables = [table.replace(kind="table") for table in schema.tables]
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"BEGIN;{schema_text(schema.replace(tables=tables), 'ddl')}COMMIT;")


def copy_rows(path: Path, folder: Path, schemas: Iterable[Schema]) -> None:
    with closing(sqlite3.connect(f"file:{path}", uri=True, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        for schema in schemas:
            name = schema.database
            database.execute("ATTACH ? AS one", [f"file:{folder / name / name}.sqlite?mode=ro"])
            for table in schema.tables:
                old, new = (quote(n, "sqlite") for n in (table.name, f"{name}__{table.name}"))
                database.execute(
                    f"INSERT OR IGNORE INTO {new} SELECT * FROM one.{old} LIMIT {ROWS}"
                )
            database.execute("DETACH one")


async def wide(spider: Path) -> None:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(DEMO_MODEL)
    async with opened(spider / "database") as assembly:
        schemas = await schemas_of(assembly)
    examples = [e for e in read_questions(spider / "dev.json") if e.database in schemas]
    golds = [
        {f"{e.database}__{t}": c for t, c in gold_columns(e.sql, schemas[e.database]).items()}
        for e in examples
    ]
    examples = [example.replace(database="wide", sql="") for example in examples]
    everything = merged(schemas.values())

    def report(label: str, records: list[Record]) -> None:
        kept = [everything.only(record.grounding.tables) for record in records]
        sizes = [len(tokenizer.encode(schema_text(schema, "ddl"))) for schema in kept]
        show(label, records, f"{fmean(sizes):.0f} tokens, at most {max(sizes)}")

    print(f"{len(everything.tables)} tables")
    for label in ("no rows", f"{ROWS} rows"):
        with tempfile.TemporaryDirectory() as folder:
            create(path := Path(folder, "wide.sqlite"), everything)
            if label != "no rows":
                copy_rows(path, (spider / "database").resolve(), schemas.values())
            async with opened(Path(folder)) as assembly:
                records = await ground_all(assembly.grounder, assembly.sandbox, examples, "ranker")
        records = [r.replace(gold_columns=gold) for r, gold in zip(records, golds, strict=True)]
        report(f"merged, {label}, ranker", records)
    costs = [len(tokenizer.encode(line)) + 1 for line in schema_text(everything, "ddl").split("\n")]
    report("merged, BM25", by_peer(records, {"wide": best_tables(everything, costs, BUDGET)}))


async def timed(label: str, assembly: Assembly, searches: list[GroundingRequest]) -> None:
    """The first question about a database pays for reading and indexing its schema."""
    firsts = {one.task.database: one for one in searches}
    seconds = []
    for one in [*firsts.values(), *searches]:
        started = time.perf_counter()
        await assembly.grounder.ground(one)
        seconds.append(time.perf_counter() - started)
    first, rest = seconds[: len(firsts)], seconds[len(firsts) :]
    print(
        f"{label:14} {len(rest)} questions: median {median(rest) * 1e3:.0f} ms, "
        f"slowest {max(rest) * 1e3:.0f} ms; a database's first, at most {max(first):.2f} s"
    )


async def timing(data: Path) -> None:
    async with opened(data / "bird/dev_databases") as assembly:
        examples = read_questions(data / "bird/dev.json")[::6]
        await timed("BIRD dev", assembly, [search(example) for example in examples])
    async with opened(data / "spider/database") as assembly:
        schemas = (await schemas_of(assembly)).values()
    examples = read_questions(data / "spider/dev.json")[::35]
    copies = merged(s.replace(database=f"{s.database}_{n}") for n in range(13) for s in schemas)
    largest = copies.only(dict(list(copies.column_names().items())[:10_000]))
    for schema in (merged(schemas), largest):
        with tempfile.TemporaryDirectory() as folder:
            create(Path(folder, "wide.sqlite"), schema)
            async with opened(Path(folder)) as assembly:
                searches = [search(example, "wide") for example in examples]
                await timed(f"{len(schema.tables):,} tables", assembly, searches)


def main() -> None:
    parts = {
        "bird": lambda data: narrow("BIRD", data / "bird/dev.json", data / "bird/dev_databases"),
        "spider": lambda data: narrow("Spider", data / "spider/dev.json", data / "spider/database"),
        "wide": lambda data: wide(data / "spider"),
        "timing": timing,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", action="append", choices=parts)
    arguments = parser.parse_args()
    for part in arguments.part or parts:
        asyncio.run(parts[part](arguments.data))


if __name__ == "__main__":
    main()
