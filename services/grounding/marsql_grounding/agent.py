"""Grounds a question by the ranker alone, or by asking a model about each table it shortlists."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from marsql_core.briefing import knowledge
from marsql_core.concurrency import all_of
from marsql_core.data import Notice, Tokens
from marsql_core.engines.port import Message, ModelInfo, Sampling
from marsql_core.errors import ContextFull
from marsql_core.ports import AgentSetup, Grounded, Sandbox, Search, Task
from marsql_core.prompts import Prompts
from marsql_core.roles import Role
from marsql_core.schema import Schema, Table
from marsql_core.schema_text import schema_text
from marsql_core.settings import GroundingSettings, Job
from marsql_core.verdicts import yes_or_no
from marsql_grounding.assessment import Assessment
from marsql_grounding.assessor import Assessor
from marsql_grounding.joins import with_joins
from marsql_grounding.replies import read_columns

TEMPLATES = Path(__file__).parent / "templates"
SAMPLING = Sampling(max_tokens=512)
NO_MODEL = AgentSetup(model=ModelInfo(name="ranker"), style="", prompts="", sampling={})
MOST_ASKED = 16
"""The model is asked about no more than these, so its cost does not grow with the schema."""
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
    """With `model_in_use` off, the engine is left alone until a search asks for `agent`."""

    def __init__(
        self,
        role: Role,
        sandbox: Sandbox,
        settings: GroundingSettings | None = None,
        model_in_use: bool = True,
    ) -> None:
        self._role = role
        self._sandbox = sandbox
        self._assessor = Assessor(sandbox, settings or GroundingSettings())
        self._model_in_use = model_in_use

    async def setup(self, job: Job | None = None) -> AgentSetup:
        setup = await self._role.setup("grounding", TEMPLATES) if self._model_in_use else NO_MODEL
        return setup.replace(sampling=setup.sampling | self._assessor.options)

    async def ready(self) -> list[str]:
        if self._model_in_use:
            await self._role.engine.ready()
        return await self._sandbox.ready()

    async def ground(self, search: Search) -> Grounded:
        assessment = await self._assessor.assess(search.task)
        if search.grounder == "agent":
            return await self._ask_model(search.task, assessment)
        return await asyncio.to_thread(lambda: assessment.report(assessment.likely()))

    async def _ask_model(self, task: Task, assessment: Assessment) -> Grounded:
        schema = await asyncio.to_thread(assessment.shortlist, MOST_ASKED)
        prompts = await self._role.prompts("grounding", TEMPLATES)
        asked = [(table, table_prompt(prompts, task, schema, table)) for table in schema.tables]
        decide = self._by_probability if prompts.style.guided else self._by_reasoning
        decisions = await decide(asked, task.affinity)
        everything = schema.column_names()
        # A missing table loses the question and a spare one costs a few tokens: in doubt, keep.
        chosen = {
            table.name: decision.columns or everything[table.name]
            for table, decision in zip(schema.tables, decisions, strict=True)
            if decision.columns != []
        }
        warnings = list(assessment.warnings)
        if unread := sum(decision.columns is None for decision in decisions):
            message = f"The reply about {unread} of {len(decisions)} tables could not be read"
            warnings.append(Notice(code="grounding_unread", message=f"{message}; they were kept."))
        if everything and not chosen:
            message = "The grounding agent kept no table, so all that fit the budget were used."
            warnings.append(Notice(code="grounding_empty", message=message))

        def report() -> Grounded:
            joined = with_joins(assessment.index.joinable, chosen)
            return assessment.report(joined or assessment.all_that_fits())

        usage = Tokens.total(decision.usage for decision in decisions)
        return (await asyncio.to_thread(report)).replace(warnings=warnings, usage=usage)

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


def table_prompt(prompts: Prompts, task: Task, schema: Schema, table: Table) -> list[Message]:
    alone = schema.replace(tables=[table.replace(foreign_keys=[])])
    return prompts.opening(
        question=task.question,
        evidence=knowledge(task),
        today=task.today,
        name=table.name,
        table=schema_text(alone, prompts.style.schema_text),
    )
