"""The steps of `marsql learn`, in order."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from marsql.learning.findings import Findings, FoundJoin, Place
from marsql.learning.joins import JoinFinder
from marsql.learning.journal import StepJournal
from marsql.learning.profiles import TableProfile, profile_table
from marsql.learning.questions.graph import SchemaGraph
from marsql.learning.questions.synthesis import Synthesiser, SyntheticQuestion
from marsql.learning.reader import Reader
from marsql.learning.sources.mining import QueryMiner
from marsql.learning.sources.queries import SavedQuery
from marsql.learning.wording import Drafter
from marsql_core.concurrency import all_of
from marsql_core.contracts.schema import Schema, Table

T = TypeVar("T")
R = TypeVar("R")
Counting = Callable[[str, int, int], AbstractContextManager[Callable[[object], None]]]

DATABASE_LANES, MODEL_LANES = 2, 16
GIVE_UP_AFTER = 100
"""This many failures in a row mean that the database has no more questions in it."""


@dataclass
class Learner:
    reader: Reader
    journal: StepJournal
    counting: Counting
    findings: Findings
    profiles: dict[str, TableProfile] = field(default_factory=dict)

    @property
    def joined(self) -> Schema:
        return self.reader.schema.with_keys(self.findings.foreign_keys())

    async def profile(self) -> None:
        async def of(table: Table) -> TableProfile:
            work = partial(profile_table, self.reader, table)
            return await self.journal.step(f"profile {table.name}", TableProfile, work)

        tables = self.reader.schema.tables
        profiles = await self._each("Tables profiled", tables, of, DATABASE_LANES)
        self.profiles = dict(zip(self.reader.tables, profiles, strict=True))
        for name, profile in self.profiles.items():
            if profile.failure:
                self.findings.skipped["it cannot be read"].append(f"{name}: {profile.failure}")
            elif profile.rows and not profile.whole:
                reason = "a scan takes too long or is billed, so only its first rows were profiled"
                self.findings.skipped[reason].append(name)

    async def study(self, queries: list[SavedQuery]) -> None:
        """The team's own queries go first, so that their joins win over those that are inferred."""
        finder, miner = (
            JoinFinder(self.reader, self.profiles),
            QueryMiner(self.reader, self.findings),
        )
        await self._each("Queries studied", miner.most_run(queries), miner.study, lanes=1)
        await miner.conclude(finder)
        declared = {
            Place(table.name, name)
            for table in self.reader.schema.tables
            for key in table.foreign_keys
            for name in key.columns
        }

        async def join_of(place: Place) -> FoundJoin | None:
            return await self.journal.step(
                f"join {place}", FoundJoin | None, partial(finder.find, place)
            )

        places = [
            Place(table, name) for table, own in self.profiles.items() for name in own.columns
        ]
        places = [p for p in places if p not in declared and p not in self.findings.joins]
        found = await self._each("Columns tried as keys", places, join_of, DATABASE_LANES)
        joins = dict(zip(places, found, strict=True)) | self.findings.joins
        self.findings.joins = {p: join for p, join in joins.items() if join and p not in declared}
        for table in self.reader.schema.tables:
            known = {key.table for key in table.foreign_keys}
            if keys := [key for key in await finder.compound(table) if key.table not in known]:
                self.findings.compound_joins[table.name] = keys

    async def draft(self, drafter: Drafter) -> None:
        async def describe(table: Table) -> None:
            keys = {*table.primary_key, *(c for key in table.foreign_keys for c in key.columns)}
            bare = [c.name for c in table.columns if not (c.description or c.name in keys)]
            places = [Place(table.name, name) for name in [""] * (not table.description) + bare]
            wanted = [place for place in places if place not in self.findings.descriptions]
            work = partial(drafter.describe, table, self.profiles[table.name], wanted)
            drafts = await self.journal.step(f"drafts {table.name}", dict[str, str], work)
            self.findings.drafts |= {Place(table.name, name): text for name, text in drafts.items()}

        await self._each("Tables described", self.joined.tables, describe, MODEL_LANES)

    async def ask(self, wanted: int, seed: int) -> list[SyntheticQuestion]:
        graph = SchemaGraph(self.joined, self.profiles)
        synthesiser = Synthesiser(self.reader, graph, self.findings.usual_filters, seed)
        made: list[SyntheticQuestion] = []
        taken: set[str] = set()
        number = failures = 0
        with self.counting("Questions written", wanted, 0) as step:
            while len(made) < wanted and failures < GIVE_UP_AFTER:
                number, failures = number + 1, failures + 1
                work = partial(synthesiser.question, number, taken)
                if new := await self.journal.step(
                    f"question {number}", SyntheticQuestion | None, work
                ):
                    made.append(new)
                    taken |= {new.sql, new.question}
                    failures = 0
                    step(new)
        return made

    async def reword(
        self, drafter: Drafter, made: list[SyntheticQuestion]
    ) -> list[SyntheticQuestion]:
        async def worded(each: SyntheticQuestion) -> SyntheticQuestion:
            work = partial(drafter.reword, each)
            return await self.journal.step(f"wording {each.sql}", SyntheticQuestion, work)

        return await self._each("Questions worded", made, worded, MODEL_LANES)

    async def _each(
        self, what: str, items: Sequence[T], work: Callable[[T], Awaitable[R]], lanes: int
    ) -> list[R]:
        if not items:
            return []
        free = asyncio.Semaphore(lanes)
        with self.counting(what, len(items), 0) as step:

            async def counted(item: T) -> R:
                async with free:
                    result = await work(item)
                step(result)
                return result

            return await all_of(map(counted, items))
