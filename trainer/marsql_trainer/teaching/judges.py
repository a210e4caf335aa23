"""Exercises for the jobs that judge SQL: the generator's own queries, labelled by execution."""

import dataclasses
import random
from collections.abc import Awaitable, Callable
from functools import partial

from marsql_core.contracts.answers import Aspect, Critique, Trajectory
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.ports import CritiqueRequest, Draft, PickRequest, ScoreRequest
from marsql_core.contracts.schema import Schema
from marsql_core.engines.port import Engine
from marsql_core.prompting.prompts import escape
from marsql_core.selection.judge import used_schema
from marsql_core.selection.ranking import has_vote, rank
from marsql_core.selection.tournament import GROUP
from marsql_trainer.problems import Demonstration, TrainingProblem
from marsql_trainer.standins import Script
from marsql_trainer.teaching.exercises import Exercise, ExerciseContext, MarkedAttempt
from marsql_trainer.teaching.outline import gold_outline, outline
from marsql_validation.agent import ValidationAgent
from marsql_validation.critic import ASPECTS
from marsql_validation.selector import read_index

Mark = Callable[[str], Awaitable[bool]]


async def verifying(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    exercises = []
    for draft in filter(has_vote, await context.drafts(problem)):
        schema = await _schema_of(context, problem, [draft.sql])
        request = ScoreRequest(task=problem.rollout.task, trajectories=[draft], used_schema=schema)
        await _agent(context, script := Script()).score(request)
        right = problem.reached_by(draft)
        exercises.append(
            Exercise(Demonstration(script.asked[0], "Yes" if right else "No"), verdict=right)
        )
    return exercises


async def criticising(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    """A right query has no fault. A wrong one has one in each aspect that is not as in the gold."""
    rollout, schema = problem.rollout, await context.schema(problem)
    gold, exercises = gold_outline(problem.sql, schema), []
    for draft in filter(has_vote, await context.drafts(problem)):
        assert draft.sql is not None
        assert draft.result is not None
        written, right = outline(draft.sql, schema), problem.reached_by(draft)
        if written is None or (written == gold and not right):
            continue
        request = CritiqueRequest(
            task=rollout.task,
            grounded_schema=rollout.grounded_schema,
            values=rollout.values,
            sql=draft.sql,
            result=draft.result,
        )
        await _agent(context, script := Script()).critique(request)
        wanted = written if right else gold
        for aspect, messages in zip(ASPECTS, script.asked, strict=True):
            sound = written[aspect] == wanted[aspect]
            reply = escape(context.format.criticising(aspect, written, wanted))
            mark = partial(_helps, context, problem, draft, aspect, sound)
            exercises.append(_marked(context, Demonstration(messages, reply), mark, sound))
    return exercises


async def _helps(
    context: ExerciseContext,
    problem: TrainingProblem,
    criticised: Trajectory,
    aspect: Aspect,
    sound: bool,
    reply: str,
) -> bool:
    """MATS: a critique that finds fault is good when the fix that follows it is right."""
    verdict = context.format.read_verdict(reply)
    if verdict is not False or problem.reached_by(criticised):
        return verdict is sound
    assert criticised.sql is not None
    assert criticised.result is not None
    fault = Critique(aspect=aspect, text=reply, correct=False)
    draft = Draft(sql=criticised.sql, result=criticised.result, faults=[fault])
    fixing = problem.rollout.replace(job="fixer", draft=draft)
    return problem.reached_by(await context.generator.generate(fixing, lambda turn: None))


async def selecting(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    """The right result meets the wrong ones, in groups, and at a random place in each."""
    exercises = []
    candidates = [c for c in rank(await context.rollouts(problem), "vote") if c.votes]
    wrong = [c for c in candidates if c.result.fingerprint != problem.fingerprint]
    if not (right := next((c for c in candidates if c not in wrong), None)):
        return []
    chance = random.Random(problem.id)
    for start in range(0, len(wrong), GROUP - 1):
        rivals = wrong[start : start + GROUP - 1]
        rivals.insert(index := chance.randrange(len(rivals) + 1), right)
        schema = await _schema_of(context, problem, [rival.sql for rival in rivals])
        request = PickRequest(task=problem.rollout.task, rivals=rivals, used_schema=schema)
        await _agent(context, script := Script()).pick(request)
        demonstration = Demonstration(script.asked[0], context.format.picking(index + 1))
        exercises.append(_marked(context, demonstration, partial(_names, index, len(rivals))))
    return exercises


def _agent(context: ExerciseContext, script: Script) -> ValidationAgent:
    return ValidationAgent(context.environment.role(script))


async def _schema_of(
    context: ExerciseContext, problem: TrainingProblem, queries: list[str | None]
) -> Schema:
    grounded = problem.rollout.grounded_schema.column_names()
    return used_schema(queries, await context.schema(problem), grounded)


async def _names(index: int, rivals: int, reply: str) -> bool:
    return read_index(reply, rivals) == index


def _marked(
    context: ExerciseContext, demonstration: Demonstration, mark: Mark, verdict: bool | None = None
) -> Exercise:
    sampling = context.format.sampling[context.environment.plan.job]

    async def attempt(engine: Engine, seed: int) -> MarkedAttempt | None:
        drawn = dataclasses.replace(context.environment.role(engine).sampling(sampling), seed=seed)
        try:
            reply = await engine.complete(demonstration.messages, drawn)
        except ContextFull:
            return None
        return MarkedAttempt(
            Demonstration(demonstration.messages, reply.text), await mark(reply.text)
        )

    return Exercise(demonstration, attempt, verdict)
