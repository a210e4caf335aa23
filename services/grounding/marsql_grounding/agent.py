"""Grounds a question by the ranker alone, or by asking a model about the tables it shortlists."""

import asyncio
from pathlib import Path

from marsql_core.contracts.data import Notice
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.models import ModelInfo
from marsql_core.contracts.ports import AgentSetup, Grounded, GroundingRequest, Sandbox, Task
from marsql_core.prompting.roles import Role
from marsql_core.settings.sections import GroundingSettings
from marsql_grounding import guided
from marsql_grounding.asking import ask_about_all, ask_about_each
from marsql_grounding.assessment import Assessment
from marsql_grounding.assessor import Assessor
from marsql_grounding.joins import with_joins

TEMPLATES = Path(__file__).parent / "templates"
NO_MODEL = AgentSetup(model=ModelInfo(name="ranker"), style="", prompts="", sampling={})
MOST_ASKED = 16
"""The model is asked about no more tables than these, so its cost does not grow with the schema."""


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

    async def ground(self, search: GroundingRequest) -> Grounded:
        assessment = await self._assessor.assess(search.task)
        if search.grounder == "agent":
            return await self._ask_model(search.task, assessment)
        return await asyncio.to_thread(lambda: assessment.report(assessment.likely()))

    async def _ask_model(self, task: Task, assessment: Assessment) -> Grounded:
        schema = await asyncio.to_thread(assessment.shortlist, MOST_ASKED)
        prompts = await self._role.prompts("grounding", TEMPLATES)
        if prompts.style.by_table or not prompts.style.conversational:
            ask = guided.ask_about_each if prompts.style.guided else ask_about_each
            decision = await ask(self._role, prompts, task, schema)
        else:
            shown = await asyncio.to_thread(lambda: schema.only(assessment.all_that_fits()))
            values = assessment.report(shown.column_names()).values
            decision = await ask_about_all(self._role, prompts, task, shown, values)
        chosen, warnings = decision.columns, assessment.warnings + decision.warnings
        if schema.tables and chosen == {}:
            message = "The grounding agent kept no table, so all that fit the budget were used."
            warnings.append(Notice(code="grounding_empty", message=message))

        def report() -> Grounded:
            if chosen is None:
                return assessment.report(assessment.likely())
            joined = with_joins(assessment.index.joinable, chosen)
            return assessment.report(joined or assessment.all_that_fits())

        return (await asyncio.to_thread(report)).replace(warnings=warnings, usage=decision.usage)
