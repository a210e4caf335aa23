"""The sandbox over HTTP."""

from fastapi import FastAPI

from marsql_core.ports import Sandbox
from marsql_core.results import Batch, BatchResults, Result, SandboxQuery
from marsql_core.settings import Limits
from marsql_core.web import add_catalogue_routes, create_service


def create_app(sandbox: Sandbox, limits: Limits) -> FastAPI:
    app = create_service("sandbox", sandbox.ready, limits.service_body_bytes)
    add_catalogue_routes(app, sandbox)

    @app.post("/v1/execute")
    async def execute(query: SandboxQuery) -> Result:
        """Run one query. A query that fails is a Result too."""
        return await sandbox.execute(query)

    @app.post("/v1/execute/batch")
    async def execute_batch(batch: Batch) -> BatchResults:
        """Run many queries side by side; the results are in their order."""
        return BatchResults(results=await sandbox.execute_batch(batch.queries))

    return app
