"""`marsql serve`."""

from typing import Annotated

import typer
import uvloop

from marsql.assembly import PORTS, Service
from marsql.cli import options


def serve(
    *,
    service: Annotated[Service, typer.Argument(help="`all` is one process.")] = "all",
    databases: options.Databases,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 8400 to 8404, by service")
    ] = None,
    pipeline: options.PipelineFlags,
    config: options.Config,
) -> None:
    """Serve the REST API, or one of the five services."""
    from marsql import server  # FastAPI is slow to import, and no other command needs it
    from marsql.reloading import SettingsSource

    source = SettingsSource(
        lambda: databases.added_to(config.settings(pipeline)).for_serving(), config.files
    )
    uvloop.run(server.serve(source.read(), service, host, port or PORTS[service], source))
