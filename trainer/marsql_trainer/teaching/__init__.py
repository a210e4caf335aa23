"""What each agent is taught. Every job has a function from a problem to its exercises."""

from collections.abc import Awaitable, Callable

from marsql_core.contracts.jobs import Job
from marsql_trainer.problems import TrainingProblem
from marsql_trainer.teaching import grounding, judges, writers
from marsql_trainer.teaching.exercises import Exercise, ExerciseContext

EXERCISES: dict[Job, Callable[[ExerciseContext, TrainingProblem], Awaitable[list[Exercise]]]] = {
    "grounding": grounding.choosing,
    "generation": writers.writing,
    "sql-r1": writers.writing,
    "planner": writers.writing,
    "fixer": writers.fixing,
    "validation": judges.verifying,
    "critic": judges.criticising,
    "selector": judges.selecting,
}
