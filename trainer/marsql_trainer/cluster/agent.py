"""The executor that OpenRLHF loads beside each vLLM engine, and calls once for each rollout."""

import os
import random
import time
from typing import Any, cast

from openrlhf.utils.agent import AgentExecutorBase
from vllm import SamplingParams

from marsql_core.contracts.ports import Sandbox
from marsql_core.contracts.results import Query, Result
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.http.clients import SandboxClient
from marsql_trainer.cluster.engine import RolloutActor, VllmModel
from marsql_trainer.cluster.manifest import SANDBOX_TOKEN, SANDBOX_URL, Manifest, runs_sql
from marsql_trainer.cluster.metrics import Metrics
from marsql_trainer.environment import Environment
from marsql_trainer.problems import TrainingProblem
from marsql_trainer.recorder import TokenRecorder
from marsql_trainer.retrying import PAUSES_S, RetryingSandbox


class AgentExecutor(AgentExecutorBase):  # type: ignore[misc]
    """Plays the agent that serves, in place of OpenRLHF's own multi-turn loop.

    That loop cuts a long prompt, knows no stop strings and no limit on a turn or on turns, and
    leaves an episode that runs out of context unscored.
    """

    def __init__(self) -> None:
        manifest = Manifest.read()
        self._metrics = Metrics(manifest.name)
        sandbox = cast(Sandbox, None)  # Grounding is scored against columns, and never calls it.
        if runs_sql(manifest.plan):
            sandbox = RetryingSandbox(_TimedSandbox(self._metrics), PAUSES_S, self._metrics.retry)
        self._environment = Environment(manifest.plan, sandbox)
        self._tokenizer: Tokenizer | None = None

    async def execute(
        self,
        prompt: str,
        label: str,
        sampling_params: SamplingParams,
        max_length: int,
        hf_tokenizer: Any,
        llm_engine: RolloutActor,
        images: None = None,
    ) -> dict[str, Any]:
        """`prompt` is only the problem's id, and `label` the problem. An error ends the job."""
        # Each call brings a new copy of the same tokenizer; ours keeps an index of its vocabulary.
        self._tokenizer = self._tokenizer or Tokenizer(hf_tokenizer)
        recorder = TokenRecorder(
            VllmModel(llm_engine, sampling_params), self._tokenizer, max_length
        )
        score = await self._environment.play(
            TrainingProblem.model_validate_json(label),
            recorder,
            seed=random.getrandbits(31),
            temperature=sampling_params.temperature,
        )
        self._metrics.episode(score)
        sequence = recorder.sequence
        return {
            "prompt": prompt,
            "label": label,
            "observation_tokens": sequence.tokens,
            "action_ranges": sequence.action_ranges,
            "rollout_log_probs": None if sampling_params.logprobs is None else sequence.logprobs,
            "reward": float(score.reward),
            # Dynamic filtering keeps a group whose mean score is strictly between 0 and 1.
            "scores": float(score.outcome == "right"),
            "truncated": score.outcome == "unfinished",
            "extra_logs": score.figures,
        }


class _TimedSandbox(SandboxClient):
    def __init__(self, metrics: Metrics) -> None:
        super().__init__(os.environ[SANDBOX_URL], os.environ.get(SANDBOX_TOKEN))
        self._metrics = metrics

    async def execute(self, query: Query) -> Result:
        started = time.perf_counter()
        result = await super().execute(query)
        self._metrics.query(time.perf_counter() - started)
        return result
