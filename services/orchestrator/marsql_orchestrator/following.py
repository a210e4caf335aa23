"""What a follow-up is shown of the turn before it, besides that turn's question and query."""

from contextlib import suppress

from marsql_core.contracts.errors import Unavailable
from marsql_core.contracts.ports import Precedent
from marsql_core.prompting.result_text import result_text
from marsql_core.selection.reasons import ASKS
from marsql_orchestrator.answering import ReceivedQuestion
from marsql_orchestrator.deadline import Until

SHOWN_ROWS = 5


async def with_last_outcome(received: ReceivedQuestion) -> list[Precedent]:
    """The rows are those that the user saw. Where none were kept, the query is run again."""
    if (followed := received.recalled.followed) is None:
        return []
    *before, last = received.recalled.earlier
    if not last.sql:
        _, _, asked = (followed.reason.message if followed.reason else "").partition(ASKS)
        return [*before, last.replace(asked_back=asked)]
    result = followed.result if followed.sql == last.sql else None
    if result is None or (result.truncated and not result.rows):
        result = None
        with suppress(TimeoutError, Unavailable):
            result = await received.run(last.sql, Until.RECALL, "preview", SHOWN_ROWS)
    if result is None or not result.ok:
        return [*before, last]
    is_cut = result.truncated or len(result.rows) > SHOWN_ROWS
    first = result.replace(rows=result.rows[:SHOWN_ROWS], truncated=is_cut)
    return [*before, last.replace(rows=result_text(first))]
