"""The keys of a server with two tenants, and what each of them does over REST."""

import json

from tests.sandbox.engines.tenants import RULES
from tests.scripted import solution

QUESTION = "How many orders are there?"
COUNT = "SELECT COUNT(*) FROM orders"
TOTAL = "SELECT SUM(total) FROM orders"
KEYS = {
    "app": {"can": "ask,execute,feedback,act_for"},
    "seven": {"attributes": '{"tenant": 7}'},
    "lead": {"can": "curate"},
    "lead_of_seven": {"can": "curate", "attributes": '{"tenant": 7}'},
    "lead_elsewhere": {"can": "curate", "databases": "other"},
}


def settings(database, cast):
    cast.stage([solution(COUNT)])
    keys = {
        f"keys.{name}.{setting}": value
        for name, key in KEYS.items()
        for setting, value in (key | {"secret": f"{name}-secret"}).items()
    }
    return keys | {
        "databases.saas.url": str(database),
        "databases.saas.rows": json.dumps(RULES),
        "engines.default.urls": cast.url,
        "pipeline.trajectories": 1,
        "pipeline.grounder": "none",
        "pipeline.selector": "vote",
        "audit.enabled": True,
    }


class Callers:
    def __init__(self, http, assembly=None):
        self.assembly = assembly
        for name in KEYS:
            setattr(self, name, Caller(http, name))
        self.ana, self.ann, self.bo = (
            Caller(http, "app", {"id": name, "attributes": {"tenant": tenant}})
            for name, tenant in (("ana", 7), ("ann", 7), ("bo", 8))
        )


class Caller:
    def __init__(self, http, key, user=None):
        self.http, self.key, self.user = http, key, user

    async def send(self, method, path, body=None, headers=None, **query):
        headers = {"Authorization": f"Bearer {self.key}-secret"} | (headers or {})
        if self.user and path.startswith(("/answers", "/jobs")):
            query["user"] = self.user["id"]
        return await self.http.request(
            method, path, json=body, params=query or None, headers=headers
        )

    async def call(self, *request, **query):
        reply = await self.send(*request, **query)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    async def refusal(self, *request, **query):
        return (await self.send(*request, **query)).json().get("code")

    async def items(self, path, **query):
        return (await self.call("GET", path, **query))["items"]

    def body(self, question=QUESTION, **fields):
        return {"database": "saas", "question": question, "user": self.user} | fields

    async def ask(self, question=QUESTION, **fields):
        return await self.call("POST", "/ask", self.body(question, **fields))

    async def execute(self, sql):
        return await self.call(
            "POST", "/execute", {"database": "saas", "sql": sql, "user": self.user}
        )

    async def judge(self, answer, correct, **fields):
        await self.call("POST", f"/answers/{answer['id']}/feedback", {"correct": correct} | fields)
        return answer["id"]

    async def teach(self, question=QUESTION, sql=TOTAL, **fields):
        return await self.judge(await self.ask(question, memory=False), False, sql=sql, **fields)

    async def edit(self, confirmation, **fields):
        return await self.call("PUT", f"/confirmations/{confirmation}", fields)

    async def remembers(self, question=QUESTION):
        answer = await self.ask(question)
        return answer["sql"] if answer["source"] == "memory" else None
