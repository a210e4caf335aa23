"""A linear layer that multiplies bytes, by oneDNN's kernel.

Each row of the weights, and each token's input, is rounded by a scale of its own. A few inputs of
a language model are hundreds of times the rest, and their scale would round the rest to nothing.
So inputs and weights are first given the same rotation, which spreads those few over their
neighbours and leaves every product as it was.
"""

import math
from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor, nn

from marsql_core.engines.embedded.hardware import has_vnni

ROTATED_TOGETHER = 128
CONVERTED_TOGETHER = 2**17
"""So many weights in float32 stay in the processor's cache."""
TYPICAL_BATCH = 16
INPUT_LEVELS, INPUT_ZERO = 127, 128


class Int8Linear(nn.Module):
    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None) -> None:
        """`weights` are its rows, in parts."""
        super().__init__()
        width = weights[0].shape[1]
        self._rotation, self._bias = _rotation(math.gcd(width, ROTATED_TOGETHER)), bias
        pieces = (
            piece for part in weights for piece in part.split(CONVERTED_TOGETHER // width + 1)
        )
        rounded = torch.empty(sum(map(len, weights)), width, dtype=torch.int8)
        steps, sums = torch.empty(2, len(rounded))
        start, levels = 0, 127 if has_vnni() else 63
        for piece in pieces:
            rotated, rows = self._rotate(piece.float()), slice(start, start := start + len(piece))
            steps[rows] = rotated.abs().amax(1).clamp_(min=1e-30) / levels
            rounded[rows] = rotated.div_(steps[rows, None]).round_()
            sums[rows] = rotated.sum(1)
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, [TYPICAL_BATCH, width])
        self._scales = steps / INPUT_LEVELS
        self._zeros = torch.zeros(len(steps), dtype=torch.long)
        # The kernel takes unsigned inputs. Told of their zero, it would sum the weights each call.
        self._offsets = -INPUT_ZERO * sums * self._scales
        self._rounding = torch.tensor(INPUT_ZERO + 0.5)

    def forward(self, rows: Tensor) -> Tensor:
        rotated = self._rotate(rows)
        largest = rotated.abs().amax(-1, keepdim=True)
        rounded = torch.addcdiv(self._rounding, rotated, largest, value=INPUT_LEVELS).byte()
        weights = self._packed, self._scales, self._zeros, self._offsets
        output: Tensor = torch.ops.onednn.qlinear_pointwise.default(
            rounded, 1.0, 0, *weights, 1.0, 0, torch.float32, "none", [], ""
        )
        output *= largest
        return output if self._bias is None else output.add_(self._bias)

    def _rotate(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)


@cache
def _rotation(size: int) -> Tensor:
    """A Hadamard matrix. Its rows' signs are mixed, or it would gather an input's mean."""
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return matrix * signs / math.sqrt(size)
