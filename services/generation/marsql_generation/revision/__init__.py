"""Work on a query that needs its syntax tree, and no model."""

from dataclasses import dataclass

from sqlglot import exp

from marsql_core.contracts.ports import Rollout
from marsql_core.contracts.schema import Schema
from marsql_core.sql.tree import Names, parse_as_run, write
from marsql_generation.revision.doubts import nested_aggregates, stray_joins
from marsql_generation.revision.fit import Expectation
from marsql_generation.revision.quoting import requote
from marsql_generation.revision.repair import Repairs

LONGEST = 8000
"""In characters. A longer query is not looked into."""


@dataclass(frozen=True)
class Repaired:
    sql: str
    notes: list[str]
    """What was changed, in order. A change that was made in several places is said once."""


def repair(sql: str, shown: Schema, whole: Schema, bridges: bool = True) -> Repaired | None:
    """A repair may use any column of the tables that the model was shown, or that it names.

    With `bridges`, a faulty join may be led through a further table.
    """
    if len(sql) > LONGEST:
        return None
    sql, requoted = requote(sql, whole)
    columns = whole.column_names()
    everything = Names(columns)
    if not (tree := _parse(sql, whole.dialect, everything)):
        return None
    keys = {table.name: table.foreign_keys for table in shown.tables}  # with the inferred ones
    in_reach = columns.keys() & {*keys, *everything.named(tree)}
    schema = whole.with_keys(keys).only({name: columns[name] for name in in_reach})
    if notes := list(dict.fromkeys(Repairs(schema, bridges).apply(tree))):
        return Repaired(write(tree, whole.dialect), requoted + notes)
    return Repaired(sql, requoted) if requoted else None


def doubts(sql: str, shown: Schema, whole: Schema) -> list[str]:
    """What is probably wrong with a query, whether or not it runs."""
    tree = _parse(sql, whole.dialect, Names(whole.column_names()))
    keys = {table.name: table.foreign_keys for table in shown.tables}
    if not tree:
        return []
    return [*nested_aggregates(tree, whole.dialect), *stray_joins(tree, whole.with_keys(keys))]


def fit(sql: str, rollout: Rollout) -> float | None:
    """From 0 to 1; None without the ranker's probabilities."""
    if not rollout.relevance:
        return None
    expected = Expectation(rollout.task, rollout.relevance, rollout.values)
    tree = _parse(sql, rollout.grounded_schema.dialect, expected.names)
    return float(f"{expected.fit(tree):.3g}")


def _parse(sql: str, dialect: str, names: Names) -> exp.Query | None:
    return parse_as_run(sql, dialect, names) if len(sql) <= LONGEST else None
