"""Jobs of one turn, in which the model reasons or plans and then writes a fenced query."""

from dataclasses import dataclass
from typing import Any

from marsql_core.contracts.answers import StopReason, Turn
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.ports import Rollout
from marsql_core.engines.port import Message, Sampling
from marsql_core.prompting.briefing import briefing
from marsql_core.prompting.prompts import Prompts, unescape
from marsql_core.prompting.schema_text import SchemaFormat
from marsql_generation.episode import GUIDED_STOPS, GUIDED_TOKENS, Finish
from marsql_generation.policy import Policy
from marsql_generation.replies import read_fenced
from marsql_generation.views import guided_task, guided_view, lead_in

BLANK_TOKENS = 16


@dataclass(frozen=True)
class JobFormat:
    sampling: Sampling
    """The paper's."""
    opening: str = ""
    """How the reply begins, on an engine that can continue a message."""
    blanks: tuple[str, ...] = ()
    """The beginnings of the lines that a guided model completes before its query."""
    around_query: tuple[str, str] = ("```sql\n", "\n```")
    schema_text: SchemaFormat | None = None
    """What the job's public weights were trained on, whatever the style says."""


FORMATS: dict[Job, JobFormat] = {
    "planner": JobFormat(
        Sampling(max_tokens=1024, temperature=1.0),
        blanks=("Selection:", "Conditions:", "Tables:"),
    ),
    "fixer": JobFormat(Sampling(max_tokens=1024)),
    "sql-r1": JobFormat(
        Sampling(max_tokens=2048, temperature=0.8),
        opening="<think>\n",
        blanks=("To answer this, I need",),
        around_query=("</think>\n<answer>\n```sql\n", "\n```\n</answer>"),
        schema_text="commented",
    ),
}


class SingleTurn:
    """Like an Episode, it holds the `turns` and the `text` so far, and any `remark`."""

    def __init__(self, prompts: Prompts, rollout: Rollout, **shown: Any) -> None:
        self._form = FORMATS[rollout.job]
        self._style = style = prompts.style
        self._comment = lead_in(rollout)
        schema, form = rollout.grounded_schema, self._form.schema_text or style.schema_text
        task = rollout.task
        if style.guided:
            task, schema, form = guided_task(rollout), guided_view(rollout), style.schema_text
        self._prompt = prompts.opening(**briefing(task, schema, rollout.values, form), **shown)
        self.turns: list[Turn] = []
        self.remark: str | None = None
        self.text = self._form.opening if style.inline or style.guided else ""

    async def take(self, policy: Policy) -> Finish:
        ending = await (self._guide if self._style.guided else self._let_write)(policy)
        reply = read_fenced(self.text)
        sql = unescape(reply.sql.removeprefix(self._comment).strip())
        if ending == StopReason.DECLINED or (ending and reply.unclosed):
            sql = ""
        thought = reply.thought or reply.words
        self.turns.append(
            Turn(thought=thought, action="solution" if sql else None, sql=sql or None)
        )
        self.remark = None if sql or ending else reply.words or None
        return Finish(StopReason.SOLUTION, sql) if sql else Finish(ending or StopReason.TURN_LIMIT)

    async def _let_write(self, policy: Policy) -> StopReason | None:
        completion = await policy.complete(self._conversation(), ())
        self.text += completion.text
        return StopReason.TOKEN_LIMIT if completion.finish == "length" else None

    async def _guide(self, policy: Policy) -> StopReason | None:
        for blank in self._form.blanks:
            self.text += blank
            line = await policy.complete(self._conversation(), ("\n", "```", "<"), BLANK_TOKENS)
            self.text += f"{line.text.rstrip()}\n"
        before, after = self._form.around_query
        self.text += before + self._comment
        if not (word := await policy.first_word(self._conversation(), may_decline=True)):
            return StopReason.DECLINED
        self.text += word
        completion = await policy.complete(self._conversation(), GUIDED_STOPS, GUIDED_TOKENS)
        self.text += completion.text
        if completion.finish == "length":
            return StopReason.TOKEN_LIMIT
        self.text += after
        return None

    def _conversation(self) -> list[Message]:
        return self._prompt + ([Message("assistant", self.text)] if self.text else [])
