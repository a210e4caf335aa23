"""As much of vLLM as OpenRLHF's rollout actor uses, around a model that follows a script.

`script.json`, in the model's folder, gives each question's replies, one for each turn.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from transformers import AutoTokenizer

__version__ = "0.29.0"

LOGPROB = -0.25
AsyncEngineArgs = SimpleNamespace


@dataclass
class SamplingParams:
    temperature: float = 1.0
    top_p: float = 1.0
    top_k: int = 0
    max_tokens: int | None = 16
    min_tokens: int = 0
    skip_special_tokens: bool = True
    logprobs: int | None = None
    stop: list[str] | None = None
    seed: int | None = None


class AsyncLLMEngine:
    def __init__(self, arguments):
        self.calls = []
        self.output_processor = SimpleNamespace(get_num_unfinished_requests=lambda: 0)
        self._context = arguments.max_model_len
        self._tokenizer = AutoTokenizer.from_pretrained(arguments.model)
        self._script = json.loads(Path(arguments.model, "script.json").read_text())

    @classmethod
    def from_engine_args(cls, arguments):
        return cls(arguments)

    async def is_sleeping(self):
        return False

    async def generate(self, prompt, params, request_id):
        prompt = prompt["prompt_token_ids"]
        assert params.max_tokens > 0
        assert len(prompt) + params.max_tokens <= self._context
        text = self._tokenizer.decode(prompt)
        self.calls.append((text, params))
        question = next(question for question in self._script if question in text)
        replies = self._script[question]
        turn = text.partition(question)[2].count("</observation>")
        reply = replies[min(turn, len(replies) - 1)]
        yield SimpleNamespace(outputs=[self._say(reply, params)])

    def _say(self, reply, params):
        if reply is None:
            return SimpleNamespace(token_ids=[], logprobs=[], finish_reason="abort")
        ends = [reply.index(stop) + len(stop) for stop in params.stop or () if stop in reply]
        # A token for each character, which is not how the tokenizer would cut the same text.
        pieces = [*reply[: min(ends)]] if ends else [*reply, self._tokenizer.eos_token]
        whole = [self._tokenizer.encode(piece, add_special_tokens=False)[0] for piece in pieces]
        tokens = whole[: params.max_tokens]
        logprobs = [{token: SimpleNamespace(logprob=LOGPROB)} for token in tokens]
        return SimpleNamespace(
            token_ids=tokens,
            logprobs=None if params.logprobs is None else logprobs,
            finish_reason="stop" if tokens == whole else "length",
        )
