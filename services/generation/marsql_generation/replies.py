"""Reading what a model wrote in one turn."""

import re
from dataclasses import dataclass
from typing import Literal

from marsql_core.engines.reasoning import split_reasoning
from marsql_core.sql.text import normalise
from marsql_generation.query_text import bare_sql, is_statement

Action = Literal["sql", "solution"]

_TAG = re.compile(r"</?(?:think|sql|solution|observation)>", re.IGNORECASE)
_OPENERS: dict[str, Action] = {"<sql>": "sql", "<solution>": "solution"}
_BLOCK = re.compile(
    r"```(?:(?:\w*sql\w*|duckdb|postgres)\b|\w*(?=\r?\n))?(?P<sql>.*?)"
    r"""(?:(?P<end>```(?![`'"\w])|</answer>)|\Z)""",
    re.IGNORECASE | re.DOTALL,
)
_UNFENCED = re.compile(r"<answer>(?P<sql>.*?)(?P<end></answer>)", re.DOTALL)


@dataclass(frozen=True)
class ParsedReply:
    text: str
    """What stands of the turn: it ends with the first action, or before a made-up observation."""
    thought: str
    action: Action | None = None
    sql: str = ""
    unclosed: Literal["think", "action"] | None = None
    """The block that the text ended inside."""
    words: str = ""
    """What it says outside its thoughts, before any query."""


def read_reply(text: str) -> ParsedReply:
    """Find the first action that is not part of a thought, or else a lone fenced query."""
    answer = split_reasoning(text).answer
    tags = list(_TAG.finditer(answer))
    outer: re.Match[str] | None = None
    for tag, end in zip(tags, [*tags[1:], None], strict=False):
        name = tag[0].lower()
        if name == "<observation>":
            return read_reply(text[: tag.start()].rstrip())
        if name not in _OPENERS:
            continue
        first, outer = outer or tag, None
        upto = end.start() if end else len(text)
        block = text[tag.end() : upto]
        if block != answer[tag.end() : upto]:
            continue  # prose that mentions the tag, and then thinks
        sql = bare_sql(block)
        if end and end[0].lower() in _OPENERS and not is_statement(sql):
            outer = None if block.strip() else first  # one inside the other, or else a mention
            continue
        if sql:
            action = _OPENERS[first[0].lower()]
            closing = f"</{_OPENERS[name]}>" + f"</{action}>" * (first is not tag)
            thought = split_reasoning(text[:upto]).thought
            words = _words(answer[: first.start()])
            unclosed: Literal["action"] | None = None if end else "action"
            return ParsedReply(text[:upto] + closing, thought, action, sql, unclosed, words)
    blocks = _statements(_BLOCK, answer)
    queries = {normalise(block["sql"]) for block in blocks}
    # A fenced definition is the model explaining the schema.
    lone = len(queries) == 1 and not min(queries).startswith("create")
    return _from_block(text, blocks[0] if lone else None)


def read_fenced(text: str) -> ParsedReply:
    """For a job of one turn. The last statement counts: models explain theirs with fragments."""
    thought, tag, rest = text.rpartition("<answer>")
    if tag and split_reasoning(text).unclosed and rest.rstrip().endswith("</answer>"):
        text = f"{thought}</think>{tag}{rest}"  # it ends in an answer, and forgot only the tag
    answer = split_reasoning(text).answer
    blocks = _statements(_BLOCK, answer) or _statements(_UNFENCED, answer)
    return _from_block(text, blocks[-1] if blocks else None)


def _statements(pattern: re.Pattern[str], answer: str) -> list[re.Match[str]]:
    return [block for block in pattern.finditer(answer) if is_statement(block["sql"])]


def _from_block(text: str, block: re.Match[str] | None) -> ParsedReply:
    reasoning = split_reasoning(text)
    words = _words(reasoning.answer[: block.start() if block else None])
    if block is None or reasoning.unclosed:
        unclosed: Literal["think"] | None = "think" if reasoning.unclosed else None
        return ParsedReply(text, reasoning.thought, unclosed=unclosed, words=words)
    sql = block["sql"].strip()
    return ParsedReply(
        text, reasoning.thought, "solution", sql, None if block["end"] else "action", words
    )


def _words(answer: str) -> str:
    return re.sub(r"</?(?:think|sql|solution|answer)>|```\w*\s*\Z", "", answer).strip()


def pending_close(thought: str) -> str | None:
    """The closing tag of an action that a thought mentions last, and leaves open."""
    tags = [tag.lower() for tag in _TAG.findall(thought)]
    return f"</{tags[-1][1:]}" if tags and tags[-1] in _OPENERS else None
