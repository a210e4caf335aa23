"""Whether confidence means what it says."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import fmean

from marsql_core.contracts.data import Data

BANDS = 5


class Band(Data):
    """The answers whose confidence lies in one fifth of the scale."""

    low: float
    high: float
    total: int
    correct: int
    confidence: float
    """Their mean."""


class Calibration(Data):
    bands: list[Band]
    error: float
    """Expected calibration error: how far confidence is from accuracy, over the bands."""
    auroc: float | None
    """The chance that a right answer is more confident than a wrong one."""


def calibrate(answers: Sequence[tuple[float, bool]]) -> Calibration | None:
    """From each answer's confidence, and whether it was right."""
    if not answers:
        return None
    bands = []
    for number in range(BANDS):
        if inside := [a for a in answers if min(int(a[0] * BANDS), BANDS - 1) == number]:
            sure, right = zip(*inside, strict=True)
            bands.append(
                Band(
                    low=number / BANDS,
                    high=(number + 1) / BANDS,
                    total=len(inside),
                    correct=sum(right),
                    confidence=fmean(sure),
                )
            )
    error = sum(abs(band.correct - band.confidence * band.total) for band in bands) / len(answers)
    return Calibration(bands=bands, error=error, auroc=_auroc(answers))


def _auroc(answers: Sequence[tuple[float, bool]]) -> float | None:
    wrong = sorted(sure for sure, right in answers if not right)
    beaten = [
        (bisect_left(wrong, sure) + bisect_right(wrong, sure)) / 2
        for sure, right in answers
        if right
    ]
    return fmean(beaten) / len(wrong) if beaten and wrong else None
