"""The adapter itself: which model is served, and one call from its body to its reply."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import Any
from weakref import WeakValueDictionary

from marsql_core.contracts.data import Data, Tokens
from marsql_core.contracts.errors import EngineUnavailable, MarsqlError, ModelUnavailable
from marsql_core.contracts.models import ModelInfo
from marsql_core.engines.http import context, requests
from marsql_core.engines.http.replies import ChatCompletion
from marsql_core.engines.http.responses import Response
from marsql_core.engines.http.sharing import SharedRequests
from marsql_core.engines.http.transport import RetryPolicy, Transport
from marsql_core.engines.port import Completion, Message, NextWords, Sampling, prefill
from marsql_core.settings.sections import EngineSettings

logger = logging.getLogger(__name__)

_GREETING = [Message("user", "Hi")]
_NOTHING_WRITTEN = ChatCompletion.model_validate(
    {"choices": [{"message": {}, "finish_reason": "length"}]}
)


class _ListedModel(Data):
    id: str
    owned_by: Any = None


class _ModelList(Data):
    data: list[_ListedModel]


class _LlamaProperties(Data):
    total_slots: int


class HttpEngine:
    """An `Engine` on one or more OpenAI-compatible servers of the same model."""

    def __init__(self, settings: EngineSettings, retries: RetryPolicy | None = None) -> None:
        self._settings = settings
        self._transport = Transport(settings, retries or RetryPolicy())
        self._slots = asyncio.Semaphore(settings.max_concurrency)
        self._model: str | None = None
        self._shared = SharedRequests(self._reply_to)
        self._llama_slots = 1
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._refused: frozenset[str] = frozenset()
        self._failing = False
        """The last call failed, which a server's list of models would not show."""

    async def info(self) -> ModelInfo:
        self._transport.available_replicas()  # raises, so no question queues for a dead engine
        if self._model is None:
            self._model = await self._choose_model(await self._served())
        return ModelInfo(name=self._model, samples_together=self._llama_slots)

    async def ready(self) -> None:
        served = await self._served(retry=False)
        if self._model not in served:
            self._model = await self._choose_model(served)
        if self._failing:
            await self.complete(_GREETING, Sampling(max_tokens=1))

    async def complete(
        self,
        messages: Sequence[Message],
        sampling: Sampling,
        stop: Sequence[str] = (),
        affinity: str = "",
    ) -> Completion:
        body = requests.completion_body(messages, sampling, stop)
        reply = await self._generate(messages, body, affinity)
        return reply.completion(prefill(messages), stop)

    async def next_words(
        self,
        messages: Sequence[Message],
        words: Sequence[str],
        affinity: str = "",
        thinking: bool | None = None,
    ) -> NextWords:
        if "logprobs" in self._refused:
            return NextWords(None, Tokens())
        body = requests.next_token_body(messages, thinking)
        return (await self._generate(messages, body, affinity)).next_words(words)

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _generate(
        self, messages: Sequence[Message], body: requests.Body, affinity: str
    ) -> ChatCompletion:
        context.check_prompt(messages, self._settings.context_tokens)
        try:
            most_samples = min(self._llama_slots, self._settings.max_concurrency)
            reply = await self._shared.call(body, affinity, most_samples)
        except EngineUnavailable:
            self._failing = True
            raise
        self._failing = False
        context.check_reply(messages, self._settings.context_tokens, reply)
        return reply

    async def _reply_to(self, body: requests.Body, affinity: str) -> ChatCompletion:
        model = (await self.info()).name
        # One after another, a question's verdicts land in the slot that holds their beginning.
        in_order = self._llama_slots > 1 and affinity and "logprobs" in body
        turn = self._turns.setdefault(affinity, asyncio.Lock()) if in_order else nullcontext()
        async with turn, self._slots:
            response = await self._negotiate({"model": model, **body}, affinity)
        if body.get("n") and response.status == 400 and not response.overflowed:
            alone = await self._reply_to(body | {"n": None}, affinity)
            self._llama_slots = 1  # it was `n` that was refused: a replica has fewer slots
            return alone
        if response.lacks_model:
            # The server was restarted with another model; the next call looks it up again.
            self._model = None
            raise _not_served(model, await self._served())
        return _NOTHING_WRITTEN if response.out_of_tokens else response.read(ChatCompletion)

    async def _negotiate(self, body: requests.Body, affinity: str) -> Response:
        """Send a body, giving up one optional field at a time until the server takes it."""
        extra, refused = self._settings.extra_body, self._refused
        while True:
            sent = requests.as_sent(body, refused, extra)
            response = await self._transport.send("chat/completions", sent, affinity)
            if response.ok or response.out_of_tokens:
                # Only success shows that these fields were what the server minded.
                for name in refused - self._refused:
                    logger.info("%s refuses the field %s.", response.server, name)
                self._refused |= refused
                return response
            if response.overflowed:
                if sent.keys().isdisjoint(requests.LENGTH_FIELDS):
                    return response
                # The prompt alone may fit. With no limit, a server generates until it is full.
                extra = extra | dict.fromkeys(requests.LENGTH_FIELDS)
            elif field := requests.refused_field(response, sent.keys() - extra.keys(), refused):
                refused |= {field}
            else:
                return response

    async def _served(self, *, retry: bool = True) -> list[str]:
        """The names of the server's models; none if it keeps no list."""
        response = await self._transport.send("models", retry=retry)
        try:
            models = response.read(_ModelList).data
        except EngineUnavailable:
            name = self._settings.model
            if response.status in (401, 403):
                # Anthropic refuses here a key that it takes for chat.
                if name is None or not (name == self._model or await self._answers_to(name)):
                    raise
            elif name is None:
                raise EngineUnavailable(
                    f"{response.server} gives no list of models (HTTP {response.status}). "
                    "Check the engine's `urls`, or name its `model`."
                ) from None
            return []
        is_llama = any(model.owned_by == "llamacpp" for model in models)
        if self._model is None and is_llama and "n" not in self._settings.extra_body:
            with suppress(MarsqlError):  # as behind a proxy that passes on only /v1
                properties = await self._transport.send("../props", retry=False)
                self._llama_slots = max(properties.read(_LlamaProperties).total_slots, 1)
        return [model.id for model in models]

    async def _choose_model(self, served: list[str]) -> str:
        name = self._settings.model
        if name is None:
            if len(served) == 1:
                return served[0]
            raise ModelUnavailable(
                f"The server has {_listing(served)}. Name one with --model or the engine's `model`."
            )
        if not served or name in served or f"{name}:latest" in served:
            return name
        # A hosted API takes aliases that it does not list, so ask it. A server of one model is
        # not asked, since llama.cpp answers to any name.
        if len(served) > 1 and (name == self._model or await self._answers_to(name)):
            return name
        raise _not_served(name, served)

    async def _answers_to(self, name: str) -> bool:
        body = requests.completion_body(_GREETING, Sampling(max_tokens=1), ())
        response = await self._negotiate({"model": name, **body}, affinity="")
        return response.ok or response.out_of_tokens


def _not_served(name: str, served: list[str]) -> ModelUnavailable:
    if name in served:
        return ModelUnavailable(f"The server lists {name}, but refuses it. See the server's log.")
    others = f" It has {_listing(served)}." if served else ""
    return ModelUnavailable(
        f"The server does not serve {name}.{others} Change --model or the engine's `model`."
    )


def _listing(names: list[str], most: int = 20) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(sorted(names)[:most]) + rest if names else "no models"
