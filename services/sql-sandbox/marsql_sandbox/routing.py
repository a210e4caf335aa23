"""A route that goes straight from JSON to its endpoint and back."""

from typing import Any, get_type_hints

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from marsql_core.contracts.errors import InputError, explain_invalid


class DirectRoute(APIRoute):
    """For an endpoint whose one parameter is its body. OpenAPI describes it as usual.

    FastAPI's general handling of parameters takes about as long as a typical query does.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._body_type, _ = get_type_hints(self.endpoint).values()
        self.app = self._serve

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        # A page on another site can send other types without the browser asking first.
        if not request.headers.get("Content-Type", "").lower().startswith("application/json"):
            raise InputError("Send the body as JSON, with `Content-Type: application/json`.")
        try:
            body = self._body_type.model_validate_json(await request.body())
        except ValidationError as error:
            raise InputError(explain_invalid(error.errors())) from None
        reply = await self.endpoint(body)
        await Response(reply.model_dump_json(), media_type="application/json")(scope, receive, send)
