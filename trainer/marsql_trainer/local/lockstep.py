"""The network in training as a `TokenModel`, for many episodes at once."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.engines.port import Sampling, first_stop
from marsql_trainer.recorder import Sample

LIKELIEST = 20
MOST_TOGETHER = 64
TAIL = 16
"""A stop string spans no more tokens than this."""


@dataclass(frozen=True)
class _PendingCall:
    prompt: list[int]
    sampling: Sampling | None
    """None asks for probabilities."""
    stops: Sequence[str]
    reply: asyncio.Future[Any]


class Lockstep:
    """Calls wait until every episode has made one or ended, and then go through together.

    So a batch does not depend on timing, and no query is in flight while the loop is held.
    """

    def __init__(self, network: Any, tokenizer: Tokenizer, episodes: int) -> None:
        self._network = network
        self._tokenizer = tokenizer
        self._playing = episodes
        self._waiting: list[_PendingCall] = []

    async def sample(self, prompt: list[int], sampling: Sampling, stops: Sequence[str]) -> Sample:
        return Sample(await self._call(prompt, sampling, stops))

    async def next_tokens(self, prompt: list[int]) -> Mapping[int, float]:
        return dict(await self._call(prompt, None, ()))

    def leave(self) -> None:
        self._playing -= 1
        self._advance()

    def _call(
        self, prompt: list[int], sampling: Sampling | None, stops: Sequence[str]
    ) -> asyncio.Future[Any]:
        call = _PendingCall(prompt, sampling, stops, asyncio.get_running_loop().create_future())
        self._waiting.append(call)
        self._advance()
        return call.reply

    @torch.no_grad()
    def _advance(self) -> None:
        if not self._waiting or len(self._waiting) < self._playing:
            return
        # Those who ask for probabilities are about to sample, and will join the others.
        asking = [call for call in self._waiting if call.sampling is None]
        calls = sorted(asking or self._waiting, key=lambda call: call.prompt)[:MOST_TOGETHER]
        self._waiting = [call for call in self._waiting if call not in calls]
        replies = self._likeliest(calls) if asking else self._generate(calls)
        for call, reply in zip(calls, replies, strict=True):
            if not call.reply.cancelled():  # by Ctrl-C, while the network ran
                call.reply.set_result(reply)

    def _likeliest(self, calls: list[_PendingCall]) -> list[Any]:
        tokens, mask, rows = self._distinct(calls)
        top = self._forward(tokens, mask).logits[:, -1].float().softmax(-1).topk(LIKELIEST)
        return [zip(top.indices[r].tolist(), top.values[r].tolist(), strict=True) for r in rows]

    def _generate(self, calls: list[_PendingCall]) -> list[Any]:
        """A group's rollouts share a prompt, which is read once."""
        tokens, mask, rows = self._distinct(calls)
        cache = self._forward(tokens[:, :-1], mask[:, :-1]).past_key_values
        cache.batch_select_indices(torch.tensor(rows, device=tokens.device))
        replies: list[list[int] | None] = [None] * len(calls)

        def ended(sequences: Tensor, *_: object, **__: object) -> Tensor:
            for row, new in enumerate(sequences[:, tokens.shape[1] :].tolist()):
                if replies[row] is None and self._ends(calls[row], new):
                    replies[row] = new
            return torch.tensor([reply is not None for reply in replies], device=tokens.device)

        sampling = calls[0].sampling
        assert sampling is not None
        self._network.generate(
            tokens[rows],
            attention_mask=mask[rows],
            past_key_values=cache,
            use_cache=True,
            stopping_criteria=[ended],
            max_new_tokens=max(call.sampling.max_tokens for call in calls if call.sampling),
            do_sample=True,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            top_k=sampling.top_k,
            repetition_penalty=1.0,
            eos_token_id=sorted(self._tokenizer.end_tokens),
        )
        return replies

    def _ends(self, call: _PendingCall, new: list[int]) -> bool:
        assert call.sampling is not None
        if new[-1] in self._tokenizer.end_tokens or len(new) == call.sampling.max_tokens:
            return True
        return bool(first_stop(self._tokenizer.text(new[-TAIL:]), call.stops))

    def _distinct(self, calls: list[_PendingCall]) -> tuple[Tensor, Tensor, list[int]]:
        """The different prompts, padded on the left, and the row of each call."""
        prompts = list(dict.fromkeys(tuple(call.prompt) for call in calls))
        width, device = max(map(len, prompts)), self._network.device
        padded = torch.tensor([(-1,) * (width - len(p)) + p for p in prompts], device=device)
        rows = [prompts.index(tuple(call.prompt)) for call in calls]
        return padded.clamp(min=0), (padded >= 0).long(), rows

    def _forward(self, tokens: Tensor, mask: Tensor) -> Any:
        positions = (mask.cumsum(-1) - 1).clamp(min=0)
        return self._network(
            input_ids=tokens,
            attention_mask=mask,
            position_ids=positions,
            use_cache=True,
            logits_to_keep=1,
        )
