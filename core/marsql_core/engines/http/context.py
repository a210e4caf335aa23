"""Notices a prompt that a server cut, or would cut, without saying so. There is no tokenizer."""

import re
from collections.abc import Sequence

from marsql_core.contracts.errors import ContextFull
from marsql_core.engines.http.replies import ChatCompletion
from marsql_core.engines.port import Message
from marsql_core.engines.reasoning import answer_of

# Tokenizers split between words, and after three digits at the most.
_PIECE = re.compile(r"[^\W\d_]+|\d{1,3}")
_FIX = "Give the server a longer context, and set the engine's `context_tokens` to match."


def fewest_tokens(messages: Sequence[Message]) -> int:
    """A floor on the prompt's length. A chat template may drop the thoughts of earlier turns."""
    earlier = [
        answer_of(message.content) if message.role == "assistant" else message.content
        for message in messages[:-1]
    ]
    last = [message.content for message in messages[-1:]]
    return sum(len(_PIECE.findall(text)) for text in earlier + last)


def check_prompt(messages: Sequence[Message], context_tokens: int | None) -> None:
    if context_tokens and (floor := fewest_tokens(messages)) >= context_tokens:
        raise ContextFull(
            f"The prompt has at least {floor:,} tokens; "
            f"the context holds {context_tokens:,}. {_FIX}"
        )


def check_reply(
    messages: Sequence[Message], context_tokens: int | None, reply: ChatCompletion
) -> None:
    read, written = reply.tokens.prompt_tokens, reply.tokens.completion_tokens
    if context_tokens and (read >= context_tokens or read + written > context_tokens):
        raise ContextFull(
            f"The prompt and its reply took {read + written:,} tokens; "
            f"the context holds {context_tokens:,}. {_FIX}"
        )
    # Other servers refuse what does not fit, and some leave cached tokens out of their count.
    if reply.from_ollama and 0 < read < (floor := fewest_tokens(messages)):
        raise ContextFull(
            f"Ollama cut the prompt: it read {read:,} tokens of at least {floor:,}. {_FIX}"
        )
