"""Asks the model about each table in turn, and keeps what it names."""

from dataclasses import dataclass
from pathlib import Path

from marsql_core.answers import Grounding
from marsql_core.concurrency import all_of
from marsql_core.data import Notice, Tokens
from marsql_core.engines.port import Message, Sampling
from marsql_core.errors import ContextFull
from marsql_core.ports import AgentSetup, Catalogue, Grounded, Task
from marsql_core.prompts import Prompts
from marsql_core.roles import Role
from marsql_core.schema import Schema, Table
from marsql_core.schema_text import schema_text
from marsql_core.verdicts import yes_or_no
from marsql_grounding.joins import with_joins
from marsql_grounding.replies import read_columns

TEMPLATES = Path(__file__).parent / "templates"
SAMPLING = Sampling(max_tokens=512)
SHARE_OF_BEST = 0.5
"""A guided model keeps a table whose P(Yes) is at least this share of the highest. An untrained
model leans to Yes or to No for all tables alike, so a fixed threshold would keep all or none."""

Prompt = tuple[Table, list[Message]]


@dataclass(frozen=True)
class Decision:
    columns: list[str] | None
    """The columns to keep of one table; None if the model's reply could not be read."""
    usage: Tokens


class GroundingAgent:
    def __init__(self, role: Role, catalogue: Catalogue) -> None:
        self._role = role
        self._catalogue = catalogue

    async def setup(self) -> AgentSetup:
        return await self._role.setup("grounding", TEMPLATES)

    async def ready(self) -> list[str]:
        await self._role.engine.ready()
        return await self._catalogue.ready()

    async def ground(self, task: Task) -> Grounded:
        schema = await self._catalogue.schema(task.database)
        prompts = await self._role.prompts("grounding", TEMPLATES)
        asked = [(table, _messages(prompts, task, schema, table)) for table in schema.tables]
        decide = self._by_probability if prompts.style.guided else self._by_reasoning
        decisions = await decide(asked, task.affinity)
        everything = schema.column_names()
        # A missing table loses the question and a spare one costs a few tokens: in doubt, keep.
        chosen = {
            table.name: decision.columns or everything[table.name]
            for table, decision in zip(schema.tables, decisions, strict=True)
            if decision.columns != []
        }
        warnings = []
        if unread := sum(decision.columns is None for decision in decisions):
            message = f"The reply about {unread} of {len(decisions)} tables could not be read"
            warnings.append(Notice(code="grounding_unread", message=f"{message}; they were kept."))
        if everything and not chosen:
            message = "The grounding agent kept no table, so the full schema was used."
            warnings.append(Notice(code="grounding_empty", message=message))
        return Grounded(
            grounding=Grounding(tables=with_joins(schema, chosen) or everything),
            warnings=warnings,
            usage=Tokens.total(decision.usage for decision in decisions),
        )

    async def _by_reasoning(self, asked: list[Prompt], affinity: str) -> list[Decision]:
        engine, sampling = self._role.engine, self._role.sampling(SAMPLING)

        async def decide(table: Table, messages: list[Message]) -> Decision:
            try:
                reply = await engine.complete(messages, sampling, affinity=affinity)
            except ContextFull:
                return Decision(None, Tokens())
            return Decision(read_columns(reply.text, table), reply.usage)

        return await all_of(decide(*prompt) for prompt in asked)

    async def _by_probability(self, asked: list[Prompt], affinity: str) -> list[Decision]:
        engine = self._role.engine
        verdicts = await all_of(yes_or_no(engine, messages, affinity) for _, messages in asked)
        enough = SHARE_OF_BEST * max((verdict.yes or 0 for verdict in verdicts), default=0)

        def columns(table: Table, yes: float | None) -> list[str] | None:
            if yes is None:
                return None
            return [column.name for column in table.columns] if yes >= enough else []

        return [
            Decision(columns(table, verdict.yes), verdict.usage)
            for (table, _), verdict in zip(asked, verdicts, strict=True)
        ]


def _messages(prompts: Prompts, task: Task, schema: Schema, table: Table) -> list[Message]:
    alone = schema.replace(tables=[table.replace(foreign_keys=[])])
    return prompts.opening(
        question=task.question,
        evidence=task.evidence,
        today=task.today,
        name=table.name,
        table=schema_text(alone, prompts.style.schema_text),
    )
