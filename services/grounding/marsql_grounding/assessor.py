"""Runs the ranker on what the sandbox knows, away from the event loop."""

import asyncio
from collections import OrderedDict
from hashlib import blake2b

from pydantic import JsonValue

from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import MarsqlError
from marsql_core.contracts.ports import Sandbox, Task
from marsql_core.contracts.schema import Schema
from marsql_core.contracts.values import StoredValue, ValueSearch
from marsql_core.settings.sections import GroundingSettings
from marsql_grounding.assessment import Assessment
from marsql_grounding.ranker.index import SchemaIndex
from marsql_grounding.ranker.quantities import unnamed_quantities
from marsql_grounding.ranker.question import parse_question
from marsql_grounding.ranker.ranking import rank
from marsql_grounding.ranker.unsettled import unsettled_values
from marsql_grounding.ranker.weights import SHIPPED, load_weights

MOST_INDEXES = 256
LOOKUP_TIMEOUT_S = 15
"""Well above the time that the sandbox waits for an index, unless that is set higher."""


class Assessor:
    def __init__(self, sandbox: Sandbox, settings: GroundingSettings) -> None:
        self._sandbox = sandbox
        self._budget = settings.schema_tokens
        path = settings.weights or SHIPPED
        self._weights = load_weights(path)
        self._indexes: OrderedDict[str, tuple[str, asyncio.Future[SchemaIndex]]] = OrderedDict()
        digest = blake2b(path.read_bytes(), digest_size=6).hexdigest()
        self.options: dict[str, JsonValue] = {"weights": digest, "schema_tokens": self._budget}
        """All that can change its answers."""

    async def assess(self, task: Task) -> Assessment:
        indexing = self._index(await self._sandbox.schema(task.database))
        values, warnings = await self._values(task)
        index = await asyncio.shield(indexing)  # other questions may be waiting for it too

        def assessed() -> Assessment:
            parsed = parse_question(index, task.question, task.background, values)
            ranking = rank(parsed, self._weights)
            unsettled = unsettled_values(parsed, ranking.columns)
            quantities = unnamed_quantities(parsed, ranking.columns)
            return Assessment(index, ranking, values, unsettled, quantities, warnings, self._budget)

        return await asyncio.to_thread(assessed)

    def _index(self, schema: Schema) -> asyncio.Future[SchemaIndex]:
        version, index = self._indexes.pop(schema.database, (None, None))
        if index is None or version != schema.version:
            loop = asyncio.get_running_loop()
            index = loop.run_in_executor(None, SchemaIndex, schema, self._weights.lexicon)
        self._indexes[schema.database] = schema.version, index
        if len(self._indexes) > MOST_INDEXES:
            self._indexes.popitem(last=False)
        return index

    async def _values(self, task: Task) -> tuple[list[StoredValue], list[Notice]]:
        try:
            async with asyncio.timeout(LOOKUP_TIMEOUT_S):
                found = await self._sandbox.find_values(value_search(task))
        except (MarsqlError, TimeoutError) as error:
            message = f"Stored values were not looked up. {str(error) or 'It took too long.'}"
            return [], [Notice(code="values_unavailable", message=message)]
        if found.building:
            message = "The index of stored values is still being built, so some may be missing."
            return found.values, [Notice(code="values_building", message=message)]
        return found.values, []


def value_search(task: Task) -> ValueSearch:
    text = f"{task.question}\n{task.evidence}".strip()
    return ValueSearch(database=task.database, text=text, user=task.user)
