"""Jobs of one turn, in which the model reasons or plans and then writes a fenced query."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from marsql_core.contracts.answers import StopReason, Turn
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.ports import Rollout
from marsql_core.engines.port import Message, Sampling
from marsql_core.prompting.briefing import briefing
from marsql_core.prompting.prompts import Prompts, unescape
from marsql_core.prompting.schema_text import SchemaFormat
from marsql_generation.episode import Finish
from marsql_generation.policy import Policy
from marsql_generation.query_text import as_comment
from marsql_generation.replies import read_fenced


@dataclass(frozen=True)
class JobFormat:
    sampling: Sampling
    """The paper's."""
    opening: str = ""
    """How the reply begins, on an engine that can continue a message."""
    headings: tuple[str, ...] = ()
    """The beginnings of the lines of a plan, which comes before the query."""
    around_query: tuple[str, str] = ("```sql\n", "\n```")
    schema_text: SchemaFormat | None = None
    """What the job's public weights were trained on, whatever the style says."""


FORMATS: dict[Job, JobFormat] = {
    "planner": JobFormat(
        Sampling(max_tokens=1024, temperature=1.0),
        headings=("Selection:", "Conditions:", "Tables:"),
    ),
    "fixer": JobFormat(Sampling(max_tokens=1024)),
    "sql-r1": JobFormat(
        Sampling(max_tokens=2048, temperature=0.8),
        opening="<think>\n",
        around_query=("</think>\n<answer>\n```sql\n", "\n```\n</answer>"),
        schema_text="commented",
    ),
}


class SingleTurn:
    """Like an Episode, it holds the `turns` and the `text` so far, and any `remark`."""

    def __init__(
        self,
        prompts: Prompts,
        rollout: Rollout,
        draft: Mapping[str, Any],
        form: JobFormat,
        lead_in: str,
    ) -> None:
        """`draft` is what the fixer is shown. `lead_in` may begin a query, and is no part of it."""
        self.form, self.lead_in = form, lead_in
        schema_text = form.schema_text or prompts.style.schema_text
        shown = briefing(rollout.task, rollout.grounded_schema, rollout.values, schema_text)
        self._prompt = prompts.opening(**shown, **draft)
        self.turns: list[Turn] = []
        self.remark: str | None = None
        self.text = form.opening

    def conversation(self) -> list[Message]:
        return self._prompt + ([Message("assistant", self.text)] if self.text else [])

    def finish(self, ending: StopReason | None) -> Finish:
        """Read the text. `ending` says why it stops, if the model did not end it."""
        reply = read_fenced(self.text)
        sql = unescape(reply.sql.removeprefix(self.lead_in).strip())
        if ending == StopReason.DECLINED or (ending and reply.unclosed):
            sql = ""
        thought = reply.thought or reply.words
        self.turns.append(
            Turn(thought=thought, action="solution" if sql else None, sql=sql or None)
        )
        self.remark = None if sql or ending else reply.words or None
        return Finish(StopReason.SOLUTION, sql) if sql else Finish(ending or StopReason.TURN_LIMIT)


def begin(prompts: Prompts, rollout: Rollout, draft: Mapping[str, Any]) -> SingleTurn:
    form = FORMATS[rollout.job]
    form = form if prompts.style.inline else replace(form, opening="")
    return SingleTurn(prompts, rollout, draft, form, as_comment(rollout.task.question))


async def write(turn: SingleTurn, policy: Policy) -> StopReason | None:
    completion = await policy.complete(turn.conversation(), ())
    turn.text += completion.text
    return StopReason.TOKEN_LIMIT if completion.finish == "length" else None
