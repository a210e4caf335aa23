"""Finding similar questions: the cosine of their words, weighted by rarity."""

from array import array
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from marsql_core.knowledge.wording import topic

SIMILAR = 0.45
"""In Spider train, 96% of paraphrases are at least this similar."""
PRIOR = 2
"""As if there were this many more questions, so that weights mean something from the first one."""


class QuestionIndex:
    """It only grows. Whoever uses a match must check that it still stands."""

    def __init__(self) -> None:
        self._serials = array("q")
        self._postings: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
        self._squares = np.zeros(0)
        """The squared length of each question's vector."""

    @property
    def last(self) -> int:
        return self._serials[-1] if self._serials else 0

    def add(self, questions: Iterable[tuple[int, str]]) -> None:
        """In the order of their serial numbers."""
        new = [(serial, topic(question)) for serial, question in questions]
        for serial, terms in new:
            for term in terms:
                self._postings[term].append(len(self._serials))
            self._serials.append(serial)
        # Weights drift slowly in a large index, so its old lengths can stand.
        if len(new) * 100 > len(self._serials):
            self._squares = self._sums(self._postings)
        elif new:
            self._squares = np.append(self._squares, [self._square(terms) for _, terms in new])

    def similar(self, question: str, most: int) -> list[int]:
        return [serial for serial, score in self.nearest(question, most) if score >= SIMILAR]

    def nearest(self, question: str, most: int) -> list[tuple[int, float]]:
        """Serial numbers with their similarity, from 0 to 1: the best first, then the newest."""
        terms = topic(question)
        shared = self._sums(term for term in terms if term in self._postings)
        places = np.flatnonzero(shared)
        scores = (shared[places] / np.sqrt(self._squares[places] * self._square(terms))).round(3)
        if len(scores) > most:
            good = scores >= np.partition(scores, -most)[-most]
            places, scores = places[good], scores[good]
        best = np.lexsort((places, scores))[::-1][:most]
        return [(self._serials[places[at]], float(scores[at])) for at in best]

    def _weight(self, term: str) -> float:
        """Squared. A word that no question has counts as if one did."""
        holders = len(self._postings.get(term, ())) or 1
        return float(np.log1p((len(self._serials) + PRIOR) / holders))

    def _square(self, terms: Iterable[str]) -> float:
        return sum(map(self._weight, terms))

    def _sums(self, terms: Iterable[str]) -> np.ndarray:
        sums = np.zeros(len(self._serials))
        for term in terms:
            sums[np.array(self._postings[term])] += self._weight(term)
        return sums
