"""An engine that follows a script, and the same engine behind an OpenAI-compatible API."""

import inspect
import json
import math
import re
from collections import Counter

from fastapi import FastAPI
from fastapi.responses import JSONResponse

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull, MarsqlError
from marsql_core.contracts.models import ModelInfo
from marsql_core.engines import probe
from marsql_core.engines.port import Completion, Message, NextWords, Sampling, spells
from marsql_core.http.auth import OPEN
from marsql_core.http.middleware import RequestMiddleware

USAGE = Tokens(prompt_tokens=10, completion_tokens=1)


class CutOff(str):
    """A reply that ends because the token limit is reached."""


async def _outcome(reply):
    """A script gives a value, an error to raise, or a coroutine that does either."""
    reply = await reply() if inspect.iscoroutinefunction(reply) else reply
    reply = await reply if inspect.isawaitable(reply) else reply
    if isinstance(reply, Exception):
        raise reply
    return reply


class ScriptedEngine:
    """`write(messages)` gives the next text, and `odds(messages)` each next token's probability."""

    def __init__(self, write=None, odds=None):
        self.write = write
        self.odds = odds
        self.calls = []

    async def info(self):
        return ModelInfo(name="scripted")

    async def ready(self):
        pass

    async def aclose(self):
        pass

    async def complete(self, messages, sampling, stop=(), affinity=""):
        self.calls.append((list(messages), sampling))
        text = await _outcome(self.write(messages))
        if met := sorted((text.index(string), string) for string in stop if string in text):
            return Completion(text[: met[0][0]], "stop", met[0][1], USAGE)
        return Completion(text, "length" if isinstance(text, CutOff) else "stop", None, USAGE)

    async def next_tokens(self, messages):
        self.calls.append((list(messages), None))
        return await _outcome(self.odds(messages))

    async def next_words(self, messages, words, affinity="", thinking=None):
        if (tokens := await self.next_tokens(messages)) is None:
            return NextWords(None, USAGE)
        sums = {
            w: sum(p for token, p in tokens.items() if spells(token, words) == w) for w in words
        }
        return NextWords(sums, USAGE)


def in_order(*replies):
    queue = iter(replies)
    return lambda messages: next(queue)


def giving(value):
    """A query with this result that reads a table, and so has a vote."""
    return f"SELECT {value} FROM books LIMIT 1"


def solution(sql):
    return f"<solution>{sql}</solution>"


def explore(sql):
    return f"<sql>{sql}</sql>"


def planned(sql):
    return f"Selection: what is asked\n```sql\n{sql}\n```"


