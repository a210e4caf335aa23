"""Runs one service, or all of them in one process, behind uvicorn."""

import socket

import uvicorn
from fastapi import FastAPI

import marsql_generation.app
import marsql_grounding.app
import marsql_orchestrator.app
import marsql_sandbox.app
import marsql_validation.app
from marsql.assembly import Assembly, Service
from marsql_core.errors import InputError
from marsql_core.settings import Settings
from marsql_sandbox.sandbox import LocalSandbox


def create_app(assembly: Assembly, service: Service) -> FastAPI:
    limits = assembly.settings.limits
    match service:
        case "all" | "orchestrator":
            return marsql_orchestrator.app.create_app(assembly.pipeline, limits)
        case "grounding":
            return marsql_grounding.app.create_app(assembly.grounder, limits)
        case "generation":
            return marsql_generation.app.create_app(assembly.generator, limits)
        case "validation":
            return marsql_validation.app.create_app(assembly.validator, limits)
        case "sandbox":
            return marsql_sandbox.app.create_app(assembly.sandbox, limits)


async def serve(settings: Settings, service: Service, host: str, port: int) -> None:
    if service in ("all", "sandbox") and not settings.databases:
        raise InputError("There is no database to serve. Give --db NAME=DB or --db-dir DIR.")
    with _listen(host, port) as listener:
        async with Assembly(settings, service) as assembly:
            app = create_app(assembly, service)
            if isinstance(assembly.sandbox, LocalSandbox):
                await assembly.sandbox.verify_at_start()
            await assembly.load_models()
            config = uvicorn.Config(app, host=host, port=port, access_log=False)
            print(f"marsql {service} is at http://{host}:{port}", flush=True)
            await uvicorn.Server(config).serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    """Take the port first, so that a busy one is reported before a model is loaded."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        fix = "Choose another with --host or --port."
        raise InputError(f"Cannot listen on {host}:{port} ({error.strerror}). {fix}") from None
