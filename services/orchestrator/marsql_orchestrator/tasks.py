"""What the agents are told of a question: its words, and all that is known which bears on it."""

from marsql_core.contracts.ports import Precedent, Task
from marsql_core.contracts.schema import Schema
from marsql_core.knowledge.notes import informed
from marsql_core.knowledge.similarity import QuestionIndex
from marsql_core.knowledge.wording import identity, is_negated, is_relative
from marsql_orchestrator.answering import ReceivedQuestion
from marsql_orchestrator.memory.recall import LOOKED_AT, MOST_EXAMPLES
from marsql_orchestrator.precedents import needs

PRECEDENT_CHARACTERS = 4_000
"""A longer one could crowd the question out of the model's context."""


class TaskWriter:
    def __init__(self) -> None:
        self._indexes: dict[str, tuple[str, QuestionIndex]] = {}

    def task(
        self, received: ReceivedQuestion, state_date: bool | None, conversational: bool
    ) -> Task:
        """A model that was trained without the date is told it only where it is needed."""
        question, schema, recalled = received.question, received.schema, received.recalled

        def usable(precedent: Precedent) -> bool:
            short = len(precedent.question + precedent.sql + precedent.note) <= PRECEDENT_CHARACTERS
            return short and needs(precedent, schema) is not None

        known = self._examples(schema, question.question)
        if not question.memory:  # an evaluation must not be shown its own answer
            asked = identity(question.question, "")
            known = [example for example in known if identity(example.question, "") != asked]
        notes = [f"A user's note on a similar question: {note}" for note in recalled.objections]
        task = Task(
            database=question.database,
            question=question.question,
            evidence="\n".join(filter(None, [question.evidence, *notes])),
            earlier=list(filter(usable, recalled.earlier)),
            examples=list(filter(usable, recalled.examples + known))[:MOST_EXAMPLES],
            affinity=received.id,
            user=question.user,
        )
        if state_date is None:
            state_date = conversational or is_relative(f"{task.question}\n{task.background}")
        today = received.today if state_date or question.now else None
        return informed(task, schema).replace(today=today)

    def _examples(self, schema: Schema, question: str) -> list[Precedent]:
        """The knowledge file's, the most similar first, and the synthetic ones last."""
        if not schema.examples:
            return []
        version, index = self._indexes.get(schema.database, ("", QuestionIndex()))
        if version != schema.version:
            index = QuestionIndex()
            index.add(enumerate(example.question for example in schema.examples))
            self._indexes[schema.database] = schema.version, index
        similar = (schema.examples[place] for place in index.similar(question, LOOKED_AT))
        alike = [each for each in similar if is_negated(each.question) == is_negated(question)]
        alike.sort(key=lambda each: each.synthetic)
        return [Precedent(question=e.question, sql=e.sql) for e in alike[: MOST_EXAMPLES + 1]]
