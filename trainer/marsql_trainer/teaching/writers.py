"""Exercises for the jobs that write SQL.

A script of replies is played through the agent, against the sandbox. What the agent asks on the
way is the prompts, and a script that does not end in the gold result is not taught.
"""

from marsql_core.contracts.answers import Critique, Trajectory
from marsql_core.contracts.ports import Draft
from marsql_core.engines.port import Engine, Message
from marsql_trainer.data.drops import Unusable
from marsql_trainer.problems import Demonstration, TrainingProblem, covers
from marsql_trainer.standins import Script
from marsql_trainer.teaching.exercises import Exercise, ExerciseContext, MarkedAttempt
from marsql_trainer.teaching.outline import critique, gold_outline, outline

MOST_DRAFTS = 2


async def writing(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    environment = context.environment
    if environment.plan.source == "rollouts":
        exercises = await _from_a_rollout(context, problem)
    else:
        exercises = await _replay(context, problem, await _from_gold(context, problem))
    for order, word in context.format.orders_to_decline(problem):
        await environment.write(order, environment.role(script := Script()))
        exercises.append(Exercise(Demonstration(script.asked[0], word, ends=False)))
    return exercises


async def fixing(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    """Each of a few wrong queries is rewritten as the gold one."""
    replies, schema = await _from_gold(context, problem), await context.schema(problem)
    gold = gold_outline(problem.sql, schema)
    wrong = [draft for draft in await context.drafts(problem) if not problem.reached_by(draft)]
    exercises = []
    for trajectory in wrong[:MOST_DRAFTS]:
        assert trajectory.sql is not None
        assert trajectory.result is not None
        written = outline(trajectory.sql, schema) if trajectory.runs else None
        faults = [
            Critique(aspect=aspect, text=critique(aspect, written, gold), correct=False)
            for aspect in gold
            if written and written[aspect] != gold[aspect]
        ]
        draft = Draft(sql=trajectory.sql, result=trajectory.result, faults=faults)
        exercises += await _replay(context, problem, replies, draft)
    return exercises


async def _from_gold(context: ExerciseContext, problem: TrainingProblem) -> list[str]:
    if not covers(problem.rollout.grounded_schema, problem.columns):
        raise Unusable("not_grounded", "Its gold SQL names a column that the model is not shown.")
    return context.format.writing(problem.sql, await context.schema(problem))


async def _from_a_rollout(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    """The shortest of the right ones."""
    solved = filter(problem.solved_by, await context.rollouts(problem))
    if not (right := list(filter(context.format.in_good_form, solved))):
        raise Unusable("no_example", "None of its rollouts was right and in good form.")
    best = min(right, key=lambda t: len(t.text))
    problem = problem.replace(rollout=problem.rollout.replace(number=best.number))
    begun = _begun(await context.environment.opening(problem))
    replies = context.format.repeating(best, await context.schema(problem), begun)
    return await _replay(context, problem, replies)


async def _replay(
    context: ExerciseContext,
    problem: TrainingProblem,
    replies: list[str],
    draft: Draft | None = None,
) -> list[Exercise]:
    environment, script = context.environment, Script(replies)
    played = await environment.write(problem, environment.role(script), draft=draft)
    if not problem.solved_by(played):
        raise Unusable("gold_unread", "Its query does not survive being written in this style.")
    if environment.plan.job == "generation":
        return [Exercise(demonstration) for demonstration in script.demonstrations]

    messages = script.asked[0]

    def demonstration(trajectory: Trajectory) -> Demonstration:
        return Demonstration(messages, trajectory.text.removeprefix(_begun(messages)))

    async def attempt(engine: Engine, seed: int) -> MarkedAttempt:
        tried = await environment.write(problem, environment.role(engine), seed, draft)
        return MarkedAttempt(demonstration(tried), problem.solved_by(tried))

    return [Exercise(demonstration(played), attempt)]


def _begun(messages: list[Message]) -> str:
    return messages[-1].content if messages[-1].role == "assistant" else ""
