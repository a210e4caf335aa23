"""From marked records to the figures of a score."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

from marsql_core.contracts.data import Data
from marsql_core.contracts.errors import BrokenPlugin
from marsql_core.selection.ranking import rank
from marsql_core.selection.selectors import SELECTORS
from marsql_evaluation.calibration import Calibration, calibrate
from marsql_evaluation.records import Metric, Outcome, Record
from marsql_evaluation.statistics import wilson_interval

log = logging.getLogger(__name__)


class Share(Data):
    total: int
    correct: int
    accuracy: float
    """From 0 to 100."""
    interval: tuple[float, float]
    """At 95%."""

    @staticmethod
    def of(verdicts: Iterable[bool]) -> "Share":
        counts = Counter(verdicts)
        total, correct = counts.total(), counts[True]
        return Share(
            total=total,
            correct=correct,
            accuracy=100 * correct / total if total else 0,
            interval=wilson_interval(correct, total),
        )


class Candidates(Data):
    """For predictions with several candidates a question."""

    n: int
    first_sample: Share
    pass_at_n: Share
    """Some candidate is right. This is a ceiling, not an accuracy."""
    selectors: dict[str, Share]


class Cost(Data):
    """Means for one question."""

    prompt_tokens: float
    completion_tokens: float
    seconds: float


class GoldFailure(Data):
    number: int
    """The question's place in its file, from 1."""
    message: str


class Score(Share):
    metric: Metric
    verdicts: list[int | None]
    """1, 0, or null for a skipped question, in the order of the questions."""
    skipped: int
    outcomes: dict[Outcome, int]
    gold_failures: list[GoldFailure]
    warnings: dict[str, int]
    by_difficulty: dict[str, Share]
    by_database: dict[str, Share]
    by_turn: dict[str, Share] = {}
    """For conversations: their `first` questions, and each `follow-up`."""
    oracle_schema: bool
    from_memory: int
    """How many were answered by a confirmed query, with no model."""
    candidates: Candidates | None
    grounding_recall: Share | None
    """The questions for which the model was shown every gold table and column."""
    calibration: Calibration | None
    cost: Cost | None


def is_right(record: Record, metric: Metric) -> bool:
    return record.marks[metric].picked == "right"


def picks_right(record: Record, metric: Metric, selector: str, n: int | None = None) -> bool:
    """Whether a selector would be right, given the first `n` trajectories."""
    outcomes = record.marks[metric].trajectories
    ranked = rank(record.trajectories[:n], selector, record.example.question)
    if not (ranked and ranked[0].votes):
        return not record.example.sql
    return outcomes[ranked[0].trajectories[0]] == "right"


def selectors_for(records: Sequence[Record]) -> list[str]:
    """Those that can be replayed on these records with no model."""
    found = [trajectory for record in records for trajectory in record.trajectories]
    at_hand = {
        "scores": any(t.score is not None for t in found),
        None: True,
        "fits": any(t.fit is not None for t in found),
    }
    selectors = sorted(SELECTORS.working().items(), reverse=True)
    return [
        name
        for needs in at_hand
        for name, selector in selectors
        if at_hand[needs]
        and selector.needs == needs
        and not selector.compare
        and _works_on(records, name)
    ]


def _works_on(records: Sequence[Record], selector: str) -> bool:
    """A plug-in that fails loses its own row, and not the score."""
    try:
        for record in records if not SELECTORS.is_ours(selector) else ():
            for count in range(len(record.trajectories)):
                rank(record.trajectories[: count + 1], selector)
    except BrokenPlugin as error:
        log.warning("%s", error)
        return False
    return True


def count_warnings(records: Sequence[Record]) -> dict[str, int]:
    return Counter(warning.code for record in records for warning in record.warnings)


def summarise(records: Sequence[Record], metric: Metric, oracle_schema: bool = False) -> Score:
    marked = [record for record in records if metric in record.marks]

    def by(key: Callable[[Record], str | None]) -> dict[str, Share]:
        groups = defaultdict(list)
        for record in marked:
            if name := key(record):
                groups[name].append(is_right(record, metric))
        return {name: Share.of(groups[name]) for name in sorted(groups, key=_easiest_first)}

    verdicts = {record.index: int(is_right(record, metric)) for record in marked}
    missed = [gaps for record in marked if (gaps := record.missed_by_grounding()) is not None]
    return Score(
        **vars(Share.of(is_right(record, metric) for record in marked)),
        metric=metric,
        verdicts=[verdicts.get(index) for index in range(records[-1].index + 1 if records else 0)],
        warnings=count_warnings(records),
        skipped=len(records) - len(marked),
        outcomes=Counter(record.marks[metric].picked for record in marked),
        gold_failures=[
            GoldFailure(number=record.index + 1, message=message)
            for record in marked
            if (message := record.marks[metric].gold_error)
        ],
        by_difficulty=by(lambda record: record.example.difficulty),
        by_database=by(lambda record: record.example.database),
        by_turn=by(_turn) if any(record.example.earlier for record in marked) else {},
        oracle_schema=oracle_schema,
        from_memory=sum(record.source == "memory" for record in marked),
        candidates=_candidates([r for r in marked if r.source == "model"], metric),
        grounding_recall=Share.of(not gaps for gaps in missed) if missed else None,
        calibration=calibrate(
            [
                (r.confidence, is_right(r, metric))
                for r in marked
                if r.sql and r.confidence is not None
            ]
        ),
        cost=_cost(marked),
    )


def _turn(record: Record) -> str:
    return "follow-up" if record.example.earlier else "first"


_DIFFICULTIES = ["easy", "simple", "medium", "moderate", "hard", "challenging", "extra"]


def _easiest_first(name: str) -> tuple[int, str]:
    return _DIFFICULTIES.index(name) if name in _DIFFICULTIES else len(_DIFFICULTIES), name


def _candidates(records: Sequence[Record], metric: Metric) -> Candidates | None:
    outcomes = [record.marks[metric].trajectories for record in records]
    if not any(outcomes):
        return None
    return Candidates(
        n=max(map(len, outcomes)),
        first_sample=Share.of(each[:1] == ["right"] for each in outcomes),
        pass_at_n=Share.of("right" in each for each in outcomes),
        selectors={
            selector: Share.of(picks_right(record, metric, selector) for record in records)
            for selector in selectors_for(records)
        },
    )


def _cost(records: Sequence[Record]) -> Cost | None:
    usages = [record.usage for record in records if record.usage]
    if not usages:
        return None
    return Cost(**{name: fmean(getattr(u, name) for u in usages) for name in Cost.model_fields})
