"""A score in a terminal."""

from collections.abc import Mapping

from rich import box
from rich.table import Column, Table

from marsql.cli.display import complain, counted, out, plain
from marsql_evaluation.records import Outcome
from marsql_evaluation.summary import Score, Share

_MISSES: dict[Outcome, str] = {
    "wrong": "gave other rows",
    "failed": "failed to run",
    "stopped": "stopped by the sandbox's guard or limits",
    "no_answer": "had no answer",
    "gold_failed": "had a failing gold query",
}


def _interval(share: Share) -> str:
    return f"{share.interval[0]:.1f} to {share.interval[1]:.1f}"


def _show_shares(title: str, shares: Mapping[str, Share]) -> None:
    figures = [Column(name, justify="right") for name in ("%", "95% interval", "Right", "Of")]
    table = Table(Column(title, min_width=30), *figures, box=box.SIMPLE_HEAD, show_edge=False)
    for name, share in shares.items():
        counts = f"{share.correct:,}", f"{share.total:,}"
        table.add_row(plain(name), f"{share.accuracy:.1f}", _interval(share), *counts)
    if shares:
        out.print("", table)


def show_warnings(counts: Mapping[str, int]) -> None:
    for code, count in counts.items():
        complain("Warning", f"{counted(count, 'answer')} came with the warning {code}.", "yellow")


def show_score(score: Score) -> None:
    out.print(
        f"[bold]{score.accuracy:.1f}%[/] under the {score.metric} metric: "
        f"{score.correct:,} of {score.total:,} (95% interval {_interval(score)})"
    )
    if score.oracle_schema:
        out.print("Oracle schema: the model was shown the gold columns.", style="bold yellow")
    if score.from_memory:
        out.print(f"{counted(score.from_memory, 'question')} answered from memory.")
    if score.skipped:
        out.print(f"{counted(score.skipped, 'question')} left out: the database is missing.")
    for outcome, meaning in _MISSES.items():
        if count := score.outcomes.get(outcome):
            out.print(f"{count:>7,} {meaning}")
    _show_shares("Turn", score.by_turn)
    _show_shares("Difficulty", score.by_difficulty)
    _show_shares("Database", score.by_database)
    stages = {"grounding recall": score.grounding_recall} if score.grounding_recall else {}
    if candidates := score.candidates:
        stages["first sample"] = candidates.first_sample
        stages |= {f"selector {name}": share for name, share in candidates.selectors.items()}
        stages[f"pass@{candidates.n} (a ceiling)"] = candidates.pass_at_n
    _show_shares("Stage", stages)
    if calibration := score.calibration:
        bands = {
            f"{band.low:g} to {band.high:g}, mean {band.confidence:.2f}": Share.of(
                n < band.correct for n in range(band.total)
            )
            for band in calibration.bands
        }
        _show_shares("Confidence", bands)
    if cost := score.cost:
        tokens = f"{cost.prompt_tokens:,.0f} prompt and {cost.completion_tokens:,.0f} new tokens"
        out.print(f"\nA question took {tokens}, and {cost.seconds:.1f} s.")
    show_warnings(score.warnings)
    for failure in score.gold_failures:
        complain(f"The gold query of question {failure.number} fails", failure.message, "yellow")
