"""A user of the REST API, who can see what the model was shown."""

import sqlite3
from contextlib import closing

QUESTION = "How many books are there?"
COUNT = "SELECT COUNT(*) FROM books"


class Desk:
    def __init__(self, http, cast):
        self.http, self.cast = http, cast

    async def ask(self, question=QUESTION, **fields):
        self.cast.calls.clear()
        reply = await self.http.post(
            "/v1/ask", json={"database": "shop", "question": question} | fields
        )
        assert reply.status_code == 200, reply.text
        return reply.json()

    async def judge(self, answer, correct, **fields):
        path = f"/v1/answers/{answer['id']}/feedback"
        return await self.http.post(path, json={"correct": correct} | fields)

    async def teach(self, question=QUESTION, sql=COUNT, **fields):
        answer = await self.ask(question, **fields)
        assert (await self.judge(answer, False, sql=sql)).status_code == 200
        return answer

    @property
    def prompt(self):
        """What the generator was shown for the last question."""
        return self.cast.calls[0][0][1].content


def change(shop, sql):
    with closing(sqlite3.connect(shop)) as connection:
        connection.executescript(sql)
