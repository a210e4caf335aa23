"""Fanning out the trajectories, at once or in waves. One that is lost costs only itself."""

import asyncio
import math
import random
from dataclasses import dataclass, field

from marsql_core.contracts.answers import Progress, StopReason, Trajectory, Turn
from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import MarsqlError
from marsql_core.contracts.ports import Rollout
from marsql_core.methods.recipe import RECIPES
from marsql_core.selection.early_stop import next_wave
from marsql_orchestrator import metrics
from marsql_orchestrator.context import QuestionContext, explain
from marsql_orchestrator.pacing import SHEDDING, Pace
from marsql_orchestrator.stages.grounding import add_own_examples


@dataclass
class _Running:
    rollout: Rollout
    turns: list[Turn] = field(default_factory=list)
    timeout: asyncio.Timeout | None = None
    """Ends it early. None unless it is under way."""
    finished: bool = False


async def generate(context: QuestionContext, count: int | None = None, greedy: int = 0) -> None:
    context.begin("generation")
    await add_own_examples(context)
    choices, done = context.choices, context.trajectories
    first, planned = len(done), choices.trajectories
    planned = planned if count is None else min(planned, first + max(count, 0))
    seeds, job = random.Random(choices.seed), RECIPES[choices.recipe].writer
    rollouts = [
        context.rollout(number, seeds.getrandbits(31)).replace(job=job, greedy=number < greedy)
        for number in range(planned)
    ]

    def wanted() -> int:
        if choices.early_stop:
            return next_wave(done, planned, choices.selector)
        return planned - len(done)

    deadline, pace = context.deadline, Pace(context.writer)
    failures: list[MarsqlError] = []
    while size := pace.wave(wanted(), deadline.left(context.until("generation"))):
        began = deadline.elapsed
        done += (wave := await _run_wave(context, rollouts[len(done) :][:size], failures))
        pace.record(size - _late(wave), deadline.elapsed - began)
    for spare in rollouts[len(done) :]:
        _report_end(context, spare.number, StopReason.CANCELLED)
    _report_losses(context, failures, unfinished=wanted() > 0)


def _late(trajectories: list[Trajectory]) -> int:
    return sum(trajectory.stop_reason == StopReason.DEADLINE for trajectory in trajectories)


async def _run_wave(
    context: QuestionContext, rollouts: list[Rollout], failures: list[MarsqlError]
) -> list[Trajectory]:
    wave = [_Running(rollout) for rollout in rollouts]
    loop, seconds = asyncio.get_running_loop(), context.deadline.left(context.until("generation"))

    def shed(share: float) -> None:
        """Give an engine that is finishing nothing only those that have got the furthest."""
        if not any(each.finished for each in wave):
            running = sorted((each for each in wave if each.timeout), key=lambda r: -len(r.turns))
            for each in running[max(1, int(share * len(wave))) :]:
                if each.timeout and not each.timeout.expired():
                    each.timeout.reschedule(0)

    timers = [loop.call_later(seconds * at, shed, n) for at, n in SHEDDING if seconds < math.inf]
    try:
        return await asyncio.gather(*(_run_one(context, each, failures) for each in wave))
    finally:
        for timer in timers:
            timer.cancel()


async def _run_one(
    context: QuestionContext, running: _Running, failures: list[MarsqlError]
) -> Trajectory:
    number, turns = running.rollout.number, running.turns

    def on_turn(turn: Turn) -> None:
        turns.append(turn)
        context.listener(Progress(stage="generation", trajectory=number, turn=turn))

    try:
        async with context.calling("generation"), asyncio.timeout(None) as running.timeout:
            await context.agents.pace()
            trajectory = await context.agents.generator.generate(running.rollout, on_turn)
        running.finished = True
    except TimeoutError:
        trajectory = Trajectory(number=number, stop_reason=StopReason.DEADLINE, turns=turns)
    except Exception as error:
        failures.append(failure := explain(error))
        notice = Notice(code=failure.code, message=str(failure))
        trajectory = Trajectory(
            number=number, stop_reason=StopReason.FAILED, turns=turns, error=notice
        )
    running.timeout = None
    context.spend("generation", trajectory.usage)
    metrics.count_trajectory(trajectory)
    _report_end(context, number, trajectory.stop_reason)
    return trajectory


def _report_end(context: QuestionContext, number: int, reason: StopReason) -> None:
    context.listener(Progress(stage="generation", trajectory=number, stop_reason=reason))


def _report_losses(context: QuestionContext, failures: list[MarsqlError], unfinished: bool) -> None:
    done = context.trajectories
    for trajectory in done:
        if trajectory.stop_reason == StopReason.CONTEXT_FULL:
            context.outage = context.lost_grounding
        if trajectory.stop_reason == StopReason.TOKEN_LIMIT and trajectory.error:
            context.pass_on([trajectory.error])
    if (late := _late(done)) or unfinished:
        ran = f"{len(done) - late} of {context.choices.trajectories} trajectories"
        context.warn("deadline", f"There was time for {ran}. Raise timeout_s to run them all.")
        # Where most did end, and none in a query, more time is not what the user needs.
        if 2 * late >= len(done):
            context.outage = context.deadline.exceeded(_delay(done))
    if failures:
        context.outage = failures[0]
        message = f"{len(failures)} of {len(done)} trajectories failed. {failures[0]}"
        context.warn("trajectories_failed", message)


def _delay(trajectories: list[Trajectory]) -> str:
    turns = [turn for trajectory in trajectories for turn in trajectory.turns]
    if slow := sum(turn.status == "timeout" for turn in turns):
        return f"the database ran out of time on {slow} of the model's queries"
    if not turns:
        return "no turn was finished, by the model's engine and then the database"
    return f"the model had time for {len(turns)} turns in all, and none gave a query that runs"
