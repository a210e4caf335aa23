"""What the ranker makes of one question, and how a choice of columns is reported."""

from collections import Counter
from dataclasses import dataclass

from marsql_core.contracts.answers import Grounding
from marsql_core.contracts.data import Notice
from marsql_core.contracts.ports import Grounded, Relevance
from marsql_core.contracts.schema import Schema
from marsql_core.contracts.values import StoredValue
from marsql_grounding.joins import with_joins
from marsql_grounding.ranker.choice import choose, estimated_tokens
from marsql_grounding.ranker.index import SchemaIndex
from marsql_grounding.ranker.ranking import Ranking
from marsql_grounding.ranker.shortlist import MOST_TABLES
from marsql_grounding.standing import standing_columns

VALUES_A_COLUMN = 2
SURE_MATCH = 0.8
UNDECIDED = 0.5
"""The probability of what a query may name or not, and be doubted for neither."""
PLAUSIBLE = 0.2
"""A value is shown if its column's probability, lowered for a doubtful match, reaches this."""


@dataclass(frozen=True)
class Assessment:
    index: SchemaIndex
    ranking: Ranking
    values: list[StoredValue]
    unsettled: list[StoredValue]
    """Values that are shown though their columns are unlikely."""
    quantities: list[int]
    """The columns that may hold a quantity which the question calls by another name."""
    warnings: list[Notice]
    budget: int

    def likely(self) -> dict[str, list[str]]:
        """The ranker's own choice. Where it cannot read the question, it does not guess."""
        kept = choose(self.index, self.ranking, self.budget, generous=self.ranking.blind)
        holders = [self.index.column_numbers[v.table, v.column] for v in self.unsettled]
        for number in holders + self.quantities:
            kept = self._with_column(kept, number)
        return kept

    def all_that_fits(self) -> dict[str, list[str]]:
        return choose(self.index, self.ranking, self.budget, generous=True)

    def shortlist(self, most: int) -> Schema:
        """The likeliest tables, whole; with nothing to go on, those that fit the budget."""
        schema = self.index.schema
        if self.ranking.blind:
            names = list(self.all_that_fits())[:MOST_TABLES]
            numbers = [self.index.table_numbers[name] for name in names]
        else:
            numbers = (-self.ranking.tables).argsort(kind="stable")[:most].tolist()
        return schema.replace(tables=[schema.tables[number] for number in sorted(numbers)])

    def report(self, kept: dict[str, list[str]]) -> Grounded:
        chosen, standing = set(kept), sorted(standing_columns(self.index.joinable, kept))
        for place in standing:
            kept = self._with_column(kept, self.index.column_numbers[place])
        relevance = {
            name: _allowing(
                self._relevance(name), [c for t, c in standing if t == name], name not in chosen
            )
            for name in kept
        }
        by_relevance = sorted(kept, key=lambda name: -relevance[name].table)
        joins = {
            name: [
                key
                for key in self.index.inferred.get(name, [])
                if {*key.columns} <= {*columns} and {*key.references} <= {*kept.get(key.table, ())}
            ]
            for name, columns in kept.items()
        }
        return Grounded(
            grounding=Grounding(tables={name: kept[name] for name in by_relevance}),
            relevance={} if self.ranking.blind else relevance,
            answerable=round(self.ranking.answerable, 4),
            joins={name: keys for name, keys in joins.items() if keys},
            values=self._plausible_values(kept, relevance),
            warnings=self.warnings,
        )

    def _with_column(self, kept: dict[str, list[str]], number: int) -> dict[str, list[str]]:
        """One more column and the way to join it, if they fit the budget."""
        schema = self.index.joinable
        table, column = schema.tables[self.index.owners[number]], self.index.columns[number]
        if column.name in kept.get(table.name, ()):
            return kept
        wider = with_joins(schema, kept | {table.name: [*kept.get(table.name, ()), column.name]})
        return wider if estimated_tokens(schema.only(wider)) <= self.budget else kept

    def _relevance(self, name: str) -> Relevance:
        number = self.index.table_numbers[name]
        columns = self.ranking.columns[self.index.owners == number].round(4).tolist()
        names = [column.name for column in self.index.schema.tables[number].columns]
        return Relevance(
            table=round(float(self.ranking.tables[number]), 4),
            columns=dict(zip(names, columns, strict=True)),
        )

    def _plausible_values(
        self, kept: dict[str, list[str]], relevance: dict[str, Relevance]
    ) -> list[StoredValue]:
        shown, counts = [], Counter[tuple[str, str]]()
        for value in self.values:
            if value.column in kept.get(value.table, ()):
                likely = 1 if self.ranking.blind else relevance[value.table].columns[value.column]
                if (
                    value in self.unsettled
                    or likely * min(1, value.score / SURE_MATCH) ** 4 >= PLAUSIBLE
                ):
                    counts[value.table, value.column] += 1
                    if counts[value.table, value.column] <= VALUES_A_COLUMN:
                        shown.append(value)
        return shown


def _allowing(known: Relevance, columns: list[str], table_too: bool) -> Relevance:
    raised = {name: max(known.columns[name], UNDECIDED) for name in columns}
    return Relevance(table=max(known.table, UNDECIDED * table_too), columns=known.columns | raised)
