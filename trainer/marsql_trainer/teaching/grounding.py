"""The grounding agent's labels are the columns that the gold query names."""

import json

from marsql_core.prompts import escape
from marsql_trainer.problems import Lesson, Problem
from marsql_trainer.teaching.exercises import Classroom, Exercise


async def choosing(room: Classroom, problem: Problem) -> list[Exercise]:
    [table] = problem.rollout.grounded_schema.tables
    needed = problem.columns.get(table.name, [])
    if room.guided:
        reply = "Yes" if needed else "No"
    else:
        use = f"needs {', '.join(needed)} of" if needed else "has no use for"
        thought = escape(f"The query {use} {table.name}.")
        reply = (
            f"<think>{thought}</think>\n<answer>{json.dumps(needed, ensure_ascii=False)}</answer>"
        )
    return [Exercise(Lesson(await room.environment.opening(problem), reply))]
