"""Lessons as the ranker sees them, with the right answers beside."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from marsql_grounding.ranker.arrays import Flags
from marsql_grounding.ranker.clues import Clues, gather
from marsql_grounding.ranker.index import Index
from marsql_grounding.ranker.lexicon import Lexicon
from marsql_grounding.ranker.reading import read
from marsql_trainer.ranker.lexicon import fit_lexicon
from marsql_trainer.ranker.questions import LabelledQuestion
from marsql_trainer.ranker.variants import varied

FOLDS = 4


@dataclass(frozen=True)
class Case:
    clues: Clues
    tables: Flags
    """Which of the shortlisted the gold query names."""
    columns: Flags
    fold: int


def folds(questions: Sequence[LabelledQuestion], lexicon: Lexicon | None) -> Iterator[list[Case]]:
    """With no `lexicon`, a database is read with one that has not seen it, as a user's will be."""
    schemas = list({labelled.schema.database: labelled.schema for labelled in questions}.values())
    chance = random.Random(0)
    chance.shuffle(schemas)
    for fold in range(FOLDS):
        own = {schema.database for schema in schemas[fold::FOLDS]}
        inside = [labelled for labelled in questions if labelled.schema.database in own]
        outside = [one for one in questions if one.gold and one.schema.database not in own]
        others = [schema for schema in schemas if schema.database not in own]
        # Each fold's wide schema has another size.
        strangers = others[: len(others) * (fold + 1) // FOLDS]
        all_inside = [
            *varied([labelled for labelled in inside if labelled.gold], strangers, chance),
            *(labelled for labelled in inside if not labelled.gold),
        ]
        reader = lexicon or fit_lexicon(outside)
        distinct = {id(labelled.schema): labelled.schema for labelled in all_inside}
        indexes = {key: Index(schema, reader) for key, schema in distinct.items()}
        yield [_case(indexes[id(labelled.schema)], labelled, fold) for labelled in all_inside]


def _case(index: Index, labelled: LabelledQuestion, fold: int) -> Case:
    clues = gather(read(index, labelled.question, labelled.evidence, labelled.values))
    tables = [index.table_numbers[table] for table in labelled.gold]
    columns = [index.column_numbers[t, c] for t, names in labelled.gold.items() for c in names]
    listed = clues.shortlist
    return Case(clues, np.isin(listed.tables, tables), np.isin(listed.columns, columns), fold)
