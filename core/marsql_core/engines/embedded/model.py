"""The network, and what it has computed for each slot of the cache."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig

from marsql_core.contracts.models import Precision
from marsql_core.engines.embedded.attention import Chunk, Step
from marsql_core.engines.embedded.hardware import best_device, fastest_precision
from marsql_core.engines.embedded.network import has_experts, load_network
from marsql_core.prompting.styles import CHECKPOINT_STYLE
from marsql_core.settings.sections import EngineSettings


class Model:
    """A slot holds a token's keys and values, and also its last hidden state.

    That is a few percent more memory, and a prompt that is cached then needs no forward pass.
    """

    def __init__(self, folder: Path, settings: EngineSettings) -> None:
        device = torch.device(settings.device or best_device())
        config = AutoConfig.from_pretrained(folder)
        self.context = _context(config, settings.context_tokens)
        is_ours = (folder / CHECKPOINT_STYLE).is_dir()
        auto = fastest_precision(device.type, is_ours and config.dtype == torch.float32)
        if auto == "int8" and has_experts(config):
            auto = "float32"
        self.precision: Precision = auto if settings.dtype == "auto" else settings.dtype
        self._network = load_network(folder, config, device, self.precision)
        dtype = torch.float32 if self.precision == "int8" else getattr(torch, self.precision)
        ends = self._network.generation_config.eos_token_id
        self.end_tokens: set[int] = {ends} if isinstance(ends, int) else set(ends or ())

        self._layers, self._heads = config.num_hidden_layers, config.num_key_value_heads
        self._width: int = config.hidden_size
        self._dim = getattr(config, "head_dim", None) or self._width // config.num_attention_heads
        self._hidden = torch.empty(0, dtype=dtype, device=device)
        numbers = self._layers * 2 * self._heads * self._dim + self._width
        self.allocate(settings.cache_bytes // (numbers * self._hidden.element_size()))

    @property
    def capacity(self) -> int:
        return len(self._hidden)

    def allocate(self, slots: int) -> None:
        """Start over with an empty cache."""
        cache = self._hidden.new_empty(self._layers, 2, self._heads, slots, self._dim)
        self._cache, self._hidden = cache, self._hidden.new_empty(slots, self._width)

    def fill(self, chunks: Sequence[Chunk]) -> None:
        step = Step(chunks, self._cache)
        output = self._network.base_model(
            step.tokens[None], position_ids=step.positions[None], use_cache=False, step=step
        )
        self._hidden[step.slots] = output.last_hidden_state[0]

    def logits(self, slots: list[int]) -> Tensor:
        """For the token that follows each of these slots."""
        rows = {slot: row for row, slot in enumerate(dict.fromkeys(slots))}
        logits: Tensor = self._network.lm_head(self._hidden[list(rows)]).float()
        return logits if len(rows) == len(slots) else logits[[rows[slot] for slot in slots]]


def _context(config: Any, cap: int | None) -> int:
    """The longest sequence for which every token attends to all before it, in the same way."""
    limits = [config.max_position_embeddings, cap]
    if "sliding_attention" in (getattr(config, "layer_types", None) or ["sliding_attention"]):
        limits.append(getattr(config, "sliding_window", None))
    if config.rope_parameters["rope_type"] == "longrope":
        # Past this length the rotation of earlier tokens changes too, which no cache survives.
        limits.append(config.rope_parameters["original_max_position_embeddings"])
    return int(min(limit for limit in limits if limit))
