"""Making a question whose query runs and finds something."""

from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from marsql.learning.questions.graph import SchemaGraph
from marsql.learning.questions.shapes import SHAPES, Shape
from marsql.learning.questions.sketch import DoesNotFit, Sketch
from marsql.learning.reader import Reader
from marsql_core.contracts.data import Data
from marsql_core.contracts.results import finds_nothing

TRIES, RUNS = 60, 4
"""For one question: the most sketches that are begun, and the most queries that are run."""
QUERY_S = 2.0
JOINS = (0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 4)
WITH_EVIDENCE = 0.6
DIFFICULTIES = ("easy", "easy", "medium", "medium", "hard")


class SyntheticQuestion(Data):
    database: str
    question: str
    evidence: str
    sql: str
    difficulty: str
    synthetic: bool = True
    worded_by: str = "rule"
    """Or the name of a model."""


@dataclass(frozen=True)
class Synthesiser:
    reader: Reader
    graph: SchemaGraph
    usual_filters: Mapping[str, list[str]]
    seed: int

    async def question(self, number: int, taken: Container[str]) -> SyntheticQuestion | None:
        """The same for the same seed and number. `taken` has the queries and questions so far."""
        chance, runs = Random(f"{self.seed}/{number}"), 0
        [shape] = chance.choices(SHAPES, [each.weight for each in SHAPES])
        for _ in range(TRIES if self.graph.attributes else 0):
            with suppress(DoesNotFit):
                made = await self._attempt(shape, chance)
                if made.sql not in taken and made.question not in taken:
                    result = await self.reader.run(made.sql, 2, QUERY_S)
                    if not finds_nothing(result):
                        return made
                    if (runs := runs + 1) == RUNS:
                        break
        return None

    async def _attempt(self, shape: Shape, chance: Random) -> SyntheticQuestion:
        subject = self.graph.subject(chance)
        steps = self.graph.walk(subject, chance.choice(JOINS), chance)
        sketch = Sketch(self.reader, self.graph, chance, subject, steps, self.usual_filters)
        question, sql = await shape.ask(sketch)
        hints = [hint for hint in sketch.hints if chance.random() < 0.8]
        level = shape.difficulty + len(steps) + len(sketch.conditions[1:])
        return SyntheticQuestion(
            database=self.reader.schema.database,
            question=question,
            evidence="; ".join(hints) if chance.random() < WITH_EVIDENCE else "",
            sql=sql,
            difficulty=DIFFICULTIES[min(level, len(DIFFICULTIES) - 1)],
        )
