"""Tries each engine that an agent uses: every one of its servers, or the model in this process."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import AbstractAsyncContextManager, aclosing
from typing import get_args

from pydantic import HttpUrl

from marsql.doctor.abilities import check_abilities
from marsql.doctor.embedded import check_embedded
from marsql.doctor.findings import Check
from marsql.doctor.styles import check_style
from marsql_core.contracts.errors import MarsqlError, SettingsError
from marsql_core.contracts.jobs import RoleName, role_for
from marsql_core.contracts.models import ModelInfo
from marsql_core.engines.http import HttpEngine
from marsql_core.engines.http.replicas import Replica
from marsql_core.engines.http.transport import RetryPolicy
from marsql_core.engines.kinds import ENGINES, open_engine
from marsql_core.methods.choices import choose, jobs_for
from marsql_core.prompting.styles import style_for
from marsql_core.settings.sections import DEFAULT_MODEL, EngineSettings, Settings

_IMPATIENT = RetryPolicy(tries=1, tries_when_busy=2)


def engine_checks(settings: Settings) -> Iterator[tuple[str, Check]]:
    for name, roles in _in_use(settings).items():
        engine, subject = settings.engine(name), f"engine {name}"
        if engine.engine_kind == "http":
            yield from _server_checks(settings, name, roles)
        elif engine.engine_kind == "embedded":
            yield subject, check_embedded(settings, name, roles)
        else:
            yield subject, _check_plugin(settings, name, roles)
        yield f"style of {name}", _check_style(engine, roles)


def _server_checks(
    settings: Settings, name: str, roles: Collection[RoleName]
) -> Iterator[tuple[str, Check]]:
    engine, subject = settings.engine(name), f"engine {name}"
    for number, url in enumerate(engine.urls, 1):
        which = f"{subject} #{number}" if len(engine.urls) > 1 else subject
        yield which, _check_server(settings, name, url, roles)
    if len(engine.urls) > 1 and not engine.model:
        yield subject, _check_one_model(engine)


async def _check_plugin(settings: Settings, name: str, roles: Collection[RoleName]) -> Check:
    with ENGINES.blaming(settings.engine(name).engine_kind):
        async with aclosing(open_engine(settings.engine(name))) as engine:
            async for outcome in check_abilities(engine, settings, name, roles):
                yield outcome


def _in_use(settings: Settings) -> dict[str, list[RoleName]]:
    """An engine with no model or URL counts only if the defaults call for it in this process."""
    separate = settings.services.model_dump(exclude={"token"}, exclude_none=True)
    roles: dict[str, list[RoleName]] = defaultdict(list)
    choices = choose(settings.pipeline)
    called = {
        role_for(job)
        for job in jobs_for(choices)
        if job != "grounding" or choices.grounder == "agent"
    }
    for role in get_args(RoleName):
        name = settings.agent(role).engine
        if (
            (role in called and not separate)
            or settings.engine(name).urls
            or settings.engine(name).model
            or settings.engine(name).kind
        ):
            roles[name].append(role)
    return roles


def _alone(engine: EngineSettings, url: HttpUrl) -> AbstractAsyncContextManager[HttpEngine]:
    """One server with no others, whose answers would hide its failure."""
    return aclosing(HttpEngine(engine.model_copy(update={"urls": [url]}), _IMPATIENT))


async def _check_server(
    settings: Settings, name: str, url: HttpUrl, roles: Collection[RoleName]
) -> Check:
    async with _alone(settings.engine(name), url) as server:
        yield f"{Replica(str(url)).name} serves {(await server.info()).name}."
        async for outcome in check_abilities(server, settings, name, roles):
            yield outcome


async def _check_one_model(engine: EngineSettings) -> Check:
    async def served(url: HttpUrl) -> str | None:
        try:
            async with _alone(engine, url) as server:
                return (await server.info()).name
        except MarsqlError:  # which that server's own check reports
            return None

    models = sorted(filter(None, set(await asyncio.gather(*map(served, engine.urls)))))
    if len(models) > 1:
        fix = "Keep only the servers of one model in `urls`."
        yield SettingsError(f"Its servers have different models: {', '.join(models)}. {fix}")


async def _check_style(engine: EngineSettings, roles: Collection[RoleName]) -> Check:
    """A style that was chosen, or that lies in the model's folder. A built-in default is sound."""
    model = ModelInfo(name=engine.model or DEFAULT_MODEL)
    if name := engine.style or style_for(model).folder:
        async for outcome in check_style(str(name), roles):
            yield outcome
