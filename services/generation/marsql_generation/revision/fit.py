"""How well a query fits a question, judged without a language model.

Doubt adds up, in log odds, over all that the query has and the question gives no reason for, and
all that the question calls for and the query lacks.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from marsql_core.contracts.ports import Relevance, Task
from marsql_core.contracts.values import StoredValue
from marsql_core.sql.text import literals
from marsql_core.sql.tree import Names
from marsql_generation.revision import nodes
from marsql_generation.revision.cues import CUES, ENGLISH

UNLIKELY = 0.005
"""No probability of the ranker's counts as nearer to 0 or 1."""
SURE_VALUE = 0.8
INVENTED, UNUSED, MISPLACED, NEEDLESS = 4.0, 2.5, 2.5, 2.0
FURTHER_OUTPUT = 0.5
"""A model adds a column unasked more often than it leaves one out."""
_NUMBERS = {
    word: number
    for number, spellings in enumerate(
        "zero one,once,single two,twice,both three four five six seven eight nine ten".split()  # noqa: SIM905
    )
    for word in spellings.split(",")
}


class Expectation:
    """What a question leads one to expect of its query."""

    def __init__(
        self, task: Task, relevance: Mapping[str, Relevance], values: Sequence[StoredValue]
    ) -> None:
        text = f"{task.question}\n{task.evidence}"
        self._values = values
        self.names = Names({table: known.columns for table, known in relevance.items()})
        self._relevance = relevance
        # A follow-up may keep any part of what was asked before, so only its own cues are owed.
        # Nor are those of a standing rule, which may not apply.
        before = " ".join([*(turn.question for turn in task.earlier), task.instructions]).strip()
        self._asked = {
            name: cue.asked(text)
            for name, cue in CUES.items()
            if ENGLISH.search(text + before) and (cue.asked(text) or not cue.asked(before))
        }
        self._written = _numbers_in(text)
        self._text = " ".join([text, *_inherited(task)]).casefold()
        spelled = {_NUMBERS[word] for word in re.findall(r"\w+", self._text) if word in _NUMBERS}
        self._numbers = _numbers_in(self._text) | spelled

    def fit(self, tree: exp.Query | None) -> float:
        """1 for a query that raises no doubt. One that cannot be read keeps a small vote."""
        if tree is None:
            return UNLIKELY
        doubts = [*self._names(tree), *self._parts(tree), *self._literals(tree)]
        doubts += [NEEDLESS * _needless(tree), FURTHER_OUTPUT * (len(tree.selects) - 1)]
        return math.exp(-sum(doubts))

    def _names(self, tree: exp.Query) -> Iterator[float]:
        named = self.names.named(tree)
        for table, known in self._relevance.items():
            yield _against(known.table, table in named)
            for column, chance in known.columns.items():
                yield _against(chance, column in named.get(table, ()))
        strangers = {r.node.name.casefold() for r in self.names.references(tree) if r.unknown}
        yield len(strangers) * _against(0, True)

    def _parts(self, tree: exp.Query) -> Iterator[float]:
        for name, asked in self._asked.items():
            if asked != bool((cue := CUES[name]).present(tree)):
                yield cue.unmet if asked else cue.unasked

    def _literals(self, tree: exp.Query) -> Iterator[float]:
        numbers, texts = set(), set()
        for literal in tree.find_all(exp.Literal):
            if re.fullmatch(r"\d+(\.\d+)?", literal.name):
                numbers.add(number := float(literal.name))
                just_one = number == 1 and isinstance(literal.parent, exp.Limit)
                doubt = 0 if just_one or number in self._numbers else INVENTED
            else:
                texts.add(text := literal.name.strip("%").casefold())
                doubt = self._text_doubt(text, literal)
            # Elsewhere it is part of a formula, such as the 100 of a percentage.
            yield doubt if isinstance(literal.parent, exp.Predicate | exp.Limit) else 0
        used = " ".join(texts)
        yield UNUSED * sum(f"{number:g}" not in used for number in self._written - numbers)
        mentions = {v.mention for v in self._values if v.score >= SURE_VALUE}
        for mention in mentions:
            spellings = {v.value.casefold() for v in self._values if v.mention == mention}
            yield 0 if any(s in used for s in (mention.casefold(), *spellings)) else UNUSED

    def _text_doubt(self, text: str, literal: exp.Literal) -> float:
        if holders := [v for v in self._values if v.value.casefold() == text]:
            compared = literal.parent.this if literal.parent else None
            name = compared.name.casefold() if isinstance(compared, exp.Column) else None
            return 0 if name in (None, *(v.column.casefold() for v in holders)) else MISPLACED
        # A word's beginning counts, since 'F' may stand for female.
        return 0 if text and re.search(rf"(?<![a-z]){re.escape(text)}", self._text) else INVENTED


def _numbers_in(text: str) -> set[float]:
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    return set(map(float, re.findall(r"(?<![A-Za-z\d_.])\d+(?:\.\d+)?", plain)))


def _inherited(task: Task) -> Iterator[str]:
    """Literals that a query may use unasked: the standing rules', the conversation's, and those
    that an example's query has and its question lacks, such as the code that stands for "active".
    """
    yield task.instructions
    for turn in task.earlier:
        yield from literals(turn.sql)
    for example in task.examples:
        said = example.question.casefold()
        yield from (text for text in literals(example.sql) if text.casefold() not in said)


def _against(chance: float, named: bool) -> float:
    """The log odds against naming, or not naming, what the right query names with this chance."""
    chance = min(max(chance, UNLIKELY), 1 - UNLIKELY)
    odds = math.log(chance / (1 - chance))
    return max(0, -odds if named else odds)


def _needless(tree: exp.Query) -> int:
    """How many outputs repeat another, or echo a filter."""
    outputs = [item.unalias().sql().casefold() for item in tree.selects]
    where = tree.args.get("where")
    filtered = {
        term.this.sql().casefold()
        for term in (nodes.terms(where.this) if where else ())
        if isinstance(term, exp.EQ | exp.Like | exp.In) and not term.find(exp.Select)
    }
    echoes = sum(output in filtered for output in set(outputs))
    return len(outputs) - len(set(outputs)) + echoes
