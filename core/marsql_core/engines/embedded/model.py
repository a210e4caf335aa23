"""The network, and what it has computed for each slot of the cache."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from logging import CRITICAL
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import logging

from marsql_core.engines.embedded.attention import ATTENTION, Chunk, Step
from marsql_core.engines.embedded.linear import pack_linear_layers
from marsql_core.settings.sections import EngineSettings


class Model:
    """A slot holds a token's keys and values, and also its last hidden state.

    That is a few percent more memory, and a prompt that is cached then needs no forward pass.
    """

    def __init__(self, folder: Path, settings: EngineSettings) -> None:
        device = torch.device(settings.device or best_device())
        config = AutoConfig.from_pretrained(folder)
        self.context = _context(config, settings.context_tokens)
        dtype = getattr(torch, settings.dtype) if settings.dtype else _precision(device)
        self._network = _load_network(folder, config, device, dtype)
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
        logits: Tensor = self._network.lm_head(self._hidden[slots])
        return logits.float().cpu()


@contextmanager
def quietly() -> Iterator[None]:
    """Silence transformers for a while; the program around us may want to hear from it."""
    verbosity = logging.get_verbosity()
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    logging.set_verbosity(CRITICAL)
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def has_bfloat16(device: str) -> bool:
    """In hardware. Emulated, it is several times slower than float32."""
    if device == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def _precision(device: torch.device) -> torch.dtype:
    if device.type == "cpu":
        return torch.float32
    return torch.bfloat16 if has_bfloat16(device.type) else torch.float16


def _context(config: Any, cap: int | None) -> int:
    """The longest sequence for which every token attends to all before it, in the same way."""
    limits = [config.max_position_embeddings, cap]
    if "sliding_attention" in (getattr(config, "layer_types", None) or ["sliding_attention"]):
        limits.append(getattr(config, "sliding_window", None))
    if config.rope_parameters["rope_type"] == "longrope":
        # Past this length the rotation of earlier tokens changes too, which no cache survives.
        limits.append(config.rope_parameters["original_max_position_embeddings"])
    return int(min(limit for limit in limits if limit))


def _load_network(folder: Path, config: Any, device: torch.device, dtype: torch.dtype) -> Any:
    loaded: Any = AutoModelForCausalLM.from_pretrained(
        folder,
        config=config,
        dtype=dtype,
        attn_implementation=ATTENTION,
        output_loading_info=True,
    )
    network, report = loaded
    if report["missing_keys"]:
        # transformers would fill them with random numbers.
        raise ValueError(f"its weights lack {min(report['missing_keys'])}")
    network.requires_grad_(False).to(device)
    if device.type == "cpu" and (
        dtype == torch.float32 or (dtype == torch.bfloat16 and has_bfloat16("cpu"))
    ):
        pack_linear_layers(network)
    return network
