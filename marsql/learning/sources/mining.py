"""What a team's queries have in common: joins, filters and formulas."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from marsql.learning.findings import Findings, FoundJoin, Place
from marsql.learning.joins import MOSTLY, JoinFinder
from marsql.learning.reader import Reader
from marsql.learning.sources.queries import SavedQuery
from marsql_core.contracts.schema import KnownQuery
from marsql_core.sql.tree import parse_as_run, write
from marsql_core.sql.words import words
from marsql_generation.revision import nodes
from marsql_sandbox.worker.secrecy import looks_secret

MOST_STUDIED = 20_000
MOST_EXAMPLES = 500
FREQUENT = 3
"""In this many different queries, or in one that was run `OFTEN_RUN` times."""
OFTEN_RUN = 100
USUAL = 0.8
"""The share of a table's queries that have a filter, for it to be a standing rule."""
FILTERS_A_COLUMN = 3
_PARAMETERS = (exp.Placeholder, exp.Parameter)
_VAGUE = {"n", "cnt", "count", "total", "sum", "avg", "average", "min", "max", "num", "value", "x"}


@dataclass
class QueryMiner:
    reader: Reader
    findings: Findings
    reads: Counter[str] = field(default_factory=Counter)
    joins: Counter[tuple[Place, Place]] = field(default_factory=Counter)
    filters: Counter[tuple[Place, str]] = field(default_factory=Counter)
    filtering: Counter[tuple[Place, str]] = field(default_factory=Counter)
    """How many different queries have each filter, however often they ran."""
    formulas: Counter[tuple[str, str]] = field(default_factory=Counter)

    def most_run(self, queries: list[SavedQuery]) -> list[SavedQuery]:
        ranked = sorted(queries, key=lambda query: (not query.title, -query.calls))
        for query in ranked[MOST_STUDIED:]:
            self._skip(query, f"only the {MOST_STUDIED:,} queries that ran most are studied")
        return ranked[:MOST_STUDIED]

    async def study(self, query: SavedQuery) -> None:
        names = self.reader.names
        if "{{" in query.sql or "{%" in query.sql:
            return self._skip(query, "it is a template, and not yet SQL")
        if len(query.sql.encode()) > self.reader.limits.sql_bytes:
            return self._skip(query, "it is over limits.sql_bytes")
        if (tree := parse_as_run(query.sql, self.reader.schema.dialect, names)) is None:
            return self._skip(query, "it is no SELECT, or it cannot be parsed")
        if names.lacks_any(tree) or not (read := names.named(tree)):
            return self._skip(query, "it reads what this database lacks or hides, or no table")
        tables = [self.reader.tables[name] for name in read]
        named = [
            (table, c) for table in tables for c in table.columns if c.name in read[table.name]
        ]
        texts = [query.title, query.sql, *(literal.name for literal in tree.find_all(exp.Literal))]
        if any(map(looks_secret, texts)) or any(column.secret for _, column in named):
            return self._skip(query, "it may hold a secret")
        shows_values = all(self.reader.may_show(table, column) for table, column in named)
        shows_values &= not any(table.filtered for table in tables)  # the file serves every tenant
        weight = FREQUENT if query.calls >= OFTEN_RUN else 1
        self._count(tree, weight, bool(query.title), shows_values)
        self.reads.update(dict.fromkeys(read, weight))
        if query.title and not shows_values and _has_value(tree):
            self._skip(query, "it holds a value that may not be shown, so it makes no example")
        elif query.title:
            await self._keep_example(query, tree)
        return None

    async def conclude(self, finder: JoinFinder) -> None:
        for pair, count in self.joins.most_common():
            child, key = sorted(pair, key=lambda p: (p in finder.keys, finder.keys.get(p, False)))
            if (
                finder.keys.get(child)
                and finder.profiles[child.table].rows > finder.profiles[key.table].rows
            ):
                child, key = key, child
            share = await finder.contained(child, key) if key in finder.keys else 0
            if share is None or share >= MOSTLY:
                self.findings.joins.setdefault(child, FoundJoin(key, "in your queries"))
            elif count >= FREQUENT:
                reason = "neither side of the join is a key that holds the other's values"
                self.findings.skipped[reason].append(f"{child} = {key}")
        for (place, condition), count in self.filters.most_common():
            profile = finder.profiles[place.table].columns.get(place.column)
            if profile and profile.unique:  # it looks up some rows, which teaches nothing
                continue
            is_usual = count >= USUAL * self.reads[place.table] and count > FREQUENT
            if is_usual and self.filtering[place, condition] >= FREQUENT:
                self.findings.usual_filters.setdefault(place.table, []).append(condition)
            elif count >= FREQUENT:
                known = self.findings.frequent_filters.setdefault(place, [])
                known += [condition][: FILTERS_A_COLUMN - len(known)]
        for (name, formula), count in self.formulas.most_common():
            if count >= FREQUENT:
                self.findings.terms.setdefault(name, formula)

    def _count(self, tree: exp.Query, weight: int, is_titled: bool, shows_values: bool) -> None:
        places = {
            id(each.node): Place(each.origins[0].table, each.origins[0].column)
            for each in self.reader.names.references(tree)
            if len(each.origins) == 1 and not each.derived
        }

        def plain(node: exp.Expr) -> str | None:
            """With tables in place of aliases. None unless it means the same in any query."""
            columns = list(node.find_all(exp.Column))
            if node.find(exp.Select, *_PARAMETERS) or not all(id(c) in places for c in columns):
                return None
            if not shows_values and _has_value(node):
                return None
            copy = exp.Paren(this=node.copy())
            for ours, theirs in zip(list(copy.this.find_all(exp.Column)), columns, strict=True):
                ours.replace(exp.var(self.reader.qualified(*places[id(theirs)])))
            return write(copy.this, self.reader.schema.dialect) if columns else None

        filters, joins = set(), set()
        for term in _conditions(tree):
            named = [places.get(id(column)) for column in term.find_all(exp.Column)]
            left, right = places.get(id(term.this)), places.get(id(term.args.get("expression")))
            if isinstance(term, exp.EQ) and left and right and left != right:
                joins.add((min(left, right), max(left, right)))
            elif len(set(named)) == 1 and named[0] and (condition := plain(term)):
                filters.add((named[0], condition))
        for output in tree.find_all(exp.Alias):
            name = " ".join(words(output.alias))
            is_formula = output.this.find(exp.Binary, exp.Case, exp.AggFunc)
            if is_formula and len(name) > 2 and name not in _VAGUE and (text := plain(output.this)):
                self.formulas[name, text] += FREQUENT if is_titled else weight
        self.joins.update(dict.fromkeys(sorted(joins), weight))
        self.filters.update(dict.fromkeys(sorted(filters), weight))
        self.filtering.update(filters)

    async def _keep_example(self, query: SavedQuery, tree: exp.Query) -> None:
        if tree.find(*_PARAMETERS):
            self._skip(query, "it has parameters, so it makes no example")
        elif len(self.findings.examples) >= MOST_EXAMPLES:
            self._skip(query, f"only {MOST_EXAMPLES} queries become examples")
        elif error := (await self.reader.run(query.sql)).error:
            self.findings.skipped["it does not run"].append(f"{query.place}: {error.message}")
        else:
            self.findings.examples.append(KnownQuery(question=query.title, sql=query.sql))

    def _skip(self, query: SavedQuery, reason: str) -> None:
        self.findings.skipped[reason].append(query.place)


def _has_value(node: exp.Expr) -> bool:
    """A text, or a number that something is compared with, may well be a stored value."""
    literals = node.find_all(exp.Literal)
    return any(each.is_string or each.find_ancestor(exp.Predicate) for each in literals)


def _conditions(tree: exp.Query) -> Iterator[exp.Expr]:
    clauses = [where.this for where in tree.find_all(exp.Where)]
    clauses += [join.args["on"] for join in tree.find_all(exp.Join) if join.args.get("on")]
    return (term for clause in clauses for term in nodes.terms(clause))
