"""Drives one episode against the engine and the sandbox."""

import dataclasses
import random
from collections.abc import Callable, Sequence
from pathlib import Path

from marsql_core.answers import StopReason, Trajectory, Turn
from marsql_core.data import Notice, Tokens
from marsql_core.engines.port import Message, Sampling
from marsql_core.errors import ContextFull, LimitExceeded
from marsql_core.ports import AgentSetup, Rollout, Sandbox
from marsql_core.result_text import with_short_cells
from marsql_core.results import Result, SandboxQuery
from marsql_core.roles import Role
from marsql_generation.episode import Episode, Explore, Finish, Step
from marsql_generation.guide import guide

TEMPLATES = Path(__file__).parent / "templates"
PAPER_SAMPLING = Sampling(max_tokens=1024, temperature=0.8, top_p=0.7, top_k=50)
# A guided turn is one query and no reasoning; a small model that runs on is looping.
GUIDED_SAMPLING = dataclasses.replace(PAPER_SAMPLING, max_tokens=256)
PREVIEW_ROWS = 50
SOLUTION_ROWS = 10


class GenerationAgent:
    def __init__(self, role: Role, sandbox: Sandbox) -> None:
        self._role = role
        self._sandbox = sandbox

    async def setup(self) -> AgentSetup:
        return await self._role.setup("generation", TEMPLATES)

    async def ready(self) -> list[str]:
        await self._role.engine.ready()
        return await self._sandbox.ready()

    async def generate(self, rollout: Rollout, on_turn: Callable[[Turn], None]) -> Trajectory:
        prompts = await self._role.prompts("generation", TEMPLATES)
        episode = Episode(prompts, rollout.task, rollout.grounded_schema, rollout.max_turns)
        policy = Policy(self._role, episode, rollout)
        step, result, error, reported = None, None, None, 0
        while not isinstance(step, Finish):
            try:
                step = await policy.act()
            except ContextFull as full:
                step = Finish(StopReason.CONTEXT_FULL)
                error = Notice(code=full.code, message=str(full))
            if isinstance(step, Explore):
                episode.observe(await self._run(rollout, step.sql, solution=False))
            elif isinstance(step, Finish) and step.sql:
                result = with_short_cells(await self._run(rollout, step.sql, solution=True))
                episode.turns[-1] = episode.turns[-1].replace(status=result.status)
            for turn in episode.turns[reported:]:
                on_turn(turn)
            reported = len(episode.turns)
        return Trajectory(
            number=rollout.number,
            stop_reason=step.reason,
            sql=step.sql,
            result=result,
            turns=episode.turns,
            text=episode.text,
            error=error,
            usage=Tokens.total(policy.spent),
        )

    async def _run(self, rollout: Rollout, sql: str, solution: bool) -> Result:
        query = SandboxQuery(
            database=rollout.task.database,
            sql=sql,
            max_rows=SOLUTION_ROWS if solution else PREVIEW_ROWS,
            mode="whole" if solution else "preview",
        )
        try:
            return await self._sandbox.execute(query)
        except LimitExceeded as error:
            return Result(status="too_large", error=Notice(code=error.code, message=str(error)))


class Policy:
    """The model as one trajectory samples it. Every draw follows from the rollout's seed."""

    def __init__(self, role: Role, episode: Episode, rollout: Rollout) -> None:
        self.spent: list[Tokens] = []
        self._engine = role.engine
        self._episode = episode
        self._sampling = role.sampling(GUIDED_SAMPLING if episode.style.guided else PAPER_SAMPLING)
        self._affinity = rollout.task.affinity
        self._random = random.Random(rollout.seed)

    async def act(self) -> Step:
        episode = self._episode
        if episode.style.guided and (step := await guide(episode, self._choose)):
            return step
        sampling = dataclasses.replace(self._sampling, seed=self._random.getrandbits(31))
        completion = await self._engine.complete(
            episode.conversation(), sampling, episode.stops, self._affinity
        )
        self.spent.append(completion.usage)
        return episode.read(completion)

    async def _choose(self, messages: list[Message], words: Sequence[str]) -> str:
        """Draw one of two words as the engine would draw a token, with temperature and top-p."""
        reply = await self._engine.next_words(messages, words, self._affinity)
        self.spent.append(reply.usage)
        odds = reply.probabilities or {}
        likely, other = sorted(words, key=lambda word: -odds.get(word, 0))
        if not odds.get(other) or not self._sampling.temperature:
            return likely
        share = 1 / (1 + (odds[other] / odds[likely]) ** (1 / self._sampling.temperature))
        return likely if share >= self._sampling.top_p or self._random.random() < share else other
