"""Exercises for the jobs that write SQL.

A script of replies is played through the agent, against the sandbox. What the agent asks on the
way is the prompts, and a script that does not end in the gold result is not taught.
"""

from collections.abc import Sequence

from marsql_core.contracts.answers import Critique, Trajectory, Turn
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.ports import Draft
from marsql_core.engines.port import Engine, Message
from marsql_core.prompting.prompts import escape
from marsql_generation.single_turn import FORMATS
from marsql_generation.views import guided_view
from marsql_trainer.data.drops import Unusable
from marsql_trainer.problems import Demonstration, TrainingProblem, covers
from marsql_trainer.standins import Script
from marsql_trainer.teaching.exercises import Exercise, ExerciseContext, MarkedAttempt
from marsql_trainer.teaching.orders import declining
from marsql_trainer.teaching.outline import Outline, critique, gold_outline, outline, reasoning

CONFIRMATION = "That is what was asked for."
MOST_DRAFTS = 2


async def writing(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    plan = context.environment.plan
    if plan.source == "rollouts":
        exercises = await _from_a_rollout(context, problem)
    else:
        exercises = await _replay(context, problem, await _from_gold(context, problem))
    if context.guided and plan.job == "generation":
        exercises += await declining(context, problem)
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
    rollout, job = problem.rollout, context.environment.plan.job
    if not covers(
        guided_view(rollout) if context.guided else rollout.grounded_schema, problem.columns
    ):
        raise Unusable("not_grounded", "Its gold SQL names a column that the model is not shown.")
    if context.guided and job == "generation":
        return _episode([Turn(action="solution", sql=problem.sql)], context)
    aspects = gold_outline(problem.sql, await context.schema(problem))
    if job == "generation":
        turns = [
            Turn(thought=escape(reasoning(aspects)), action="sql", sql=problem.sql),
            Turn(thought=CONFIRMATION, action="solution", sql=problem.sql),
        ]
        return _episode(turns, context)
    return _one_turn(job, problem.sql, aspects, context)


async def _from_a_rollout(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    """The shortest of the right ones."""
    right = [
        t for t in await context.rollouts(problem) if problem.solved_by(t) and _orderly(t, context)
    ]
    if not right:
        raise Unusable("no_example", "None of its rollouts was right and in good form.")
    best, job = min(right, key=lambda t: len(t.text)), context.environment.plan.job
    problem = problem.replace(rollout=problem.rollout.replace(number=best.number))
    if job == "generation":
        return await _replay(context, problem, _episode(best.turns, context))
    if context.guided:
        aspects = gold_outline(best.sql or "", await context.schema(problem))
        return await _replay(context, problem, _one_turn(job, best.sql or "", aspects, context))
    begun = _begun(await context.environment.opening(problem))
    return await _replay(context, problem, [best.text.removeprefix(begun)])


def _orderly(trajectory: Trajectory, context: ExerciseContext) -> bool:
    may_not_think = context.environment.plan.style.conversational
    return context.guided or all(
        t.action and (t.thought or may_not_think) for t in trajectory.turns
    )


def _episode(turns: Sequence[Turn], context: ExerciseContext) -> list[str]:
    if context.guided:  # it has no thoughts, so a failed query would teach only the failure
        return [f"{escape(turns[-1].sql)}\n</sql>"]
    # A thinking model's template owns these tags, so the style for such models does without.
    thought = "{}" if context.environment.plan.style.conversational else "<think>{}</think>"
    return [
        f"{thought.format(turn.thought)}\n<{turn.action}>{escape(turn.sql)}</{turn.action}>".lstrip()
        for turn in turns
    ]


def _one_turn(job: Job, sql: str, aspects: Outline, context: ExerciseContext) -> list[str]:
    form, sql = FORMATS[job], escape(sql)
    parts = {aspect: escape(part) for aspect, part in aspects.items()}
    lines = {
        "planner": [parts["selection"], parts["conditions"], parts["joins"]],
        "sql-r1": [f"{parts['selection']} from {parts['joins']}."],
    }.get(job, [])
    if context.guided:
        return [*(f" {line}" for line in lines), sql]
    plan = "".join(f"{blank} {line}\n" for blank, line in zip(form.blanks, lines, strict=True))
    if job == "sql-r1":
        opening = "" if context.environment.plan.style.inline else form.opening
        plan = f"{opening}{escape(reasoning(aspects))}\n"
    return [plan + sql.join(form.around_query)]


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
