"""Live progress on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress
from rich.text import Text

from marsql.cli.display import err
from marsql_core.contracts.answers import Progress, Started, StopReason
from marsql_core.contracts.ports import Listener

LINE_EVERY_S = 10

_STAGES = {
    "grounding": "Choosing tables",
    "generation": "Writing and running SQL",
    "critique": "Criticising queries",
    "fixing": "Fixing queries",
    "validation": "Checking candidates",
    "selection": "Comparing candidates",
    "summary": "Putting it in words",
}


@contextmanager
def live_progress() -> Iterator[Listener]:
    """A trajectory shows as the number of turns that it has taken, then as ✓ or ✗."""
    turns: list[int] = []
    marks: list[Text] = []
    ran: set[int] = set()

    def listen(event: Started | Progress) -> None:
        if isinstance(event, Started):
            turns.extend([0] * event.trajectories)
            marks.extend([Text("·", "dim")] * event.trajectories)
            return
        number = event.trajectory
        if number is None:
            if not err.is_terminal:
                err.print(f"{_STAGES[event.stage]}…")
        elif event.turn:
            turns[number] += 1
            (ran.add if event.turn.status == "ok" else ran.discard)(number)
            marks[number] = Text(str(turns[number]), "cyan" if number in ran else "yellow")
        elif (event.stop_reason == StopReason.SOLUTION and number in ran) or (
            event.fix and event.fix.kept
        ):
            marks[number] = Text("✓", "green")
        elif event.stop_reason not in (None, StopReason.CANCELLED):
            marks[number] = Text("✗", "red")
        status.update(Text(" ").join([Text(f"{_STAGES[event.stage]:<24}"), *marks]))

    with err.status("Starting") as status:
        yield listen


@contextmanager
def counting(what: str, total: int, done: int) -> Iterator[Callable[[object], None]]:
    """A bar with the time left; in a log, a line now and then."""
    bar = progress.Progress(
        what,
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=err,
        disable=not err.is_terminal,
        speed_estimate_period=3600,
    )
    bar.add_task(what, total=total, completed=done)
    [task], told = bar.tasks, time.monotonic()

    def step(_: object) -> None:
        nonlocal told
        bar.advance(task.id)
        if not err.is_terminal and (time.monotonic() - told > LINE_EVERY_S or task.finished):
            told = time.monotonic()
            seconds = (task.elapsed or 0) / (task.completed - done) * (total - task.completed)
            err.print(f"{what}: {task.completed:.0f}/{total}, about {seconds / 60:.0f} min left")

    with bar:
        yield step
