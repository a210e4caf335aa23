"""A job of one turn as a form to fill in: the model completes each line, and then the query."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from marsql_core.contracts.answers import StopReason
from marsql_core.contracts.ports import Rollout
from marsql_core.prompting.prompts import Prompts
from marsql_generation.guided import query, views
from marsql_generation.policy import Policy
from marsql_generation.single_turn import FORMATS, SingleTurn

LINE_TOKENS = 16
THOUGHT = "To answer this, I need"


def begin(prompts: Prompts, rollout: Rollout, draft: Mapping[str, Any]) -> SingleTurn:
    form = FORMATS[rollout.job]
    headings = (THOUGHT,) if rollout.job == "sql-r1" else form.headings
    form = dataclasses.replace(form, headings=headings, schema_text=None)
    return SingleTurn(prompts, views.shown(rollout), draft, form, views.lead_in(rollout))


async def write(turn: SingleTurn, policy: Policy) -> StopReason | None:
    for heading in turn.form.headings:
        turn.text += heading
        line = await policy.complete(turn.conversation(), ("\n", "```", "<"), LINE_TOKENS)
        turn.text += f"{line.text.rstrip()}\n"
    before, after = turn.form.around_query
    turn.text += before + turn.lead_in
    if not (word := await query.first_word(policy, turn.conversation(), may_decline=True)):
        return StopReason.DECLINED
    turn.text += word
    completion = await policy.complete(turn.conversation(), query.STOPS, query.MOST_TOKENS)
    turn.text += completion.text
    if completion.finish == "length":
        return StopReason.TOKEN_LIMIT
    turn.text += after
    return None
