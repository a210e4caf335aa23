"""The ways of asking a model which columns a question needs."""

from dataclasses import dataclass

from marsql_core.concurrency import all_of
from marsql_core.contracts.data import Notice, Tokens
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.ports import Task
from marsql_core.contracts.schema import Schema, Table
from marsql_core.contracts.values import StoredValue
from marsql_core.engines.port import Completion, Message, Sampling
from marsql_core.prompting.briefing import briefing, knowledge
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.roles import Role
from marsql_core.prompting.schema_text import schema_text
from marsql_grounding.replies import read_columns, read_tables

SAMPLING = Sampling(max_tokens=512)


@dataclass(frozen=True)
class ColumnChoice:
    columns: dict[str, list[str]] | None
    """Of the tables that are kept; None if nothing could be read."""
    warnings: list[Notice]
    usage: Tokens


async def ask_about_all(
    role: Role, prompts: Prompts, task: Task, schema: Schema, values: list[StoredValue]
) -> ColumnChoice:
    """One call, in which a table is weighed against the others."""
    prompt = prompts.render("shortlist", **briefing(task, schema, values, "compact"))
    reply = await _reply(role, [Message("user", prompt)], task)
    warnings = await _token_warnings(role, [reply])
    if (named := read_tables(reply.text, schema)) is None:
        message = "The grounding agent's reply could not be read, so the ranker chose."
        unread = Notice(code="grounding_unread", message=message)
        return ColumnChoice(None, [unread, *warnings], reply.usage)
    everything = schema.column_names()
    kept = {name: columns or everything[name] for name, columns in named.items()}
    return ColumnChoice(kept, warnings, reply.usage)


async def ask_about_each(role: Role, prompts: Prompts, task: Task, schema: Schema) -> ColumnChoice:
    """MARS-SQL's way: a call for each table."""
    asked = [table_prompt(prompts, task, schema, table) for table in schema.tables]
    replies = await all_of(_reply(role, each, task) for each in asked)
    named = [read_columns(r.text, t) for r, t in zip(replies, schema.tables, strict=True)]
    usage = Tokens.total(reply.usage for reply in replies)
    return keep_named(schema, named, await _token_warnings(role, replies), usage)


def keep_named(
    schema: Schema, named: list[list[str] | None], warnings: list[Notice], usage: Tokens
) -> ColumnChoice:
    """`named` has each table's columns, or None where the reply about it could not be read."""
    everything = schema.column_names()
    if unread := named.count(None):
        message = f"The reply about {unread} of {len(named)} tables could not be read"
        warnings.insert(0, Notice(code="grounding_unread", message=f"{message}; they were kept."))
    # A missing table loses the question and a spare one costs a few tokens: in doubt, keep.
    kept = {
        name: columns or everything[name]
        for name, columns in zip(everything, named, strict=True)
        if columns != []
    }
    return ColumnChoice(kept, warnings, usage)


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
