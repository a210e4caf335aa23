"""Between a conversation and its tokens."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from jinja2 import TemplateError
from transformers import AutoTokenizer

from marsql_core.contracts.errors import InputError
from marsql_core.engines.port import Message, spells


class Tokenizer:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self.end_text: str = tokenizer.eos_token or ""
        self.end_tokens: set[int] = {self._tokenizer.eos_token_id} - {None}
        # Some tokenizers drop the space that starts a text, so new text is decoded after this.
        self._anchor = self.encode("a")
        self._anchor_length = len(self._decode(self._anchor))
        self.spellings = lru_cache(maxsize=256)(self._spellings)

    @classmethod
    def load(cls, model: Path | str) -> Self:
        return cls(AutoTokenizer.from_pretrained(model))

    def prompt(self, messages: Sequence[Message], thinking: bool | None = None) -> list[int]:
        return self.encode(self.render(messages, thinking))

    def render(self, messages: Sequence[Message], thinking: bool | None = None) -> str:
        # Templates trim and close a message, so one that is to be continued goes around them.
        opened = bool(messages) and messages[-1].role == "assistant"
        closed, opening = (messages[:-1], messages[-1].content) if opened else (messages, "")
        if not closed:
            raise InputError("A conversation needs a message for the model to answer.")
        try:
            text: str = self._tokenizer.apply_chat_template(
                [{"role": message.role, "content": message.content} for message in closed],
                add_generation_prompt=True,
                tokenize=False,
                **({} if thinking is None else {"enable_thinking": thinking}),
            )
        except TemplateError as error:
            raise InputError(f"The model's chat template refuses this prompt: {error}") from None
        # A lone surrogate, which JSON can carry, has no bytes for the tokenizer to read.
        return (text + opening).encode(errors="replace").decode()

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def encode_continuation(self, text: str) -> list[int]:
        """The tokens that add this text to others: some tokenizers begin a text with a space."""
        return self.encode(self.end_text + text)[bool(self.end_text) :]

    def text(self, tokens: list[int], special: bool = False) -> str:
        """What these tokens add to a text."""
        return self._decode(self._anchor + tokens, special)[self._anchor_length :]

    def _spellings(self, words: tuple[str, ...]) -> dict[str, list[int]]:
        """The tokens that spell each word."""
        found: dict[str, list[int]] = {word: [] for word in words}
        for token, text in enumerate(self._vocabulary):
            if (word := spells(text, words)) is not None:
                found[word].append(token)
        return found

    @cached_property
    def _vocabulary(self) -> list[str]:
        return [self._decode([token]) for token in range(len(self._tokenizer))]

    def _decode(self, tokens: list[int], special: bool = False) -> str:
        # The backend is many times faster than its wrapper, and never tidies spaces away.
        backend = self._tokenizer.backend_tokenizer
        return str(backend.decode(tokens, skip_special_tokens=not special))
