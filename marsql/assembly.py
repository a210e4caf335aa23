"""Wires the parts together from settings: objects in one process, or clients between many."""

import json
import logging
from collections.abc import Container
from contextlib import AsyncExitStack
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING, Literal, Protocol, Self, TypeVar

from marsql_core.contracts.errors import StoreTooNew, StoreUnavailable
from marsql_core.contracts.jobs import AGENTS, AgentName, Job, RoleName, role_for
from marsql_core.contracts.origins import Origins
from marsql_core.contracts.ports import Generator, Grounder, Sandbox, Validator
from marsql_core.engines.ability_cache import AbilityCache
from marsql_core.engines.adapted import AdaptedEngine
from marsql_core.engines.embedded import EmbeddedEngine
from marsql_core.engines.kinds import open_engine
from marsql_core.engines.port import Engine
from marsql_core.http.clients import GeneratorClient, GrounderClient, SandboxClient, ValidatorClient
from marsql_core.http.origins import OriginsClient
from marsql_core.methods.choices import choose, jobs_for
from marsql_core.prompting.roles import Role
from marsql_core.prompting.styles import load_style
from marsql_core.settings.sections import Settings
from marsql_generation.agent import GenerationAgent
from marsql_orchestrator.context import Agents
from marsql_sandbox.origins import LocalOrigins
from marsql_sandbox.sandbox import LocalSandbox
from marsql_validation.agent import ValidationAgent

if TYPE_CHECKING:  # SQLAlchemy is slow to import, and most commands do without it
    from marsql_orchestrator.history import History
    from marsql_orchestrator.jobs import QuestionJobs
    from marsql_orchestrator.ledger import Ledger
    from marsql_orchestrator.orchestrator import Orchestrator
    from marsql_orchestrator.store.awaited import AwaitedStore

Service = Literal["all", "orchestrator", "grounding", "generation", "validation", "sandbox"]
PORTS: dict[Service, int] = {
    "all": 8400,
    "orchestrator": 8400,
    "grounding": 8401,
    "generation": 8402,
    "validation": 8403,
    "sandbox": 8404,
}

log = logging.getLogger(__name__)


class Closable(Protocol):
    async def aclose(self) -> None: ...


C = TypeVar("C", bound=Closable)


