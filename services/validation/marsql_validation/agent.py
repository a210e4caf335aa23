"""The three judges of a query, each with its own model, and the summary of its result."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from marsql_core.contracts.jobs import Job, RoleName
from marsql_core.contracts.ports import (
    AgentSetup,
    CritiqueRequest,
    Critiques,
    Pick,
    PickRequest,
    ScoreRequest,
    Scores,
    Summary,
    SummaryRequest,
)
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.roles import AgentRoles, Role
from marsql_validation import critic, guided, selector, summary, verifier

TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class _Judges:
    critique: Callable[[Role, Prompts, CritiqueRequest], Awaitable[Critiques]] = critic.critique
    pick: Callable[[Role, Prompts, PickRequest], Awaitable[Pick]] = selector.pick


def _judges(prompts: Prompts) -> _Judges:
    return _Judges(guided.critique, guided.pick) if prompts.style.guided else _Judges()


class ValidationAgent:
    def __init__(
        self,
        role: Role,
        others: Mapping[RoleName, Role] | None = None,
        needed: Sequence[Job] = ("validation",),
    ) -> None:
        self._roles = AgentRoles("validation", role, others or {}, TEMPLATES, needed)

    async def setup(self, job: Job | None = None) -> AgentSetup:
        return await self._roles.setup(job)

    async def ready(self) -> list[str]:
        return await self._roles.ready()

    async def score(self, request: ScoreRequest) -> Scores:
        return await verifier.score(*await self._at("validation"), request)

    async def critique(self, request: CritiqueRequest) -> Critiques:
        role, prompts = await self._at("critic")
        return await _judges(prompts).critique(role, prompts, request)

    async def pick(self, request: PickRequest) -> Pick:
        role, prompts = await self._at("selector")
        return await _judges(prompts).pick(role, prompts, request)

    async def summarise(self, request: SummaryRequest) -> Summary:
        return await summary.summarise(*await self._at("summary"), request)

    async def _at(self, job: Job) -> tuple[Role, Prompts]:
        return self._roles.role(job), await self._roles.prompts(job)
