"""`marsql mcp`."""

import asyncio
from contextlib import AsyncExitStack
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from marsql.assembly import Assembly
from marsql.cli import options
from marsql.reloading import SettingsSource
from marsql_core.contracts.answers import Answer, Question
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.ports import Pipeline
from marsql_core.contracts.results import Query, Result
from marsql_core.http.logs import log_as_json
from marsql_core.http.public_client import PipelineClient
from marsql_core.settings.sections import Settings


def mcp(
    *,
    databases: options.Databases,
    http: Annotated[bool, Option("--http", help="Serve /mcp, in place of stdio.")] = False,
    host: Annotated[str, Option(help="With --http, the address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="With --http.")] = 8405,
    server: options.Server = None,
    pipeline: options.PipelineFlags,
    config: options.Config,
) -> None:
    """Offer the databases to an assistant, over the Model Context Protocol."""
    if find_spec("mcp") is None:
        raise InputError('This needs the `mcp` extra: pip install ".[mcp]"')

    def read() -> Settings:
        settings = databases.added_to(config.settings(pipeline))
        return settings.for_serving() if http else settings

    settings = read()
    if not (server or settings.databases):
        raise InputError("There is no database to serve. Give --db NAME=DB, or --server URL.")
    choices = pipeline.request_fields() if server else {}
    source = SettingsSource(read, config.files)
    asyncio.run(_serve(settings, source, server, choices, (host, port) if http else None))


async def _serve(
    settings: Settings,
    source: SettingsSource,
    url: str | None,
    choices: dict[str, object],
    address: tuple[str, int] | None,
) -> None:
    from marsql import mcp_server, server
    from marsql_orchestrator.routes.callers import owner_who_may

    async with AsyncExitStack() as stack:
        assembly = await stack.enter_async_context(Assembly(settings))
        pipeline: Pipeline
        if url:
            key = settings.api_key and settings.api_key.get_secret_value()
            pipeline = assembly.own(PipelineClient(url, key or None, settings.user))
        else:
            pipeline = assembly.pipeline
            await assembly.verify_databases()
            await assembly.verify_store()

        async def ask(question: Question) -> Answer:
            if url:
                return await pipeline.ask(question.replace(**choices))
            await assembly.load_models()  # not at the start, where a client would time out
            return await assembly.pipeline.ask(question, owner=owner_who_may("ask"))

        async def execute(query: Query) -> Result:
            if url:
                return await pipeline.execute(query)
            return await assembly.pipeline.execute(query, owner_who_may("execute"))

        if address is None:
            return await mcp_server.create_server(pipeline, ask).run_stdio_async()
        auth, limits = server.authenticator_for("all", settings, address[0]), settings.limits
        listener = stack.enter_context(server.listen(*address))
        log_as_json("mcp", settings.log_level)
        tools = mcp_server.create_server(pipeline, ask, auth, execute)
        app = mcp_server.create_app(tools, auth, limits)
        async with server.reloader_for(assembly, "all", auth, source).running():
            return await server.run(app, listener, limits.drain_s)
