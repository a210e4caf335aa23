"""Schemas written in a line a table, and a sandbox that only describes one."""

from marsql_core.contracts.ports import GroundingRequest, Task
from marsql_core.contracts.schema import Column, Schema, Table
from marsql_core.contracts.values import FoundValues
from marsql_core.prompting.roles import Role
from marsql_core.settings.sections import GroundingSettings
from marsql_grounding.agent import GroundingAgent


def schema_of(version="1", **tables):
    """`orders="*id customer_id note:TEXT"`: a star marks the primary key, and INT is implied."""

    def table(name, line):
        parts = [part.partition(":") for part in line.split()]
        return Table(
            name=name,
            columns=[Column(name=own.lstrip("*"), type=kind or "INT") for own, _, kind in parts],
            primary_key=[own[1:] for own, _, _ in parts if own.startswith("*")],
        )

    described = [table(name, line) for name, line in tables.items()]
    return Schema(database="db", dialect="sqlite", version=version, tables=described)


class Described:
    def __init__(self, schema, found=None):
        self.described, self.found = schema, found or FoundValues()

    async def ready(self):
        return []

    async def schema(self, database):
        return self.described

    async def find_values(self, search):
        if isinstance(self.found, Exception):
            raise self.found
        return self.found


def ranker(sandbox, database="db", **settings):
    """It has no engine at all, so any use of one would fail."""
    agent = GroundingAgent(Role(None), sandbox, GroundingSettings(**settings), model_in_use=False)

    def ground(question, evidence=""):
        task = Task(database=database, question=question, evidence=evidence)
        return agent.ground(GroundingRequest(task=task, grounder="ranker"))

    return ground


FLEET = {
    "harbours": "*id name:TEXT country:TEXT depth berths",
    "ships": "*id name:TEXT tonnage launched_year flag:TEXT harbour_id",
    "sailors": "*id first_name:TEXT last_name:TEXT age salary hometown:TEXT",
    "voyages": "*id ship_id sailor_id departure_date:DATE distance",
    "invoices": "*id amount currency:TEXT due_date:DATE",
}
FILLER = {f"ledger{n}": f"*id quota{n} batch{n} remark:TEXT" for n in range(600)}
