"""Runs one service, or all of them in one process, behind uvicorn."""

import gc
import ipaddress
import logging
import signal
import socket
import time
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp

import marsql_generation.app
import marsql_grounding.app
import marsql_orchestrator.app
import marsql_sandbox.app
import marsql_validation.app
from marsql.assembly import Assembly, Service
from marsql.reloading import Reloader, SettingsSource
from marsql_core.contracts.errors import InputError
from marsql_core.http.auth import Authenticator
from marsql_core.http.logs import log_as_json
from marsql_core.http.service import allow_origins
from marsql_core.settings.sections import KeySettings, Settings
from marsql_sandbox.origin_routes import add_origin_route
from marsql_sandbox.origins import LocalOrigins
from marsql_sandbox.sandbox import LocalSandbox

SOCKET_COPIES = 16
"""uvloop accepts one connection from a socket in each turn of its loop, so a busy service would
leave callers waiting unseen. Each copy of the socket gets a turn of its own."""

Drain = Callable[[float], Awaitable[bool]]
"""Waits that many seconds at most, and says whether all work has ended."""

log = logging.getLogger(__name__)


def keys_for(service: Service, settings: Settings) -> dict[str, KeySettings]:
    """Users' keys open the public routes, and the token those between services."""
    public = service in ("all", "orchestrator", "sandbox")
    internal = service not in ("all", "orchestrator")
    keys = dict(settings.keys) if public else {}
    if settings.api_key:
        keys["default"] = KeySettings.for_everything(settings.api_key)
    if internal and settings.services.token:
        keys["service"] = KeySettings.for_everything(settings.services.token)
    return keys


def create_app(assembly: Assembly, service: Service, auth: Authenticator) -> FastAPI:
    limits = assembly.settings.limits
    match service:
        case "all" | "orchestrator":
            app = marsql_orchestrator.app.create_app(assembly.pipeline, assembly.jobs, limits, auth)
            allow_origins(app, assembly.settings.cors_origins)
            return app
        case "grounding":
            return marsql_grounding.app.create_app(assembly.grounder, limits, auth)
        case "generation":
            return marsql_generation.app.create_app(assembly.generator, limits, auth)
        case "validation":
            return marsql_validation.app.create_app(assembly.validator, limits, auth)
        case "sandbox":
            app = marsql_sandbox.app.create_app(assembly.sandbox, limits, auth)
            add_origin_route(app, assembly.origins)
            return app


async def serve(
    settings: Settings, service: Service, host: str, port: int, source: SettingsSource | None = None
) -> None:
    """With a `source`, the settings are reloaded when it changes."""
    signal.signal(signal.SIGHUP, lambda *_: None)  # until there is something to reload
    if service in ("all", "sandbox") and not settings.databases:
        raise InputError("There is no database to serve. Give --db NAME=DB or --db-dir DIR.")
    auth = authenticator_for(service, settings, host)
    with listen(host, port) as listener:
        log_as_json(service, settings.log_level)
        async with Assembly(settings, service) as assembly:
            app = create_app(assembly, service, auth)
            if isinstance(assembly.sandbox, LocalSandbox):
                await assembly.sandbox.verify_at_start()
            if service in ("all", "orchestrator"):
                await assembly.verify_store()
            await assembly.load_models()
            assembly.probe_ahead()
            source = source or SettingsSource(lambda: settings, list)
            reloader = reloader_for(assembly, service, auth, source)
            app.state.problems = reloader.problems
            async with reloader.running():
                drain = assembly.jobs.drain if service in ("all", "orchestrator") else None
                await run(app, listener, settings.limits.drain_s, drain)
        log.info("stopped")


def reloader_for(
    assembly: Assembly, service: Service, auth: Authenticator, source: SettingsSource
) -> Reloader:
    first = assembly.settings
    # The services go on calling each other with the token that they started with.
    services = first.services.model_copy(update={"token": first.services.token or first.api_key})

    def keys_in(settings: Settings) -> dict[str, KeySettings]:
        return keys_for(service, settings.model_copy(update={"services": services}))

    async def take_databases(settings: Settings) -> None:
        sandbox, origins = assembly.sandbox, assembly.origins
        if isinstance(sandbox, LocalSandbox) and isinstance(origins, LocalOrigins):
            await sandbox.reconfigure(settings.databases)
            origins.update(settings.databases)

    return Reloader(service, source, first, auth, keys_in, take_databases)


def authenticator_for(service: Service, settings: Settings, host: str) -> Authenticator:
    keys = keys_for(service, settings)
    auth = Authenticator(keys, local=not settings.allow_keyless, origins=settings.cors_origins)
    if auth.is_open and not settings.allow_keyless and not _is_loopback(host):
        secret = (
            "MARSQL_API_KEY" if service in ("all", "orchestrator") else "MARSQL_SERVICES__TOKEN"
        )
        raise InputError(
            f"Anyone who can reach {host} could use this service. Set {secret}, "
            "or allow that with --set allow_keyless=true."
        )
    return auth


async def run(
    app: ASGIApp, listener: socket.socket, drain_s: int, drain: Drain | None = None
) -> None:
    """Requests, and then whatever `drain` waits for, have `drain_s` together to end."""

    class DrainingServer(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            until = time.monotonic() + drain_s
            await super().shutdown(sockets)
            while (
                drain and not self.force_exit and time.monotonic() < until and not await drain(0.1)
            ):
                pass

    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=drain_s,
    )
    gc.freeze()  # all that was imported stays, so the collector need not walk it again
    log.info("listening on http://%s:%d", *listener.getsockname()[:2])
    # uvicorn drains, and then raises the signal again; that must not cut our closing short.
    signal.signal(signal.SIGTERM, lambda *_: None)
    copies = [listener.dup() for _ in range(SOCKET_COPIES - 1)]
    await DrainingServer(config).serve([listener, *copies])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen(host: str, port: int) -> socket.socket:
    """Take the port first, so that a busy one is reported before a model is loaded."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        fix = "Choose another with --host or --port."
        raise InputError(f"Cannot listen on {host}:{port} ({error.strerror}). {fix}") from None
