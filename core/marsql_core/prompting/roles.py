"""A model in one job: the engine that runs it, how it is sampled and how it is spoken to."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import InputError, MarsqlError
from marsql_core.contracts.jobs import AGENTS, AgentName, Job, RoleName, role_for
from marsql_core.contracts.ports import AgentSetup
from marsql_core.engines.port import Engine, Sampling
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.styles import Style, style_for
from marsql_core.settings.sections import AgentSettings


@dataclass(frozen=True)
class Role:
    engine: Engine
    style: Style | None = None
    """None takes the model's default, which is known only once the engine names the model."""
    settings: AgentSettings = dataclasses.field(default_factory=AgentSettings)
    engine_options: dict[str, Any] = dataclasses.field(default_factory=dict)
    """The engine's settings that can change what it writes."""
    known_prompts: dict[Job, Prompts] = dataclasses.field(default_factory=dict)

    async def prompts(self, job: Job, templates: Path) -> Prompts:
        if job not in self.known_prompts:
            style = style_for(await self.engine.info(), self.style)
            self.known_prompts[job] = Prompts(job, templates, style)
        return self.known_prompts[job]

    async def setup(self, job: Job, templates: Path) -> AgentSetup:
        prompts = await self.prompts(job, templates)
        return AgentSetup(
            model=await self.engine.info(),
            style=prompts.style.base,
            guided=prompts.style.guided,
            conversational=prompts.style.conversational,
            prompts=prompts.digest,
            sampling=self._chosen_sampling() | self.engine_options,
        )

    def sampling(self, default: Sampling) -> Sampling:
        return dataclasses.replace(default, **self._chosen_sampling())

    async def out_of_tokens(self, job: Job) -> Notice:
        """What to tell the user when a reply was cut off."""
        setting = f"agents.{role_for(job)}.max_tokens"
        if (await self.engine.info()).thinking_tokens:
            setting = f"engines.{self.settings.engine}.thinking_tokens or {setting}"
        return Notice(code="token_limit", message=f"A reply ran out of tokens. Raise {setting}.")

    def _chosen_sampling(self) -> dict[str, Any]:
        return self.settings.model_dump(exclude={"engine"}, exclude_none=True)


@dataclass(frozen=True)
class AgentRoles:
    """The roles of one agent. A job with no role of its own falls to the main one."""

    agent: AgentName
    main: Role
    others: Mapping[RoleName, Role]
    templates: Path
    needed: Sequence[Job]
    """The jobs that the default choices call for, the first being the one it cannot do without."""

    def role(self, job: Job) -> Role:
        return self.others.get(role_for(job), self.main)

    async def prompts(self, job: Job) -> Prompts:
        return await self.role(job).prompts(job, self.templates)

    async def setup(self, job: Job | None) -> AgentSetup:
        job = job or self.agent
        if AGENTS[job] != self.agent:
            raise InputError(f"The {self.agent} agent does not do the job {job}.")
        return await self.role(job).setup(job, self.templates)

    async def ready(self) -> list[str]:
        """The engine of a job that is not needed is left alone: to probe it might load a model."""
        problems = []
        for job in self.needed:
            try:
                await self.role(job).engine.ready()
            except MarsqlError as error:
                if job == self.needed[0]:
                    raise
                problems.append(f"Without the {job}: {error}")
        return problems
