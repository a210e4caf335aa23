"""One question in the making: its subject, the tables joined to it, and its conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from marsql.learning.findings import Place
from marsql.learning.profiles import VALUE_CHARACTERS
from marsql.learning.questions.graph import Attribute, Hop, SchemaGraph, Use
from marsql.learning.reader import Reader
from marsql_core.knowledge import nouns
from marsql_sandbox.worker.secrecy import looks_secret

_COMPARISONS = {
    ">": ("above", "over", "greater than", "more than"),
    "<": ("below", "under", "less than"),
    ">=": ("of at least",),
    "<=": ("of at most", "of no more than"),
}


class DoesNotFit(Exception):
    """These tables have nothing to ask in this shape."""


class Condition(NamedTuple):
    about: Attribute
    sql: str
    phrase: str
    """It follows the subject: `whose status is "paid"`."""


@dataclass
class Sketch:
    reader: Reader
    graph: SchemaGraph
    chance: Random
    subject: str
    steps: list[Hop]
    usual_filters: Mapping[str, list[str]]
    conditions: list[Condition] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    used: set[Place] = field(default_factory=set)

    def __post_init__(self) -> None:
        # To ask for a join's own column would make the join needless.
        self.used |= {place for step in self.steps for pair in step.on for place in pair}

    @property
    def tables(self) -> list[str]:
        return [self.subject, *(step.table for step in self.steps)]

    @property
    def far(self) -> str:
        return self.tables[-1]

    @property
    def one(self) -> str:
        return nouns.singular(self.subject)

    @property
    def many(self) -> str:
        return nouns.plural(self.one)

    @property
    def fans_out(self) -> bool:
        """A row of the subject may come out of the joins several times."""
        return any(step.to_many for step in self.steps)

    @property
    def is_one_row(self) -> bool:
        """A condition names a single row of the subject."""
        return any(
            c.about.identifies and c.about.place.table == self.subject for c in self.conditions
        )

    @property
    def which(self) -> str:
        """The conditions in words, with a space in front."""
        return "".join(f" {condition.phrase}" for condition in self.conditions)

    def say(self, *wordings: str) -> str:
        return self.chance.choice(wordings)

    def pick(self, table: str, *uses: Use) -> Attribute:
        """A column that has not been used yet. A use that is given twice is twice as likely."""
        free = [each for each in self.graph.attributes[table] if each.place not in self.used]
        if not (fitting := [each for use in uses for each in free if each.use == use]):
            raise DoesNotFit
        self.used.add((picked := self.chance.choice(fitting)).place)
        return picked

    def label(self, table: str) -> Attribute:
        """What tells a person which row is meant."""
        free = [a for a in self.graph.attributes[table] if a.place not in self.used]
        fitting = [a for a in free if a.use == "name"] or [a for a in free if a.identifies]
        if not fitting:
            raise DoesNotFit
        self.used.add((picked := self.chance.choice(fitting)).place)
        return picked

    def column(self, attribute: Attribute) -> str:
        table, name = attribute.place
        return self.reader.qualified(table, name) if self.steps else self.reader.quote(name)

    def explain(self, phrase: str, sql: str) -> None:
        self.hints.append(f"{phrase} {self.say('means', 'refers to', 'stands for')} {sql}")

    def select(self, outputs: str, tail: str = "", also: Sequence[str] = ()) -> str:
        reader = self.reader
        sql = f"SELECT {outputs} FROM {reader.source(self.subject)}"
        for step in self.steps:
            on = (f"{reader.qualified(*a)} = {reader.qualified(*b)}" for a, b in step.on)
            sql += f" JOIN {reader.source(step.table)} ON {' AND '.join(on)}"
        terms = [*(condition.sql for condition in self.conditions), *also]
        terms += [each for table in self.tables for each in self.usual_filters.get(table, ())]
        return f"{sql}{' WHERE ' * bool(terms)}{' AND '.join(terms)} {tail}".strip()

    async def narrow(self, table: str, *uses: Use) -> Condition:
        """Add a condition on a real value, which the earlier conditions leave some rows for."""
        about = self.pick(
            table, *(uses or ("name", "name", "text", "year", "measure", "date", "id"))
        )
        if not about.profile.shown:
            raise DoesNotFit
        values = about.profile.labels or about.profile.values
        if self.conditions:
            sql = self.select(self.column(about), "LIMIT 20", [f"{self.column(about)} IS NOT NULL"])
            found = [row[0] for row in (await self.reader.run(sql, 20, seconds=2)).rows]
            values = list(filter(_is_plain, found))
        if not values:
            raise DoesNotFit
        self.conditions.append(self.condition(about, self.chance.choice(values)))
        return self.conditions[-1]

    def condition(self, about: Attribute, value: Any) -> Condition:
        if about.use == "date":
            test, mention, phrase = self._in_year(about, str(value)[:4])
        elif about.use == "measure":
            test, mention, phrase = self._compared(about, float(value))
        else:
            test, mention, phrase = self._equal(about, value)
        self.explain(mention, test.format(self.reader.quote(about.place.column)))
        return Condition(about, test.format(self.column(about)), phrase)

    def noun(self, about: Attribute) -> str:
        if about.place.table == self.subject:
            return about.short_noun
        is_clear = " " in about.noun and about.noun.split()[0] not in ("first", "last")
        if is_clear or about.owner.endswith(f" {about.short_noun}"):
            return about.noun
        return f"{about.owner} {about.short_noun}"

    def _equal(self, about: Attribute, value: Any) -> tuple[str, str, str]:
        written = self.reader.literal(value).replace("{", "{{").replace("}", "}}")
        said = self.say(f'"{value}"', str(value)) if isinstance(value, str) else str(value)
        noun = self.noun(about)
        phrases = [f"with the {noun} {said}", f"whose {noun} is {said}"]
        if about.use == "year":
            phrases += [f"in {said}", f"in {said}", f"from the year {said}", f"for {said}"]
        elif about.use == "name" and about.place.table == self.subject:
            phrases = [f"named {said}", f"called {said}", said, said]
        elif about.use == "name":
            link = self.say("of", "for", "from", "in", "with")
            phrases = [
                f"{link} {said}",
                f"{link} the {about.owner} {said}",
                f"{link} the {said} {about.owner}",
            ]
        return f"{{}} = {written}", said, self.say(*phrases)

    def _compared(self, about: Attribute, value: float) -> tuple[str, str, str]:
        noun, bound = self.noun(about), float(f"{value:.2g}")
        low = f"{bound:f}".rstrip("0").rstrip(".")
        if bound > 0 and self.chance.random() < 0.15:
            high = f"{2 * bound:f}".rstrip("0").rstrip(".")
            test, mention = f"{{}} BETWEEN {low} AND {high}", f"{noun} between {low} and {high}"
        else:
            sign = self.say(">", ">", "<", "<", ">=", "<=")
            test, mention = f"{{}} {sign} {low}", f"{noun} {self.say(*_COMPARISONS[sign])} {low}"
        return test, mention, f"with {self.say('a ', '')}{mention}"

    def _in_year(self, about: Attribute, year: str) -> tuple[str, str, str]:
        if not year.isdigit():
            raise DoesNotFit
        word, sign = self.chance.choice([("in", "="), ("in", "="), ("after", ">"), ("before", "<")])
        if self.reader.schema.dialect == "sqlite":
            test = f"STRFTIME('%Y', {{}}) {sign} '{year}'"
        elif about.profile.kind == "text":
            test = f"SUBSTR({{}}, 1, 4) {sign} '{year}'"
        else:
            test = f"EXTRACT(YEAR FROM {{}}) {sign} {year}"
        mention = f"{word} {year}"
        return test, mention, f"whose {self.noun(about)} is {mention}"


def _is_plain(value: object) -> bool:
    return 0 < len(str(value)) <= VALUE_CHARACTERS and not looks_secret(value)
