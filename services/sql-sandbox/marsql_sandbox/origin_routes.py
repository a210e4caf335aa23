"""The route by which the orchestrator learns where a database is."""

from fastapi import FastAPI

from marsql_core.contracts.origins import Origin, OriginQuery, Origins
from marsql_core.http.auth import caller


def add_origin_route(app: FastAPI, origins: Origins) -> None:
    @app.post("/v1/origin", include_in_schema=False)
    async def origin(query: OriginQuery) -> Origin:
        caller.get().require("execute", database=query.database)
        return await origins.origin(query.database)
