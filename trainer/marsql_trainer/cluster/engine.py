"""OpenRLHF's vLLM engine as a `TokenModel`."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from vllm import SamplingParams

from marsql_core.contracts.errors import EngineUnavailable
from marsql_core.engines.port import Sampling
from marsql_trainer.recorder import Sample

LIKELIEST = 20
"""The most tokens whose probabilities vLLM gives."""


class RolloutActor(Protocol):
    async def generate(self, prompt_token_ids: list[int], sampling_params: Any) -> Any: ...


class VllmModel:
    def __init__(self, actor: RolloutActor, shared: SamplingParams) -> None:
        """`shared` is one object for all the rollouts of a problem, so it is only ever read."""
        self._actor = actor
        self._shared = shared

    async def sample(self, prompt: list[int], sampling: Sampling, stops: Sequence[str]) -> Sample:
        # No seed: each engine has its own already, and one for a request slows the sampler.
        output = await self._generate(
            prompt,
            temperature=sampling.temperature,
            top_p=self._shared.top_p,
            max_tokens=sampling.max_tokens,
            stop=list(stops),
            logprobs=self._shared.logprobs,
        )
        tokens = list(output.token_ids)
        if self._shared.logprobs is None:
            return Sample(tokens)
        steps = zip(tokens, output.logprobs, strict=True)
        return Sample(tokens, [offered[token].logprob for token, offered in steps])

    async def next_tokens(self, prompt: list[int]) -> Mapping[int, float]:
        output = await self._generate(prompt, temperature=0, max_tokens=1, logprobs=LIKELIEST)
        return {token: math.exp(entry.logprob) for token, entry in output.logprobs[0].items()}

    async def _generate(self, prompt: list[int], **options: Any) -> Any:
        [output] = (await self._actor.generate(prompt, SamplingParams(**options))).outputs
        # What an aborted request had written so far would be scored as the model's whole reply.
        if output.finish_reason not in ("stop", "length"):
            raise EngineUnavailable(f"vLLM ended a rollout with {output.finish_reason!r}.")
        return output
