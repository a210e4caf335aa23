"""The ways of asking a model which columns a question needs."""

from dataclasses import dataclass

from marsql_core.concurrency import all_of
from marsql_core.contracts.data import Notice, Tokens
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.ports import Task
from marsql_core.contracts.schema import Schema, Table
from marsql_core.contracts.values import StoredValue
from marsql_core.engines.port import Completion, Message, Sampling
from marsql_core.engines.verdicts import yes_or_no
from marsql_core.prompting.briefing import briefing, knowledge
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.roles import Role
from marsql_core.prompting.schema_text import schema_text
from marsql_grounding.replies import read_columns, read_tables

SAMPLING = Sampling(max_tokens=512)
SHARE_OF_BEST = 0.5
"""A guided model keeps a table whose P(Yes) is at least this share of the highest. An untrained
model leans to Yes or to No for all tables alike, so a fixed threshold would keep all or none."""


@dataclass(frozen=True)
class Decision:
    columns: dict[str, list[str]] | None
    """Of the tables that are kept; None if nothing could be read."""
    warnings: list[Notice]
    usage: Tokens


async def ask_about_all(
    role: Role, prompts: Prompts, task: Task, schema: Schema, values: list[StoredValue]
) -> Decision:
    """One call, in which a table is weighed against the others."""
    prompt = prompts.render("shortlist", **briefing(task, schema, values, "compact"))
    reply = await _reply(role, [Message("user", prompt)], task)
    warnings = await _token_warnings(role, [reply])
    if (named := read_tables(reply.text, schema)) is None:
        message = "The grounding agent's reply could not be read, so the ranker chose."
        unread = Notice(code="grounding_unread", message=message)
        return Decision(None, [unread, *warnings], reply.usage)
    everything = schema.column_names()
    kept = {name: columns or everything[name] for name, columns in named.items()}
    return Decision(kept, warnings, reply.usage)


async def ask_about_each(role: Role, prompts: Prompts, task: Task, schema: Schema) -> Decision:
    """MARS-SQL's way: a call for each table."""
    everything = schema.column_names()
    asked = [table_prompt(prompts, task, schema, table) for table in schema.tables]
    named: list[list[str] | None]
    if prompts.style.guided:
        verdicts = await all_of(yes_or_no(role.engine, each, task.affinity) for each in asked)
        enough = SHARE_OF_BEST * max((verdict.yes or 0 for verdict in verdicts), default=0)
        named = [
            None if verdict.yes is None else columns if verdict.yes >= enough else []
            for columns, verdict in zip(everything.values(), verdicts, strict=True)
        ]
        warnings, usage = [], Tokens.total(verdict.usage for verdict in verdicts)
    else:
        replies = await all_of(_reply(role, each, task) for each in asked)
        named = [read_columns(r.text, t) for r, t in zip(replies, schema.tables, strict=True)]
        warnings = await _token_warnings(role, replies)
        usage = Tokens.total(reply.usage for reply in replies)
    if unread := named.count(None):
        message = f"The reply about {unread} of {len(named)} tables could not be read"
        warnings.insert(0, Notice(code="grounding_unread", message=f"{message}; they were kept."))
    # A missing table loses the question and a spare one costs a few tokens: in doubt, keep.
    kept = {
        name: columns or everything[name]
        for name, columns in zip(everything, named, strict=True)
        if columns != []
    }
    return Decision(kept, warnings, usage)


def table_prompt(prompts: Prompts, task: Task, schema: Schema, table: Table) -> list[Message]:
    alone = schema.replace(tables=[table.replace(foreign_keys=[])])
    return prompts.opening(
        question=task.question,
        evidence=knowledge(task),
        today=task.today,
        name=table.name,
        table=schema_text(alone, prompts.style.schema_text),
    )


async def _reply(role: Role, messages: list[Message], task: Task) -> Completion:
    try:
        return await role.engine.complete(messages, role.sampling(SAMPLING), (), task.affinity)
    except ContextFull:
        return Completion("", "stop", None, Tokens())


async def _token_warnings(role: Role, replies: list[Completion]) -> list[Notice]:
    cut_off = any(reply.finish == "length" for reply in replies)
    return [await role.out_of_tokens("grounding")] if cut_off else []
