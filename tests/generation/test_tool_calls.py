import json

import pytest

from marsql_core.contracts.data import Tokens
from marsql_core.engines.port import Completion
from marsql_generation.tool_calls import read_call

SQL = "SELECT '{a}' FROM t WHERE name = 'O''Hara'"
CALL = {"name": "submit_sql", "arguments": {"query": SQL}}


def read(text):
    return read_call(Completion(text, "stop", None, Tokens()))


@pytest.mark.parametrize(
    "written",
    [
        f"<tool_call>\n{json.dumps(CALL)}\n</tool_call>",
        f"<tool_call>{json.dumps(CALL)}",
        json.dumps(CALL),
        json.dumps(CALL, indent=2),
        f"```json\n{json.dumps(CALL)}\n```",
        repr(CALL),
        repr({"type": "function", "function": CALL}),
        repr({"type": "function", "function": CALL}) + "} (Note: that is the call.)",
        json.dumps({"arguments": CALL["arguments"], "name": "submit_sql"}),
        json.dumps({"name": "submit_sql", "parameters": CALL["arguments"]}),
        json.dumps({"name": "submit_sql", "arguments": json.dumps(CALL["arguments"])}),
    ],
)
def test_a_call_is_read_however_it_is_written(written):
    reply, message = read(f"It's about names.\n\n{written}")
    assert (reply.action, reply.sql, reply.words) == ("solution", SQL, "It's about names.")
    assert "Note" not in message.content


@pytest.mark.parametrize(
    "text",
    [
        f"<think>{json.dumps(CALL)}</think> I am not sure.",
        'The row is {"name": "Ada"}.',
        json.dumps(CALL)[:-8],
        "{" * 3000,
        "{[1]: {2}}",
    ],
)
def test_a_draft_or_other_braces_are_no_call(text):
    assert read(text) is None
