"""Where the curves and their axes fall in an SVG drawing."""

import math
from dataclasses import dataclass
from itertools import chain

from marsql_evaluation.report.curves import Curves

Point = tuple[float, float]


@dataclass(frozen=True)
class Frame:
    """Narrow enough that a phone shows its text at about full size."""

    width: int = 400
    height: int = 250
    left: int = 42
    right: int = 386
    top: int = 12
    bottom: int = 208


@dataclass(frozen=True)
class Chart:
    frame: Frame
    x_ticks: dict[int, float]
    y_ticks: dict[int, float]
    lines: dict[str, list[Point]]
    ceiling: list[Point]


def lay_out(curves: Curves) -> Chart:
    frame = Frame()
    levels = _levels([*curves.ceiling, *chain(*curves.selectors.values())])
    most = curves.counts[-1]

    def x(count: int) -> float:
        return round(frame.left + (frame.right - frame.left) * math.log(count, most), 1)

    def y(accuracy: float) -> float:
        share = (accuracy - levels[0]) / (levels[-1] - levels[0])
        return round(frame.bottom - (frame.bottom - frame.top) * share, 1)

    def line(accuracies: list[float]) -> list[Point]:
        return list(zip(map(x, curves.counts), map(y, accuracies), strict=True))

    # The last count need not be a power of two, and its label may then cover the one before.
    labelled = [n for n in curves.counts if n == most or frame.right - x(n) >= 20]
    return Chart(
        frame=frame,
        x_ticks={count: x(count) for count in labelled},
        y_ticks={level: y(level) for level in levels},
        lines={name: line(accuracies) for name, accuracies in curves.selectors.items()},
        ceiling=line(curves.ceiling),
    )


def _levels(accuracies: list[float]) -> range:
    """Round percentages that enclose the accuracies: at least two, and at most eight."""
    low, high = min(accuracies), max(accuracies)
    step = next(step for step in (1, 2, 5, 10, 20) if high - low <= 6 * step)
    first = min(step * math.floor(low / step), 100 - step)
    last = max(step * math.ceil(high / step), first + step)
    return range(first, last + 1, step)
