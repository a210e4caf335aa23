"""Calls running services with the key or token that would be sent to them."""

from collections.abc import Iterator
from contextlib import aclosing

from pydantic import SecretStr

from marsql.doctor.findings import Caution, Check, advising
from marsql_core.contracts.errors import MarsqlError, Unauthorized, Unavailable
from marsql_core.http.clients import (
    AgentClient,
    CatalogueClient,
    GeneratorClient,
    GrounderClient,
    SandboxClient,
    ValidatorClient,
)
from marsql_core.http.public_client import PipelineClient
from marsql_core.settings.sections import Settings

_CLIENTS: dict[str, type[AgentClient | CatalogueClient]] = {
    "sandbox": SandboxClient,
    "grounding": GrounderClient,
    "generation": GeneratorClient,
    "validation": ValidatorClient,
}


def service_checks(settings: Settings) -> Iterator[tuple[str, Check]]:
    for name, kind in _CLIENTS.items():
        if url := getattr(settings.services, name):
            places = f"services.{name}", "services.token"
            yield f"service {name}", _check(kind, str(url), _token(settings), *places)


def check_server(url: str, settings: Settings) -> Check:
    return _check(PipelineClient, url, _reveal(settings.api_key), "--server", "MARSQL_API_KEY")


async def check_keys(settings: Settings) -> Check:
    if not settings.keys:
        return
    known = set(settings.databases)
    if url := settings.services.sandbox:
        try:
            async with aclosing(SandboxClient(str(url), _token(settings))) as sandbox:
                known |= {database.name for database in await sandbox.databases()}
        except MarsqlError:
            yield Caution("Their databases were not checked, since the sandbox gave no list.")
            return
    unknown = {name: set(key.databases or ()) - known for name, key in settings.keys.items()}
    for name, databases in unknown.items():
        if databases:
            names = ", ".join(sorted(databases))
            yield Caution(f"No database is named {names}. Correct keys.{name}.databases.")
    if not any(unknown.values()):
        yield "Every database that they name is known."


async def _check(
    kind: type[AgentClient | CatalogueClient],
    url: str,
    secret: str | None,
    url_setting: str,
    secret_setting: str,
) -> Check:
    fix = f"Check {url_setting} and that it runs; if it does, run `marsql doctor` beside it."
    async with aclosing(kind(url, secret)) as client:
        client.internal = False  # or a refused token would be reported as an outage
        try:
            with advising(Unavailable, fix):
                # First, because /readyz keeps its causes from a caller that it does not know.
                await (client.setup() if isinstance(client, AgentClient) else client.databases())
                problems = await client.ready()
        except Unauthorized:
            cause = "It refuses the secret that was sent" if secret else "It asks for a secret"
            raise Unauthorized(f"{cause}. Set {secret_setting} to one that it has.") from None
    yield f"It is ready, and accepts {secret_setting}." if secret else "It is ready."
    for problem in problems:
        yield Caution(problem)


def _token(settings: Settings) -> str | None:
    return _reveal(settings.services.token or settings.api_key)


def _reveal(secret: SecretStr | None) -> str | None:
    return secret.get_secret_value() if secret else None
