"""Choosing the next token."""

import numpy as np
from numpy.typing import NDArray

from marsql_core.engines.port import Sampling

Logits = NDArray[np.float32]


def softmax(logits: Logits, temperature: float = 1.0) -> NDArray[np.float64]:
    weights: NDArray[np.float64] = np.exp((logits.astype(np.float64) - logits.max()) / temperature)
    return weights / float(weights.sum())


class Sampler:
    """One call's own stream of choices.

    Every token draws a random time at the rate of its probability, and the earliest wins. Unlike
    a point on the cumulative distribution, that winner all but never moves with the last bits of
    the logits, which vary with the shape of the batch.
    """

    def __init__(self, sampling: Sampling) -> None:
        self._sampling = sampling
        self._random = np.random.default_rng(sampling.seed and sampling.seed % 2**64)

    def choose(self, logits: Logits) -> int:
        sampling = self._sampling
        if sampling.temperature == 0:
            return int(logits.argmax())
        chances = softmax(logits, sampling.temperature)
        if 0 < sampling.top_k < len(chances):
            chances[chances < np.partition(chances, -sampling.top_k)[-sampling.top_k]] = 0
        nucleus = sampling.top_p * chances.sum()
        speeds = chances / self._random.standard_exponential(len(chances))
        # A winner outside the nucleus rules out all that are no likelier, so nothing is sorted.
        while True:
            winner = int(speeds.argmax())
            likelier = chances > chances[winner]
            if not likelier.any() or chances[likelier].sum() < nucleus:
                return winner
            speeds *= likelier
