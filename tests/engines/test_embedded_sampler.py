import numpy as np
import pytest
import torch

from marsql_core.engines.embedded.sampler import Sampler, choose
from marsql_core.engines.port import Sampling

CHANCES = np.array([0.1, 0.4, 0.2, 0.3], dtype=np.float32)
TOKENS = [3, 200, 256, 599]
"""Two in one block, and one in each other."""


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, [1, 4, 2, 3]),
        ({"temperature": 0}, [0, 1, 0, 0]),
        ({"temperature": 1e-30}, [0, 1, 0, 0]),
        ({"temperature": 0.5}, [1, 16, 4, 9]),
        ({"top_k": 2}, [0, 4, 0, 3]),
        ({"top_k": 99}, [1, 4, 2, 3]),
        ({"top_p": 0.75}, [0, 4, 2, 3]),
        ({"top_p": 0.01}, [0, 1, 0, 0]),
        ({"top_k": 3, "top_p": 0.75}, [0, 4, 0, 3]),
    ],
)
def test_tokens_are_drawn_as_often_as_the_sampling_says(options, weights):
    logits = torch.full((3000, 600), -torch.inf)
    logits[:, TOKENS] = torch.tensor(np.log(CHANCES))
    samplers = [Sampler(Sampling(**{"temperature": 1, "seed": n} | options)) for n in range(3000)]
    counts = np.bincount(choose(logits, samplers), minlength=600)[TOKENS]
    assert counts.sum() == 3000
    assert counts / counts.sum() == pytest.approx(np.array(weights) / sum(weights), abs=0.03)
    assert list(counts > 0) == [weight > 0 for weight in weights]


def test_a_call_draws_the_same_tokens_whatever_else_is_in_its_batch():
    logits = torch.randn(6, 5000, generator=torch.Generator().manual_seed(0)) * 2
    options = [(0, 1, 0), (1, 1, 0), (0.8, 0.7, 50), (1, 0.95, 0), (2, 1, 700), (0.5, 0.2, 0)]

    def samplers():
        return [Sampler(Sampling(1, *each, seed=n)) for n, each in enumerate(options)]

    together, apart = samplers(), samplers()
    for _ in range(30):
        alone = [choose(row[None], [each])[0] for row, each in zip(logits, apart, strict=True)]
        assert choose(logits, together) == alone


def test_a_wide_nucleus_is_kept_whole():
    logits = -torch.arange(2000.0).repeat(500, 1) / 1e4
    tokens = choose(logits, [Sampler(Sampling(1, 1, 0.5, seed=n)) for n in range(500)])
    assert 900 < max(tokens) < 951
