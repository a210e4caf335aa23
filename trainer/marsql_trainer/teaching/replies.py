"""A model's replies in the papers' formats: how those that are taught are worded, and how its own
are read."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from marsql_core.contracts.answers import Aspect, Trajectory, Turn
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.schema import Schema, Table
from marsql_core.engines.port import Sampling
from marsql_core.prompting.prompts import escape
from marsql_core.prompting.styles import Style
from marsql_generation.single_turn import FORMATS
from marsql_grounding import asking
from marsql_grounding.replies import read_columns
from marsql_trainer.problems import TrainingProblem
from marsql_trainer.teaching.outline import Outline, critique, gold_outline, plan_lines, reasoning
from marsql_validation import critic, selector

CONFIRMATION = "That is what was asked for."


@dataclass(frozen=True)
class ReplyFormat:
    style: Style
    job: Job

    writes_tags: ClassVar = True
    """The tags are the model's to write, and so its reward may depend on them."""
    sampling: ClassVar[dict[Job, Sampling]] = {
        "grounding": asking.SAMPLING,
        "critic": critic.SAMPLING,
        "selector": selector.SAMPLING,
    }

    def showing_gold_columns(self, problem: TrainingProblem) -> TrainingProblem:
        """The problem, changed if the style would hide a grounded column that its query needs."""
        return problem

    def orders_to_decline(self, problem: TrainingProblem) -> list[tuple[TrainingProblem, str]]:
        """Orders to change the data, each with the word that its reply must begin with."""
        return []

    def writing(self, sql: str, schema: Schema) -> list[str]:
        """The replies that lead to a query, with thoughts or a plan worded from its outline."""
        aspects = gold_outline(sql, schema)
        thought = escape(reasoning(aspects))
        if self.job == "generation":
            tried = Turn(thought=thought, action="sql", sql=sql)
            return self._episode([tried, tried.replace(thought=CONFIRMATION, action="solution")])
        form = FORMATS[self.job]
        if self.job == "sql-r1":
            plan = f"{'' if self.style.inline else form.opening}{thought}\n"
        else:
            lines = zip(form.headings, plan_lines(self.job, aspects), strict=True)
            plan = "".join(f"{heading} {line}\n" for heading, line in lines)
        return [plan + escape(sql).join(form.around_query)]

    def in_good_form(self, trajectory: Trajectory) -> bool:
        return all(t.action and (t.thought or self.style.conversational) for t in trajectory.turns)

    def repeating(self, trajectory: Trajectory, schema: Schema, begun: str) -> list[str]:
        """The replies that give a trajectory again, of which the prompt already has `begun`."""
        if self.job == "generation":
            return self._episode(trajectory.turns)
        return [trajectory.text.removeprefix(begun)]

    def naming_columns(self, table: Table, needed: list[str]) -> str:
        use = f"needs {', '.join(needed)} of" if needed else "has no use for"
        thought = escape(f"The query {use} {table.name}.")
        return (
            f"<think>{thought}</think>\n<answer>{json.dumps(needed, ensure_ascii=False)}</answer>"
        )

    def read_columns(
        self, reply: str, table: Table, needed: list[str]
    ) -> tuple[list[str] | None, list[str], int]:
        """What the reply names, what it should have named, and how many it had to choose from."""
        return read_columns(reply, table), needed, len(table.columns)

    def criticising(self, aspect: Aspect, written: Outline, wanted: Outline) -> str:
        return critique(aspect, written, wanted)

    def read_verdict(self, reply: str) -> bool | None:
        return critic.read_verdict(reply)

    def picking(self, number: int) -> str:
        return f"<answer>{number}</answer>"

    def _episode(self, turns: Sequence[Turn]) -> list[str]:
        # A thinking model's template owns these tags, so the style for such models does without.
        thought = "{}" if self.style.conversational else "<think>{}</think>"
        return [
            f"{thought.format(t.thought)}\n<{t.action}>{escape(t.sql)}</{t.action}>".lstrip()
            for t in turns
        ]
