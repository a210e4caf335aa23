import numpy as np
import pytest

from marsql_core.engines.embedded.sampler import Sampler
from marsql_core.engines.port import Sampling

CHANCES = np.array([0.1, 0.4, 0.2, 0.3], dtype=np.float32)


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
    sampler = Sampler(Sampling(**{"temperature": 1, "seed": 0} | options))
    counts = np.bincount([sampler.choose(np.log(CHANCES)) for _ in range(3000)], minlength=4)
    assert counts / counts.sum() == pytest.approx(np.array(weights) / sum(weights), abs=0.03)
    assert list(counts > 0) == [weight > 0 for weight in weights]