class Cast(ScriptedEngine):
    """Plays all three agents, in the `chat` and `mars` styles.

    `plays` holds a list of turns for each trajectory, dealt out in order of arrival; `tables` gives
    the grounding reply for a table; `verdicts` gives P(Yes) for a query. For MATS, `critic`
    replies about a query's aspect, `fixer` about a query, and `selector` about a list of queries.
    `summary` replies to a whole prompt.
    """

    def __init__(self):
        super().__init__(self._write, self._judge)
        self.stage()

    def stage(self, *plays, tables=None, verdicts=lambda sql: 0.9, **judges):
        self.judges = {
            "critic": lambda sql, aspect: "Verdict: correct",
            "fixer": planned,
            "selector": lambda queries: "<answer>1</answer>",
            "summary": lambda prompt: "Here is what was found.",
        } | judges
        self.plays = plays or [[solution(giving(1))]]
        self.tables = tables or (lambda name: '<answer>["id"]</answer>')
        self.verdicts = verdicts
        self.calls.clear()
        self.counts = Counter()

    async def _write(self, messages):
        prompt = next(message.content for message in messages if message.role == "user")
        if "what a database query found" in messages[0].content:
            return await self._as("summary", prompt)
        if review := re.search(
            r"under review:\n(.*?)\n\nResult.*only its (\w+)", prompt, re.DOTALL
        ):
            return await self._as("critic", *review.groups())
        if draft := re.search(r"Query to fix:\n(.*?)\n\nResult", prompt, re.DOTALL):
            return await self._as("fixer", draft[1])
        if rivals := re.findall(r"Query \d:\n(.*?)\nResult", prompt, re.DOTALL):
            return await self._as("selector", rivals)
        if table := re.search(r"^Table:\nCREATE \w+ (\S+)", prompt, re.MULTILINE):
            self.counts["grounding"] += 1
            return await _outcome(self.tables(table[1].strip('"')))
        if "Which columns would" in prompt:
            self.counts["grounding"] += 1
            names = re.findall(r"^CREATE \w+ (\S+)", prompt, re.MULTILINE)
            lists = [re.search(r"\[.*\]", await _outcome(self.tables(name))) for name in names]
            named = {name: json.loads(found[0]) for name, found in zip(names, lists, strict=True)}
            return json.dumps({name: columns for name, columns in named.items() if columns})
        # Each turn's thought names its play, so that the next turn can be told apart.
        earlier = re.findall(r"<think>play (\d+)", "".join(m.content for m in messages[2:]))
        number = int(earlier[0]) if earlier else self.counts["trajectories"] % len(self.plays)
        self.counts["trajectories"] += not earlier
        play = self.plays[number]
        text = await _outcome(play[min(len(earlier), len(play) - 1)])
        if "```" in text:
            return text
        return type(text)(f"<think>play {number}</think>\n{text}")

    async def _as(self, role, *shown):
        self.counts[role] += 1
        return await _outcome(self.judges[role](*shown))

    async def _judge(self, messages):
        self.counts["validation"] += 1
        sql = re.search(r"Query:\n(.*)\n\nResult:", messages[-1].content, re.DOTALL)[1]
        yes = await _outcome(self.verdicts(sql))
        return None if yes is None else {"Yes": yes / 2, "No": (1 - yes) / 2}


PROBED_JOIN = "SELECT MAX(watts) FROM lamps JOIN rooms ON id = room_id WHERE floor = 2"


def capable(body):
    """The reply to a probe, of a model that follows the tags and does not think; else None."""
    if body["messages"][0]["content"] != probe.SYSTEM.content:
        return None
    content = " 5" if body.get("continue_final_message") else solution(PROBED_JOIN)
    top = [{"token": "Yes", "logprob": -0.1}]
    choice = {"message": {"content": content}, "logprobs": {"content": [{"top_logprobs": top}]}}
    return {"choices": [choice]}


def openai_app(engine):
    app = FastAPI()
    app.add_middleware(
        RequestMiddleware, "engine", OPEN, 2**25, 2**16
    )  # so that hanging up cancels a call

    @app.get("/v1/models")
    async def models():
        return {"data": [{"id": "scripted"}]}

    @app.exception_handler(MarsqlError)
    async def refuse(request, error):
        message = "maximum context length" if isinstance(error, ContextFull) else str(error)
        return JSONResponse({"error": {"message": message}}, 400)

    @app.post("/v1/chat/completions")
    async def chat(body: dict):
        if probed := capable(body):
            return probed
        messages = [Message(message["role"], message["content"]) for message in body["messages"]]
        if body.get("logprobs"):
            tokens = await engine.next_tokens(messages) or {}
            top = [{"token": token, "logprob": math.log(p)} for token, p in tokens.items() if p]
            logprobs = {"content": [top[0] | {"top_logprobs": top}]} if top else None
            choice = {
                "message": {"content": "Yes"},
                "finish_reason": "length",
                "logprobs": logprobs,
            }
        else:
            sampling = Sampling(seed=body.get("seed"), temperature=body.get("temperature", 0))
            reply = await engine.complete(messages, sampling, body.get("stop") or ())
            choice = {
                "message": {"content": reply.text},
                "finish_reason": reply.finish,
                "stop_reason": reply.stop,
            }
        return {"choices": [choice], "usage": USAGE.model_dump()}

    return app
