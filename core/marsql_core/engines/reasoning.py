"""Telling a model's reasoning from its answer, whatever tags mark it and whoever opened them."""

import re
from dataclasses import dataclass

_NAME = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|reflection|analysis|scratchpad)"
_TAG = re.compile(
    rf"""
      <(?P<slash>/)?(?P<name>{_NAME})>
    | (?-i:\[(?P<bracket_slash>/)?THINK\])      # Mistral
    | ◁(?P<triangle_slash>/)?think▷             # Kimi
    | <\|(?:begin_of_thought|START_THINKING)\|> | <\|channel\|>analysis<\|message\|>
    | <\|channel>thought
    | (?P<end> <\|(?:end_of_thought|END_THINKING)\|> | <\|channel\|>final<\|message\|>
             | <channel\|> )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CLOSING = ("slash", "bracket_slash", "triangle_slash", "end")


@dataclass(frozen=True)
class Reasoning:
    thoughts: list[str]
    answer: str
    """The text with spaces in place of each thought and its tags, so that positions hold."""
    unclosed: bool
    """The text ends inside a thought."""
    unopened: bool
    """It begins inside one, which the chat template opened."""

    @property
    def thought(self) -> str:
        return "\n".join(thought.strip() for thought in self.thoughts)


def split_reasoning(text: str) -> Reasoning:
    """A thought ends only at a tag of its own name, so it may mention or hold others.

    A closing tag with nothing to close shows that all before it was one thought: the template
    opened it, or it seemed to end early because it named its own tags.
    """
    spans: list[tuple[int, int]] = []
    thoughts: list[str] = []
    opened: re.Match[str] | None = None
    unopened = False
    for tag in _TAG.finditer(text):
        closes = any(tag.group(*_CLOSING))
        if opened:
            if closes and _name(tag) == _name(opened):
                spans.append((opened.start(), tag.end()))
                thoughts.append(text[opened.end() : tag.start()])
                opened = None
        elif _may_be_data(tag):
            continue
        elif closes:
            first = _TAG.match(text, len(text) - len(text.lstrip()))
            begun = first.end() if first and spans else 0
            spans, thoughts, unopened = [(0, tag.end())], [text[begun : tag.start()]], not begun
        else:
            opened = tag
    if opened:
        spans.append((opened.start(), len(text)))
        thoughts.append(text[opened.end() :])
    for start, end in spans:
        text = text[:start].ljust(end) + text[end:]
    return Reasoning(thoughts, text, opened is not None, unopened)


def answer_of(text: str) -> str:
    return split_reasoning(text).answer.strip()


def _name(tag: re.Match[str]) -> str:
    return (tag["name"] or "").lower()


def _may_be_data(tag: re.Match[str]) -> bool:
    """XML in a query's string: the tag has an everyday name, and a quote after it on its line."""
    before, after = tag.string[: tag.start()], tag.string[tag.end() :].partition("\n")[0]
    in_string = before.rpartition("\n")[2].count("'") % 2 == 1 and "'" in after
    return in_string and _name(tag) not in ("", "think")
