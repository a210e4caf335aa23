"""A tool call that a server left in a reply's text, as llama.cpp does with SmolLM3's.

Models write one as JSON or as a Python dict, with or without tags, a fence or an outer object.
"""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress

from pydantic import AliasChoices, Field, JsonValue

from marsql_core.contracts.data import Data
from marsql_core.engines.port import Tool, ToolCall
from marsql_core.engines.reasoning import split_reasoning

_PLAIN = r""" "(?:\\.|[^"\\])*+" | '(?:\\.|[^'\\])*+' | [^{}"'] """
_CALL = re.compile(
    rf"""
    (?: <tool_call>\s* | ```(?:json)?\s* )?
    (?: \{{ \W* type \W+ function \W+ function \W*? :\s* )?
    (?P<object> \{{ (?: {_PLAIN} | \{{ (?: {_PLAIN} )*+ \}} )*+ \}} )
    \}}* (?: \s*</tool_call> | \s*``` )?
    """,
    re.VERBOSE | re.DOTALL,
)


class _WrittenCall(Data):
    name: str
    arguments: JsonValue = Field(None, validation_alias=AliasChoices("arguments", "parameters"))


def written_call(text: str, tools: Sequence[Tool]) -> tuple[ToolCall, slice] | None:
    """The first call of one of the tools outside any thought, and where it stands."""
    for found in _CALL.finditer(split_reasoning(text).answer):
        call = _parse(found["object"])
        if call and any(tool.name == call.name for tool in tools):
            given = call.arguments
            arguments = given if isinstance(given, str) else json.dumps(given)
            return ToolCall("", call.name, arguments), slice(*found.span())
    return None


def _parse(text: str) -> _WrittenCall | None:
    with suppress(ValueError):
        return _WrittenCall.model_validate(json.loads(text, strict=False))
    with suppress(ValueError, SyntaxError, TypeError):
        return _WrittenCall.model_validate(ast.literal_eval(text))
    return None
