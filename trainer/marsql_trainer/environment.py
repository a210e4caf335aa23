"""The agent that serves, run on a problem with whatever engine training gives it."""

from marsql_core.contracts.answers import Trajectory
from marsql_core.contracts.errors import ContextFull, InputError
from marsql_core.contracts.jobs import AGENTS
from marsql_core.contracts.ports import Draft, Sandbox
from marsql_core.engines.port import Engine, Message, Sampling, spells
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.roles import Role
from marsql_core.settings.sections import AgentSettings
from marsql_generation import agent as generation
from marsql_grounding import agent as grounding
from marsql_grounding.asking import SAMPLING, table_prompt
from marsql_grounding.replies import read_columns
from marsql_trainer import rewards
from marsql_trainer.plan import Plan
from marsql_trainer.problems import TrainingProblem
from marsql_trainer.recorder import TokenRecorder
from marsql_trainer.rewards import EpisodeScore
from marsql_trainer.standins import Script
from marsql_validation import agent as validation

TEMPLATES = {
    "grounding": grounding.TEMPLATES,
    "generation": generation.TEMPLATES,
    "validation": validation.TEMPLATES,
}


def prompts_for(plan: Plan) -> Prompts:
    return Prompts(plan.job, TEMPLATES[AGENTS[plan.job]], plan.style)


class Environment:
    """Both backends play their rollouts here. An outage of the sandbox is raised."""

    def __init__(self, plan: Plan, sandbox: Sandbox) -> None:
        self.plan = plan
        self.prompts = prompts_for(plan)
        self.sandbox = sandbox

    async def play(
        self,
        problem: TrainingProblem,
        recorder: TokenRecorder,
        seed: int = 0,
        temperature: float | None = None,
    ) -> EpisodeScore:
        """Afterwards the recorder holds the episode. `temperature` stands for the plan's."""
        if self.plan.job == "grounding":
            score = await self._ground(problem, self.role(recorder, temperature))
        else:
            trajectory = await self.write(problem, self.role(recorder, temperature), seed)
            last = "".join(reply.text + (reply.stop or "") for reply in recorder.completions[-1:])
            episode = rewards.FinishedEpisode(
                task=problem.rollout.task,
                gold_sql=problem.sql,
                trajectory=trajectory,
                right=problem.solved_by(trajectory),
                last_words=None if self.plan.style.guided else last,
                must_think=not self.plan.style.conversational,
            )
            score = rewards.pay(self.plan.reward, episode)
        if not recorder.sequence.tokens:
            raise InputError(f"The prompt of {problem.id} is too long, and a prompt is never cut.")
        return score

    def role(self, engine: Engine, temperature: float | None = None) -> Role:
        tuning = self.plan.tuning
        temperature = tuning.temperature if temperature is None else temperature
        sampling = AgentSettings(temperature=temperature, top_p=tuning.top_p, top_k=0)
        return Role(engine, self.plan.style, sampling, known_prompts={self.plan.job: self.prompts})

    async def write(
        self, problem: TrainingProblem, role: Role, seed: int = 0, draft: Draft | None = None
    ) -> Trajectory:
        rollout = problem.rollout.replace(job=self.plan.job, seed=seed, draft=draft)
        agent = generation.GenerationAgent(role, self.sandbox)
        return await agent.generate(rollout, lambda turn: None)

    async def opening(self, problem: TrainingProblem) -> list[Message]:
        """The first conversation that the model is given."""
        if self.plan.job == "grounding":
            task, schema = problem.rollout.task, problem.rollout.grounded_schema
            return table_prompt(self.prompts, task, schema, schema.tables[0])
        await self.write(problem, self.role(script := Script()))
        return script.asked[-1]

    async def _ground(self, problem: TrainingProblem, role: Role) -> EpisodeScore:
        [table] = problem.rollout.grounded_schema.tables
        needed, guided = problem.columns.get(table.name, []), self.plan.style.guided
        sampling = role.sampling(Sampling(max_tokens=1) if guided else SAMPLING)
        try:
            reply = await role.engine.complete(await self.opening(problem), sampling)
        except ContextFull:
            return EpisodeScore(-1, "unfinished", right=False)
        if not guided:
            return rewards.grounding(read_columns(reply.text, table), needed, len(table.columns))
        # A guided model keeps or drops a table whole, as if it were one column.
        named = {"Yes": [table.name], "No": [], None: None}[spells(reply.text, ("Yes", "No"))]
        return rewards.grounding(named, [table.name] if needed else [], width=1)
