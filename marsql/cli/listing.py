"""What the commands that read the store share: where it is reached, and its pages."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, TypeVar

from typer import Option

from marsql.assembly import Assembly
from marsql.cli import options
from marsql_core.contracts.curation import Curator
from marsql_core.contracts.data import Page, PageQuery
from marsql_core.contracts.records import Records
from marsql_core.http.public_client import PipelineClient
from marsql_core.settings.sections import Settings

T = TypeVar("T")
Q = TypeVar("Q", bound=PageQuery)

PAGE = 200
Limit = Annotated[int, Option(min=1, metavar="N", help="The most to list.")]
DatabaseName = Annotated[str | None, Option(metavar="NAME", help="Only this database's.")]
JsonLines = Annotated[bool, Option("--json", help="Print a JSON object a line.")]


@dataclass(frozen=True)
class Source:
    """A server, or else the store and the databases that the settings name."""

    server: options.Server = None

    @asynccontextmanager
    async def opened(self, settings: Settings) -> AsyncIterator[tuple[Curator, Records]]:
        if self.server:
            key = settings.api_key.get_secret_value() if settings.api_key else None
            async with aclosing(PipelineClient(self.server, key)) as client:
                yield client, client
        else:
            async with Assembly(settings.for_serving()) as assembly:
                yield assembly.pipeline.curation, assembly.ledger


async def all_items(
    read: Callable[[Q], Awaitable[Page[T]]], query: Q, most: int
) -> AsyncIterator[T]:
    while most > 0:
        page = await read(query.replace(limit=min(most, PAGE)))
        for item in page.items:
            yield item
        most = most - len(page.items) if page.next_cursor else 0
        query = query.replace(cursor=page.next_cursor)
