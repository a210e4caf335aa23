"""Adding a summary to an Answer. Without one the Answer stands, and a warning says why."""

import asyncio

from marsql_core.contracts.answers import Answer, Progress
from marsql_core.contracts.data import Notice
from marsql_core.contracts.ports import SummaryRequest, Task, Validator
from marsql_core.prompting.result_text import ROWS_WHEN_LONG, with_short_cells
from marsql_orchestrator import metrics
from marsql_orchestrator.answering import ReceivedQuestion
from marsql_orchestrator.context import explain
from marsql_orchestrator.deadline import Until

LONGEST_S = 120.0
"""The answer is ready, so an engine that hangs must not hold it for all of the question's time."""


async def with_summary(received: ReceivedQuestion, answer: Answer, validator: Validator) -> Answer:
    if not (answer.sql and (result := answer.result)):
        return answer
    if result.truncated and not result.rows:
        return _without(answer, "unavailable", "max_rows leaves no row to speak of.")
    is_cut = result.truncated or len(result.rows) > ROWS_WHEN_LONG
    first = with_short_cells(result.replace(rows=result.rows[:ROWS_WHEN_LONG], truncated=is_cut))
    earlier = [turn.replace(rows="") for turn in received.recalled.earlier]
    task = Task(database=answer.database, question=answer.question, earlier=earlier)
    received.listener(Progress(stage="summary"))
    try:
        with metrics.measuring("summary"):
            async with received.deadline.allow(Until.SUMMARY), asyncio.timeout(LONGEST_S):
                request = SummaryRequest(task=task, sql=answer.sql, result=first)
                summary = await validator.summarise(request)
    except Exception as error:
        return _without(answer, "unavailable", str(explain(error)))
    received.spent.append(summary.usage)
    metrics.count_tokens("summary", summary.usage)
    answer = answer.replace(summary=summary.text, usage=received.usage(answer.usage.trajectories))
    if summary.text is None:
        return _without(answer, "dropped", "The result does not bear out what was written.")
    metrics.SUMMARIES.labels("written").inc()
    return answer


def _without(answer: Answer, outcome: str, cause: str) -> Answer:
    metrics.SUMMARIES.labels(outcome).inc()
    warning = Notice(code=f"summary_{outcome}", message=f"There is no summary. {cause}")
    return answer.replace(warnings=[*answer.warnings, warning])
