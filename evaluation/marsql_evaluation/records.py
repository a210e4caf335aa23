"""What evaluation knows about one question: the example, what was predicted, and how it fared."""

from typing import Any, Literal

from marsql_core.contracts.answers import Grounding, Trajectory, Usage
from marsql_core.contracts.data import Data, Notice
from marsql_core.contracts.ports import Task

Metric = Literal["bird", "spider", "business"]

Outcome = Literal["right", "wrong", "failed", "stopped", "no_answer", "gold_failed"]
"""`failed`: the database rejected the query. `stopped`: the sandbox's guard or limits did."""


class Example(Data):
    """A question with its gold SQL."""

    id: str
    """Follows from the database, the question and the evidence, and not from the file's order."""
    database: str
    question: str
    evidence: str = ""
    sql: str = ""
    """May hold alternatives: see `gold`. Empty if it is not published, or if there is no answer."""
    difficulty: str | None = None
    origin: dict[str, Any] | None = None
    """The row of a MARS-SQL Parquet file. Its prompt holds the gold columns."""
    earlier: list[str] = []
    """The questions before it in its conversation. They are also the examples just before it."""

    @property
    def task(self) -> Task:
        """All that a model may be shown."""
        lines = [self.evidence, *(f"The user asked earlier: {each}" for each in self.earlier)]
        evidence = "\n".join(filter(None, lines))
        return Task(
            database=self.database, question=self.question, evidence=evidence, affinity=self.id
        )


class Marks(Data):
    """A question's outcomes under one metric."""

    picked: Outcome
    trajectories: list[Outcome] = []
    gold_error: str | None = None


class Record(Data):
    """A line of a run file. Predictions in other formats are read into this too."""

    index: int
    """The question's place in its file, from 0."""
    example: Example
    sql: str | None = None
    """The answer; None if there is none, or if none has been picked from the trajectories."""
    source: Literal["model", "memory"] = "model"
    trajectories: list[Trajectory] = []
    confidence: float | None = None
    grounding: Grounding | None = None
    warnings: list[Notice] = []
    usage: Usage | None = None
    skipped: bool = False
    """Its database was missing."""
    marks: dict[Metric, Marks] = {}
    gold_columns: dict[str, list[str]] | None = None
    """The tables and columns that the gold query names; None if they are not known."""

    def missed_by_grounding(self) -> list[str] | None:
        """The gold tables and columns that the model was not shown; None if that is not known."""
        if self.grounding is None or self.gold_columns is None:
            return None
        shown, missed = self.grounding.tables, []
        for table, columns in self.gold_columns.items():
            if table not in shown:
                missed.append(table)
            else:
                missed += [f"{table}.{name}" for name in columns if name not in shown[table]]
        return missed
