"""Questions as the ranker sees them, with the right answers beside."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from marsql_grounding.ranker.arrays import Flags
from marsql_grounding.ranker.features import BaseFeatures, base_features
from marsql_grounding.ranker.index import SchemaIndex
from marsql_grounding.ranker.lexicon import Lexicon
from marsql_grounding.ranker.question import parse_question
from marsql_trainer.ranker.lexicon import fit_lexicon
from marsql_trainer.ranker.questions import LabelledQuestion
from marsql_trainer.ranker.variants import varied

FOLDS = 4


@dataclass(frozen=True)
class Case:
    base: BaseFeatures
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
        other_schemas = others[: len(others) * (fold + 1) // FOLDS]
        all_inside = [
            *varied([labelled for labelled in inside if labelled.gold], other_schemas, chance),
            *(labelled for labelled in inside if not labelled.gold),
        ]
        reader = lexicon or fit_lexicon(outside)
        distinct = {id(labelled.schema): labelled.schema for labelled in all_inside}
        indexes = {key: SchemaIndex(schema, reader) for key, schema in distinct.items()}
        yield [_case(indexes[id(labelled.schema)], labelled, fold) for labelled in all_inside]


def _case(index: SchemaIndex, labelled: LabelledQuestion, fold: int) -> Case:
    base = base_features(
        parse_question(index, labelled.question, labelled.evidence, labelled.values)
    )
    tables = [index.table_numbers[table] for table in labelled.gold]
    columns = [index.column_numbers[t, c] for t, names in labelled.gold.items() for c in names]
    listed = base.shortlist
    return Case(base, np.isin(listed.tables, tables), np.isin(listed.columns, columns), fold)
