"""The grounding agent's labels are the columns that the gold query names."""

import json

from marsql_core.prompting.prompts import escape
from marsql_trainer.problems import Demonstration, TrainingProblem
from marsql_trainer.teaching.exercises import Exercise, ExerciseContext


async def choosing(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    [table] = problem.rollout.grounded_schema.tables
    needed = problem.columns.get(table.name, [])
    if context.guided:
        reply = "Yes" if needed else "No"
    else:
        use = f"needs {', '.join(needed)} of" if needed else "has no use for"
        thought = escape(f"The query {use} {table.name}.")
        reply = (
            f"<think>{thought}</think>\n<answer>{json.dumps(needed, ensure_ascii=False)}</answer>"
        )
    return [Exercise(Demonstration(await context.environment.opening(problem), reply))]
