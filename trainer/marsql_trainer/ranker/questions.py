"""What the ranker learns from: questions with the columns that their gold SQL names."""

import asyncio
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from marsql_core.contracts.ports import Sandbox, Task
from marsql_core.contracts.schema import Schema
from marsql_core.contracts.values import StoredValue
from marsql_evaluation.gold import gold_columns
from marsql_evaluation.records import Example
from marsql_grounding.assessor import value_search

SHARE_STRAYS = 0.2


@dataclass(frozen=True)
class LabelledQuestion:
    schema: Schema
    question: str
    evidence: str
    gold: dict[str, list[str]]
    """Empty for a stray: a question put to a database that it is not about."""
    values: Sequence[StoredValue] = ()


async def read_labelled(
    sandbox: Sandbox, examples: Sequence[Example], step: Callable[[object], None]
) -> list[LabelledQuestion]:
    """One for each example whose SQL names a table, and strays; a `step` for each database."""
    names = sorted({example.database for example in examples})
    asked: dict[str, list[Example]] = {name: [] for name in names}
    chance = random.Random(0)
    for example in examples:
        asked[example.database].append(example)
        if chance.random() < SHARE_STRAYS:
            asked[chance.choice(examples).database].append(example.replace(sql=""))

    questions = []
    for name in names:
        schema = await sandbox.schema(name)
        for example in asked[name]:
            gold = gold_columns(example.sql, schema)
            if gold or example.database != name:
                task = Task(database=name, question=example.question, evidence=example.evidence)
                values = await _values(sandbox, task)
                questions.append(
                    LabelledQuestion(schema, task.question, task.evidence, gold or {}, values)
                )
        step(name)
    return questions


async def _values(sandbox: Sandbox, task: Task) -> list[StoredValue]:
    """From the finished index, so that a fit does not depend on timing."""
    while (found := await sandbox.find_values(value_search(task))).building:  # noqa: ASYNC110
        await asyncio.sleep(0.05)
    return found.values
