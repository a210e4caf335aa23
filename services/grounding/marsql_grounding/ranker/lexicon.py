"""What the training questions say about single words, whatever the database."""

from pydantic import field_serializer

from marsql_core.contracts.data import Data
from marsql_core.sql.words import LONGEST_STEMMED, stem, words
from marsql_grounding.ranker.spelling import pieces


class StemUsage(Data):
    """How a stem is used. The defaults are those of a stem too rare to have been seen."""

    spread: float = 0.0
    """The share of databases whose questions say it."""
    trust: float = 0.8
    """When a question says it and a name has it, how often the query uses such a name."""
    unsaid: float = 0.1
    """How often a query uses a column with it in its name, though the question does not say it."""
    hints: dict[str, float] = {}
    """The stems in names that it points to, as `oldest` does to `age`, and how surely."""


_RARE = StemUsage()


class Lexicon(Data):
    words: frozenset[str] = frozenset()
    """Words to split run-together names into."""
    habits: dict[str, StemUsage] = {}

    @field_serializer("words")
    def _in_order(self, words: frozenset[str]) -> list[str]:
        """So that the same fit gives the same file."""
        return sorted(words)

    def stems(self, text: str) -> list[str]:
        said = (word[:LONGEST_STEMMED] for word in words(text))
        return [stem(piece) for word in said for piece in pieces(word, self.words)]

    def of(self, stem: str) -> StemUsage:
        return self.habits.get(stem, _RARE)
