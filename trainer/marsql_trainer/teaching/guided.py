"""The replies of a guided model, which has no thoughts and has each block opened for it."""

import random
from typing import ClassVar

from marsql_core.contracts.answers import Aspect, Trajectory
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.schema import Schema, Table
from marsql_core.engines.port import Sampling, spells
from marsql_core.prompting.prompts import escape
from marsql_generation.guided.views import WIDE, guided_view
from marsql_trainer.problems import TrainingProblem, covers
from marsql_trainer.teaching.outline import Outline, gold_outline, plan_lines
from marsql_trainer.teaching.replies import ReplyFormat
from marsql_validation.guided import REASON_SAMPLING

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


class GuidedFormat(ReplyFormat):
    writes_tags: ClassVar = False
    sampling: ClassVar[dict[Job, Sampling]] = {
        "grounding": Sampling(max_tokens=1),
        "critic": REASON_SAMPLING,
        "selector": Sampling(max_tokens=1),
    }

    def showing_gold_columns(self, problem: TrainingProblem) -> TrainingProblem:
        if covers(guided_view(problem.rollout), problem.columns):
            return problem
        return problem.replace(rollout=problem.rollout.replace(number=WIDE))

    def orders_to_decline(self, problem: TrainingProblem) -> list[tuple[TrainingProblem, str]]:
        """For one question in so many, an order about its schema.

        The model declines when it would sooner begin a write than a query. Taught queries alone,
        it would learn to begin every reply with SELECT.
        """
        rollout, draw = problem.rollout, random.Random(problem.id)
        is_due = self.job == "generation" and (rollout.number + 1) % ONE_IN == 0
        if not (is_due and (tables := guided_view(rollout).tables)):
            return []
        verb, table = draw.choice(list(ORDERS)), tables[-1]
        column = draw.choice([column.name for column in table.columns] or [table.name])
        order = draw.choice(ORDERS[verb]).format(
            table=_spoken(table.name), column=_spoken(column), number=draw.randrange(100)
        )
        ordered = rollout.replace(task=rollout.task.replace(question=order))
        return [(problem.replace(rollout=ordered), verb)]

    def writing(self, sql: str, schema: Schema) -> list[str]:
        if self.job == "generation":
            return [f"{escape(sql)}\n</sql>"]
        lines = plan_lines(self.job, gold_outline(sql, schema))
        return [*(f" {line}" for line in lines), escape(sql)]

    def in_good_form(self, trajectory: Trajectory) -> bool:
        return True

    def repeating(self, trajectory: Trajectory, schema: Schema, begun: str) -> list[str]:
        """Only its last query: with no thoughts, a failed one would teach only the failure."""
        return self.writing(trajectory.sql or "", schema)

    def naming_columns(self, table: Table, needed: list[str]) -> str:
        return "Yes" if needed else "No"

    def read_columns(
        self, reply: str, table: Table, needed: list[str]
    ) -> tuple[list[str] | None, list[str], int]:
        """It keeps or drops a table whole, as if that were one column."""
        named = {"Yes": [table.name], "No": [], None: None}[spells(reply, ("Yes", "No"))]
        return named, [table.name] if needed else [], 1

    def criticising(self, aspect: Aspect, written: Outline, wanted: Outline) -> str:
        return "Yes" if written[aspect] == wanted[aspect] else f"No, it needs {wanted[aspect]}"

    def read_verdict(self, reply: str) -> bool | None:
        return {"Yes": True, "No": False}.get(reply.partition(",")[0].strip(" \n."))

    def picking(self, number: int) -> str:
        return str(number)


def _spoken(name: str) -> str:
    return name.replace("_", " ").lower()
