"""The grounding agent's labels are the columns that the gold query names."""

from marsql_trainer.problems import Demonstration, TrainingProblem
from marsql_trainer.teaching.exercises import Exercise, ExerciseContext


async def choosing(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    [table] = problem.rollout.grounded_schema.tables
    reply = context.format.naming_columns(table, problem.columns.get(table.name, []))
    return [Exercise(Demonstration(await context.environment.opening(problem), reply))]
