"""Attention over the cache's slots, for the new tokens of many sequences packed in one row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

ATTENTION = "marsql_slots"


@dataclass(frozen=True, slots=True)
class Chunk:
    """Tokens of one sequence to run, and the slots of that sequence up to the last of them."""

    tokens: list[int]
    slots: list[int]

    @property
    def positions(self) -> range:
        return range(len(self.slots) - len(self.tokens), len(self.slots))


class Gather:
    """Reads the same slots from any layer, as keys and values of [kv heads, *slots, dim]."""

    def __init__(self, slots: Sequence[int] | Sequence[list[int]], cache: Tensor) -> None:
        _, _, heads, capacity, dim = cache.shape
        wanted = torch.tensor(slots, dtype=torch.long, device=cache.device)
        starts = torch.arange(2 * heads, device=cache.device) * capacity
        # Selecting whole rows of a matrix is torch's fastest gather on the CPU.
        self._rows = (starts[:, None] + wanted.flatten()).flatten()
        # One copy serves every layer in turn: fresh memory costs more than the copying does.
        self._copy = cache.new_empty(2, heads, *wanted.shape, dim)

    def __call__(self, layer: Tensor) -> Tensor:
        torch.index_select(layer.flatten(0, 2), 0, self._rows, out=self._copy.flatten(0, -2))
        return self._copy


class SingleSequence:
    """Any number of new tokens of one sequence."""

    def __init__(self, chunk: Chunk, cache: Tensor) -> None:
        self.chunks = [chunk]
        self._gather = Gather(chunk.slots, cache)
        shape = len(chunk.tokens), len(chunk.slots)
        self._mask = cache.new_full(shape, -torch.inf).triu(chunk.positions.start + 1)

    def attend(self, query: Tensor, layer: Tensor, scale: float) -> Tensor:
        keys, values = self._gather(layer)
        return scaled_dot_product_attention(
            query[None], keys[None], values[None], self._mask, scale=scale, enable_gqa=True
        )[0]


class SharedPrefixGroup:
    """One new token each of several sequences. The prefix that they share is read once."""

    def __init__(self, chunks: list[Chunk], shared: int, cache: Tensor) -> None:
        self.chunks = chunks
        tails = [chunk.slots[shared:] for chunk in chunks]
        width = max(map(len, tails))
        self._prefix = Gather(chunks[0].slots[:shared], cache)
        # Padding repeats a filled slot: an unfilled one may hold NaN, which no mask hides.
        self._tails = Gather([tail + tail[:1] * (width - len(tail)) for tail in tails], cache)
        lengths = torch.tensor([len(tail) for tail in tails], device=cache.device)
        self._padding = torch.arange(width, device=cache.device) >= lengths[:, None, None]

    def attend(self, query: Tensor, layer: Tensor, scale: float) -> Tensor:
        # In full precision, as fused attention is: some models' scores overflow 16 bits.
        prefix_keys, prefix_values = self._prefix(layer).float()
        tail_keys, tail_values = self._tails(layer).float()
        # [kv heads, sequences, query heads for each, dim]; the prefix sees one tall matrix a head.
        rows = torch.unflatten(query.float() * scale, 0, (len(prefix_keys), -1)).transpose(1, 2)
        on_prefix = (rows.flatten(1, 2) @ prefix_keys.mT).view(*rows.shape[:3], -1)
        on_tails = (rows @ tail_keys.mT).masked_fill_(self._padding, -torch.inf)
        weights = torch.cat([on_prefix, on_tails], -1).softmax(-1)
        shared = on_prefix.shape[-1]
        output: Tensor = (weights[..., :shared].flatten(1, 2) @ prefix_values).view(rows.shape)
        output += weights[..., shared:] @ tail_values
        return output.transpose(1, 2).flatten(0, 1).to(query.dtype)


class Step:
    """One forward pass: its tokens in order, and how they read and write the cache.

    The cache is [layers, 2, kv heads, slots, dim]: keys, then values.
    """

    def __init__(self, chunks: Sequence[Chunk], cache: Tensor) -> None:
        self._cache = cache
        self._groups: list[SingleSequence | SharedPrefixGroup] = [
            SingleSequence(chunk, cache) for chunk in chunks if len(chunk.tokens) > 1
        ]
        for members, shared in group_by_prefix([c for c in chunks if len(c.tokens) == 1]):
            if len(members) == 1:
                self._groups.append(SingleSequence(members[0], cache))
            else:
                self._groups.append(SharedPrefixGroup(members, shared, cache))
        self._sizes = [sum(len(chunk.tokens) for chunk in group.chunks) for group in self._groups]
        rows = [
            (token, position, chunk.slots[position])
            for group in self._groups
            for chunk in group.chunks
            for token, position in zip(chunk.tokens, chunk.positions, strict=True)
        ]
        columns = torch.tensor(rows, device=cache.device).T.contiguous()
        self.tokens, self.positions, self.slots = columns

    def attend(self, index: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Tensors are [heads, tokens, dim]."""
        layer = self._cache[index]
        # All write before any reads, so a chunk can follow a prefix that this same step fills.
        layer[:, :, self.slots] = torch.stack([key, value])
        queries = zip(self._groups, query.split_with_sizes(self._sizes, 1), strict=True)
        return torch.cat([group.attend(rows, layer, scale) for group, rows in queries], 1)


def group_by_prefix(chunks: list[Chunk]) -> Iterator[tuple[list[Chunk], int]]:
    """Groups with the length of their common prefix, chosen so that few slots are read."""

    def reads(members: list[Chunk], shared: int) -> int:
        return shared + len(members) * (max(len(chunk.slots) for chunk in members) - shared)

    members: list[Chunk] = []
    shared = 0
    for chunk in sorted(chunks, key=lambda chunk: chunk.slots):
        before = chunk.positions.start
        if members:
            limit = min(shared, before)
            common = next((i for i in range(limit) if chunk.slots[i] != members[0].slots[i]), limit)
            if reads([*members, chunk], common) < reads(members, shared) + len(chunk.slots):
                members, shared = [*members, chunk], common
                continue
            yield members, shared
        members, shared = [chunk], before
    if members:
        yield members, shared


def _forward(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    step: Step,
    **_: object,
) -> tuple[Tensor, None]:
    output = step.attend(module.layer_idx, query[0], key[0], value[0], scaling)
    return output.transpose(0, 1)[None], None


AttentionInterface.register(ATTENTION, _forward)
