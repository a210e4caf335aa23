"""The episode's two actions as tools that a model calls."""

from dataclasses import replace

from pydantic import ValidationError

from marsql_core.contracts.data import Data
from marsql_core.engines.port import Completion, Message, Tool, ToolCall
from marsql_core.engines.reasoning import split_reasoning
from marsql_core.engines.written_calls import written_call
from marsql_generation.query_text import bare_sql
from marsql_generation.replies import Action, ParsedReply

_QUERY = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
TOOLS = (
    Tool("run_sql", "Run a query to look at the data.", _QUERY),
    Tool("submit_sql", "Give the query that answers the question.", _QUERY),
)
_ACTIONS: dict[str, Action] = {"run_sql": "sql", "submit_sql": "solution"}


class _Arguments(Data):
    query: str


def read_call(completion: Completion) -> tuple[ParsedReply, Message] | None:
    """The turn, and the message that stands for it from now on; None if no tool was called."""
    text = completion.text
    if call := completion.tool_call:
        reply = _reply(f"{text}\n{call.name}({call.arguments})".lstrip(), text, call)
        # Servers refuse to be sent arguments that are not JSON.
        return reply, Message(
            "assistant", text, call if reply.sql else replace(call, arguments="{}")
        )
    if written := written_call(text, TOOLS):
        # A server that does not parse a call would not render one either, so it stays text.
        call, place = written
        reply = _reply(text[: place.stop], text[: place.start], call)
        return reply, Message("assistant", reply.text)
    return None


def _reply(text: str, before: str, call: ToolCall) -> ParsedReply:
    reasoning, action = split_reasoning(before), _ACTIONS.get(call.name)
    try:
        sql = bare_sql(_Arguments.model_validate_json(call.arguments).query) if action else ""
    except ValidationError:
        sql = ""
    return ParsedReply(text, reasoning.thought, action, sql, words=reasoning.answer.strip())
