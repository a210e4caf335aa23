"""Choosing the next token of a whole batch at once, on the model's device."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from marsql_core.engines.port import Sampling

BLOCK = 256
"""A block of this many tokens is drawn first, and then a token in it."""


class Sampler:
    """One call's settings, and its own stream of random numbers."""

    def __init__(self, sampling: Sampling) -> None:
        self.sampling = sampling
        self.random = np.random.default_rng(sampling.seed and sampling.seed % 2**64)


def choose(logits: Tensor, samplers: Sequence[Sampler]) -> list[int]:
    """A token for each row.

    Each contender draws a random time at the rate of its probability, and the earliest wins.
    Unlike a point on the cumulative distribution, that winner all but never moves with the last
    bits of the logits, which vary with the shape of the batch. Racing blocks first takes hundreds
    of random numbers, where racing every token would take the vocabulary's size.
    """
    settings = [sampler.sampling for sampler in samplers]
    if not any(each.temperature for each in settings):
        return logits.argmax(1).tolist()
    calls, vocabulary = logits.shape
    weights = logits.new_zeros(calls, math.ceil(vocabulary / BLOCK), BLOCK)
    tokens = weights.view(calls, -1)[:, :vocabulary]
    temperatures = logits.new_tensor([[max(each.temperature, 1e-20)] for each in settings])
    torch.sub(logits, logits.amax(1, keepdim=True), out=tokens).div_(temperatures).exp_()
    if any(each.top_k > 0 or each.top_p < 1 for each in settings):
        weights *= weights >= _least_kept(weights, settings)[:, None, None]

    blocks = weights.shape[1]
    drawn = np.stack([each.random.standard_exponential(blocks + BLOCK) for each in samplers])
    times = logits.new_tensor(drawn).clamp_(min=1e-30)
    block = (weights.sum(2) / times[:, :blocks]).argmax(1)
    within = (weights[torch.arange(calls), block] / times[:, blocks:]).argmax(1)
    return (block * BLOCK + within).tolist()


def _least_kept(weights: Tensor, settings: Sequence[Sampling]) -> Tensor:
    """For each call, the weight of the last token that top-k and then top-p let through."""
    size = weights[0].numel()
    top_k = weights.new_tensor([[min(max(each.top_k, 0), size)] for each in settings]).long()
    top_p = weights.new_tensor([[each.top_p] for each in settings])
    everything, is_cut = weights.sum((1, 2))[:, None], (top_k > 0) | (top_p < 1)
    count = max(int(top_k.max()), 32)
    while True:
        best = _largest(weights, count := min(count, size))
        mass = best.cumsum(1)
        total = torch.where(top_k > 0, mass.gather(1, (top_k - 1).clamp(min=0)), everything)
        kept = ((mass - best) < top_p * total).sum(1, keepdim=True).clamp_(min=1)
        kept = torch.where(top_k > 0, kept.minimum(top_k), kept)
        if count == size or not (is_cut & (top_k == 0) & (kept == count)).any():
            return (best.gather(1, kept - 1) * is_cut)[:, 0]
        count *= 16  # a nucleus is larger than the tokens that were looked at


def _largest(weights: Tensor, count: int) -> Tensor:
    """They all lie in the `count` blocks with the largest single weights."""
    blocks = weights.amax(2).topk(min(count, weights.shape[1])).indices
    return weights[torch.arange(len(weights))[:, None], blocks].flatten(1).topk(count).values
