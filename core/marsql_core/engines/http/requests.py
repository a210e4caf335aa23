"""The body of a chat completion, and how it gives way to a server that refuses a field."""

import dataclasses
import re
from collections.abc import Mapping, Sequence, Set
from typing import Any

from marsql_core.engines.http.responses import Response
from marsql_core.engines.port import Message, Sampling, prefill

Body = dict[str, Any]

MOST_STOP_STRINGS = 4
MOST_LOGPROBS = 20
FEWER_LOGPROBS = 5
LENGTH_FIELDS = ("max_tokens", "max_completion_tokens")
TEMPLATE_FIELD = "chat_template_kwargs"

_OPTIONAL = re.compile(
    rf"\b(max_tokens|temperature|top_p|top_k|seed|stop|top_logprobs|logprobs|{TEMPLATE_FIELD})\b"
)


def completion_body(messages: Sequence[Message], sampling: Sampling, stop: Sequence[str]) -> Body:
    tools = [{"type": "function", "function": dataclasses.asdict(t)} for t in sampling.tools]
    # Neutral values are sent too: a server fills a gap with defaults of its own, or the model's.
    return _conversation(messages, sampling.thinking) | {
        "max_tokens": sampling.max_tokens,
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "top_k": sampling.top_k,
        # The range that every server takes as it is.
        "seed": None if sampling.seed is None else sampling.seed % 2**31,
        "stop": list(stop[:MOST_STOP_STRINGS]) or None,
        "tools": tools or None,
    }


def next_token_body(messages: Sequence[Message], thinking: bool | None) -> Body:
    return _conversation(messages, thinking) | {
        "max_tokens": 1,
        "temperature": 0,
        "logprobs": True,
        "top_logprobs": MOST_LOGPROBS,
    }


def as_sent(body: Body, refused: Set[str], extra: Mapping[str, Any]) -> Body:
    """The body without what the server refuses, under the user's fields. None removes a field."""
    sent = {name: value for name, value in body.items() if name not in refused}
    if "max_tokens" in refused:
        sent["max_completion_tokens"] = body.get("max_tokens")
    if "logprobs" not in sent:
        sent.pop("top_logprobs", None)
    elif "top_logprobs" in refused:
        sent["top_logprobs"] = FEWER_LOGPROBS
    if sent.get(TEMPLATE_FIELD) and isinstance(extra.get(TEMPLATE_FIELD), dict):
        extra = {**extra, TEMPLATE_FIELD: sent[TEMPLATE_FIELD] | extra[TEMPLATE_FIELD]}
    return {name: value for name, value in {**sent, **extra}.items() if value is not None}


def refused_field(response: Response, sent: Set[str], refused: Set[str]) -> str | None:
    """The optional field that a refusal is about, if it is about one that can still give way."""
    # OpenAI answers 403 where a model gives no logprobs.
    if response.status not in (400, 403, 422):
        return None
    named = _OPTIONAL.findall(f"{response.error_message} {response.text}".lower())
    # Anthropic takes either of temperature and top_p, and a greedy call needs the first.
    for field in sorted(named, key=lambda name: name == "temperature" and "top_p" in named):
        if field == "top_logprobs" and field in refused:
            field = "logprobs"
        if field in sent and field not in refused:
            return str(field)
    return None


def _conversation(messages: Sequence[Message], thinking: bool | None) -> Body:
    turns = [_turn(message) for message in messages]
    body: Body = {TEMPLATE_FIELD: None if thinking is None else {"enable_thinking": thinking}}
    if prefill(messages):
        body |= {"continue_final_message": True, "add_generation_prompt": False}
    elif messages and messages[-1].role == "assistant":
        # An empty message has nothing to continue, and chat templates cannot find where it ends.
        turns.pop()
    return {"messages": turns, **body}


def _turn(message: Message) -> Body:
    turn: Body = {"role": message.role, "content": message.content}
    if not (call := message.tool_call):
        return turn
    if message.role == "tool":
        return turn | {"tool_call_id": call.id}
    function = {"name": call.name, "arguments": call.arguments}
    return turn | {"tool_calls": [{"id": call.id, "type": "function", "function": function}]}
