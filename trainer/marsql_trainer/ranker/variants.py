"""Harder questions made from the given ones, for the schemas that benchmarks lack."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from marsql_core.contracts.schema import Schema, Table
from marsql_trainer.ranker.questions import LabelledQuestion

SHARE_WIDE, SHARE_KEYLESS, SHARE_UNAIDED, SHARE_WIDE_STRAYS = 0.12, 0.06, 0.08, 0.03


def varied(
    questions: Sequence[LabelledQuestion], other_schemas: Sequence[Schema], chance: random.Random
) -> Iterator[LabelledQuestion]:
    """Each question, and some of them again: among many tables, with no keys, with no help."""
    own = {labelled.schema.database: labelled.schema for labelled in questions}
    wide, elsewhere = merged([*own.values(), *other_schemas]), merged(other_schemas)
    bare = {name: keyless(schema) for name, schema in own.items()}
    for labelled in questions:
        yield labelled
        if chance.random() < SHARE_WIDE:
            yield among_many(labelled, wide)
        if chance.random() < SHARE_KEYLESS:
            yield replace(labelled, schema=bare[labelled.schema.database])
        if chance.random() < SHARE_UNAIDED and (labelled.evidence or labelled.values):
            yield replace(labelled, evidence="", values=())
        if chance.random() < SHARE_WIDE_STRAYS and other_schemas:
            yield replace(labelled, schema=elsewhere, gold={}, values=())


def merged(schemas: Iterable[Schema]) -> Schema:
    """One wide schema, with each table named `DATABASE__TABLE`."""

    def moved(table: Table, database: str) -> Table:
        keys = [key.replace(table=f"{database}__{key.table}") for key in table.foreign_keys]
        return table.replace(name=f"{database}__{table.name}", namespace=None, foreign_keys=keys)

    tables = [moved(table, schema.database) for schema in schemas for table in schema.tables]
    return Schema(database="merged", dialect="sqlite", version="", tables=tables)


def among_many(labelled: LabelledQuestion, wide: Schema) -> LabelledQuestion:
    """Without its values: found in its own database alone, they would give that away."""
    gold = {f"{labelled.schema.database}__{table}": kept for table, kept in labelled.gold.items()}
    return replace(labelled, schema=wide, gold=gold, values=())


def keyless(schema: Schema) -> Schema:
    tables = [table.replace(primary_key=[], foreign_keys=[]) for table in schema.tables]
    return schema.replace(tables=tables)
