"""The sandbox over HTTP."""

from fastapi import FastAPI

from marsql_core.contracts.ports import Sandbox
from marsql_core.contracts.results import Batch, BatchResults, Result, SandboxQuery
from marsql_core.contracts.schema import Schema
from marsql_core.contracts.values import ExampleRequest, FoundValues, ValueSearch
from marsql_core.http.auth import OPEN, Authenticator, caller
from marsql_core.http.service import add_catalogue_routes, create_service
from marsql_core.settings.sections import Limits
from marsql_sandbox.routing import DirectRoute


def create_app(sandbox: Sandbox, limits: Limits, auth: Authenticator = OPEN) -> FastAPI:
    app = create_service("sandbox", sandbox.ready, limits, auth)
    add_catalogue_routes(app, sandbox)
    app.router.route_class = DirectRoute

    @app.post("/v1/execute")
    async def execute(query: SandboxQuery) -> Result:
        """Run one query. A query that fails is a Result too."""
        return await sandbox.execute(caller.get().permitted(query, "execute"))

    @app.post("/v1/execute/batch")
    async def execute_batch(batch: Batch) -> BatchResults:
        """Run many queries side by side; the results are in their order."""
        queries = [caller.get().permitted(query, "execute") for query in batch.queries]
        return BatchResults(results=await sandbox.execute_batch(queries))

    @app.post("/v1/values")
    async def find_values(search: ValueSearch) -> FoundValues:
        """Find how the database spells the values that a text mentions."""
        return await sandbox.find_values(caller.get().permitted(search, "execute"))

    @app.post("/v1/examples")
    async def examples(request: ExampleRequest) -> Schema:
        """Describe tables that have a row rule, with example values from the user's own rows."""
        return await sandbox.examples(caller.get().permitted(request, "execute"))

    app.router.routes.sort(key=lambda route: not isinstance(route, DirectRoute))  # tried in order
    return app
