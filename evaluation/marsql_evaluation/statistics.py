"""How far an accuracy, or a difference between two, can be trusted."""

import math

_Z = 1.959964


def wilson_interval(correct: int, total: int) -> tuple[float, float]:
    """The 95% interval of an accuracy, from 0 to 100. It holds up for small samples too."""
    if not total:
        return 0.0, 100.0
    centre = correct + _Z**2 / 2
    spread = _Z * math.sqrt(correct * (total - correct) / total + _Z**2 / 4)
    scale = 100 / (total + _Z**2)
    return max(0.0, (centre - spread) * scale), min(100.0, (centre + spread) * scale)


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value of two systems being equally good on the same questions.

    The arguments count the questions that only that system got right.
    """
    disputed = only_first + only_second
    tail = sum(math.comb(disputed, k) for k in range(min(only_first, only_second) + 1))
    return min(1.0, 2 * tail / (1 << disputed))