class Assembly:
    """Builds each part when it is first needed: `service` here, and the others as clients."""

    def __init__(self, settings: Settings, service: Service = "all", watched: bool = False) -> None:
        """`watched`: a person sees each question's progress, so it needs no default deadline."""
        self.settings = settings
        self._watched = watched
        self._service = service
        token = settings.services.token or settings.api_key
        self._token = token.get_secret_value() if token else None
        self._engines: dict[str, AdaptedEngine] = {}
        self._in_use: dict[str, AdaptedEngine] = {}
        self._resources = AsyncExitStack()

    @cached_property
    def sandbox(self) -> Sandbox:
        if url := self._remote("sandbox"):
            return self.own(SandboxClient(url, self._token))
        settings = self.settings
        return self.own(
            LocalSandbox(settings.databases, settings.limits, settings.home, settings.user)
        )

    @cached_property
    def origins(self) -> Origins:
        if url := self._remote("sandbox"):
            return self.own(OriginsClient(url, self._token))
        return LocalOrigins(self.settings.databases)

    @cached_property
    def grounder(self) -> Grounder:
        if url := self._remote("grounding"):
            return self.own(GrounderClient(url, self._token))
        # The ranker needs numpy, which is slow to import.
        from marsql_grounding.agent import GroundingAgent

        in_use = choose(self.settings.pipeline).grounder == "agent"
        role = self._role("grounding", in_use)
        return GroundingAgent(role, self.sandbox, self.settings.grounding, in_use)

    @cached_property
    def generator(self) -> Generator:
        if url := self._remote("generation"):
            return self.own(GeneratorClient(url, self._token))
        roles, needed = self._roles("generation")
        return GenerationAgent(roles["generation"], self.sandbox, roles, needed)

    @cached_property
    def validator(self) -> Validator:
        if url := self._remote("validation"):
            return self.own(ValidatorClient(url, self._token))
        roles, needed = self._roles("validation")
        return ValidationAgent(roles["validation"], roles, needed)

    @cached_property
    def store(self) -> "AwaitedStore | None":
        if not (settings := self.settings).store.enabled:
            return None
        from marsql_orchestrator.store import Store
        from marsql_orchestrator.store.awaited import AwaitedStore

        return self.own(AwaitedStore(Store(settings.store, settings.home, settings.audit)))

    @cached_property
    def ledger(self) -> "Ledger":
        from marsql_orchestrator.ledger import Ledger

        return Ledger(self.store, self.settings.audit, self.settings.metrics_by_key)

    @cached_property
    def history(self) -> "History | None":
        from marsql_orchestrator.history import History

        return History(self.store, self.ledger, self.sandbox, self.origins) if self.store else None

    @cached_property
    def jobs(self) -> "QuestionJobs":
        from marsql_orchestrator.jobs import QuestionJobs

        return self.own(QuestionJobs(self.pipeline))

    @cached_property
    def pipeline(self) -> "Orchestrator":
        from marsql_orchestrator.orchestrator import Orchestrator

        agents, settings = Agents(self.grounder, self.generator, self.validator), self.settings
        return Orchestrator(
            self.sandbox,
            agents,
            settings.pipeline,
            settings.limits,
            self.history,
            self._watched,
            settings.user,
            self.ledger,
        )

    @cached_property
    def writer(self) -> Engine:
        """The generation agent's model, for work other than answering."""
        return self._role("generation", in_use=True).engine

    async def verify_databases(self, only: Container[str] | None = None) -> None:
        """Refuse a database that is missing or is none, before anything slow begins."""
        if isinstance(self.sandbox, LocalSandbox):
            for name in self.settings.databases:
                if only is None or name in only:
                    await self.sandbox.verify(name)

    async def verify_store(self) -> None:
        """Refuse a store from a newer release. One that is down is only logged."""
        try:
            if self.store:
                await self.store.check()
        except StoreTooNew:
            raise
        except StoreUnavailable as error:
            log.warning("%s", error)

    async def load_models(self) -> None:
        """Load and probe the embedded models of the parts built so far, outside any deadline."""
        for engine in self._in_use.values():
            if isinstance(engine.engine, EmbeddedEngine):
                await engine.info()

    def probe_ahead(self) -> None:
        for engine in self._in_use.values():
            engine.probe_ahead()

    def own(self, part: C) -> C:
        """Close this part with the others."""
        self._resources.push_async_callback(part.aclose)
        return part

    async def aclose(self) -> None:
        await self._resources.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _remote(self, service: Service) -> str | None:
        if self._service in ("all", service):
            return None
        return str(getattr(self.settings.services, service) or f"http://127.0.0.1:{PORTS[service]}")

    def _roles(self, agent: AgentName) -> tuple[dict[RoleName, Role], list[Job]]:
        """An agent's roles, and those of its jobs that the default choices call for."""
        needed = [job for job in jobs_for(choose(self.settings.pipeline)) if AGENTS[job] == agent]
        names = [role_for(job) for job in AGENTS if AGENTS[job] == agent]
        return {name: self._role(name, name in map(role_for, needed)) for name in names}, needed

    def _role(self, role: RoleName, in_use: bool) -> Role:
        agent = self.settings.agent(role)
        engine = self.settings.engine(agent.engine)
        style = load_style(engine.style) if engine.style else None
        # Engines that differ only in style are one engine, so a model is loaded once.
        key = agent.engine if engine.urls else engine.model_dump_json(exclude={"style"})
        if key not in self._engines:
            bare = open_engine(engine)
            cache = AbilityCache(self.settings.home, engine)
            self._engines[key] = self.own(AdaptedEngine(bare, engine, cache))
        if in_use:
            self._in_use[key] = self._engines[key]
        shaping = {"kind", "context_tokens", "dtype", "thinking", "thinking_tokens"}
        options = engine.model_dump(include=shaping, exclude_defaults=True)
        if engine.extra_body:  # shown to clients, and it may hold a tenant's id
            body = json.dumps(engine.extra_body, sort_keys=True, default=str)
            options["extra_body"] = blake2b(body.encode(), digest_size=6).hexdigest()
        return Role(self._engines[key], style, agent, options)
