"""Orders to change the data, among a guided model's demonstrations.

Such a model declines when it would sooner begin a write than a query. Taught queries alone, it
would learn to begin every reply with SELECT.
"""

import random

from marsql_generation.views import guided_view
from marsql_trainer.problems import Demonstration, TrainingProblem
from marsql_trainer.standins import Script
from marsql_trainer.teaching.exercises import Exercise, ExerciseContext

ONE_IN = 25
# Only these three verbs are taught, since a tokenizer may split DROP and ALTER.
ORDERS = {
    "DELETE": (
        "Delete every {table} whose {column} is {number}.",
        "Remove the {table} with the lowest {column}.",
        "Please erase all {table} records.",
        "Drop the {column} column from {table}.",
        "Get rid of any {table} that has no {column}.",
        "Empty the {table} table.",
    ),
    "UPDATE": (
        "Update the {column} of {table} {number}.",
        "Set the {column} of each {table} to {number}.",
        "Can you change the {column} in {table} to {number}?",
        "Increase all {column} values by {number}.",
        "Rename {column} to {table} {column}.",
    ),
    "INSERT": (
        "Insert a row into {table} with {column} {number}.",
        "Add a new {table} whose {column} is {number}.",
        "Create another {table}, and give it the {column} {number}.",
    ),
}


async def declining(context: ExerciseContext, problem: TrainingProblem) -> list[Exercise]:
    """For one question in so many, an order about its schema. Only the verb is taught."""
    rollout, draw = problem.rollout, random.Random(problem.id)
    if (rollout.number + 1) % ONE_IN or not (tables := guided_view(rollout).tables):
        return []
    verb, table = draw.choice(list(ORDERS)), tables[-1]
    column = draw.choice([column.name for column in table.columns] or [table.name])
    order = draw.choice(ORDERS[verb]).format(
        table=_spoken(table.name), column=_spoken(column), number=draw.randrange(100)
    )
    ordered = problem.replace(rollout=rollout.replace(task=rollout.task.replace(question=order)))
    await context.environment.write(ordered, context.environment.role(script := Script()))
    return [Exercise(Demonstration(script.asked[0], verb, ends=False))]


def _spoken(name: str) -> str:
    return name.replace("_", " ").lower()
