"""A linear layer that multiplies bytes, by oneDNN's kernel or FBGEMM's.

Each row of the weights, and each token's input, is rounded by a scale of its own. A few inputs of
a language model are hundreds of times the rest, and their scale would round the rest to nothing.
So inputs and weights are first given the same rotation, which spreads those few over their
neighbours and leaves every product as it was.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor, nn

from marsql_core.engines.embedded.hardware import has_vnni

ROTATED_TOGETHER = 128
CONVERTED_TOGETHER = 2**17
"""So many weights in float32 stay in the processor's cache."""
TYPICAL_BATCH = 16
INPUT_LEVELS, INPUT_ZERO = 127, 128
VNNI_LEVELS, AVX2_LEVELS = 127, 63
"""Of a weight, on each side of zero. AVX2 adds two products in 16 bits, which more would fill."""

Kernel = Callable[[Tensor], Tensor]
"""Rounds inputs that lie between -1 and 1, and multiplies them by its weights."""


class Int8Linear(nn.Module):
    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None) -> None:
        """`weights` are its rows, in parts."""
        super().__init__()
        width = weights[0].shape[1]
        self._rotation, self._bias = _rotation(math.gcd(width, ROTATED_TOGETHER)), bias
        pieces = (
            piece
            for part in weights
            for piece in torch.split(part, CONVERTED_TOGETHER // width + 1)
        )
        rounded = torch.empty(sum(map(len, weights)), width, dtype=torch.int8)
        steps, sums = torch.empty(2, len(rounded))
        start, levels = 0, VNNI_LEVELS if has_vnni() else AVX2_LEVELS
        for piece in pieces:
            rotated, rows = self._rotate(piece.float()), slice(start, start := start + len(piece))
            steps[rows] = rotated.abs().amax(1).clamp_(min=1e-30) / levels
            rounded[rows] = rotated.div_(steps[rows, None]).round_()
            sums[rows] = rotated.sum(1)
        self._kernel = _onednn(rounded, steps, sums) if has_vnni() else _fbgemm(rounded, steps)

    def forward(self, rows: Tensor) -> Tensor:
        rotated = self._rotate(rows)
        largest = rotated.abs().amax(-1, keepdim=True)
        output = self._kernel(rotated.div_(largest)).mul_(largest)
        return output if self._bias is None else output.add_(self._bias)

    def _rotate(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)


def _onednn(rounded: Tensor, steps: Tensor, sums: Tensor) -> Kernel:
    packed = torch.ops.onednn.qlinear_prepack(rounded, [TYPICAL_BATCH, rounded.shape[1]])
    scales, zeros = steps / INPUT_LEVELS, torch.zeros(len(steps), dtype=torch.long)
    # The kernel takes unsigned inputs. Told of their zero, it would sum the weights each call.
    weights = packed, scales, zeros, -INPUT_ZERO * sums * scales
    middle, multiply = torch.tensor(INPUT_ZERO + 0.5), torch.ops.onednn.qlinear_pointwise.default

    def kernel(rows: Tensor) -> Tensor:
        unsigned = middle.add(rows, alpha=INPUT_LEVELS).byte()
        output: Tensor = multiply(unsigned, 1.0, 0, *weights, 1.0, 0, torch.float32, "none", [], "")
        return output

    return kernel


def _fbgemm(rounded: Tensor, steps: Tensor) -> Kernel:
    """Without VNNI, oneDNN lays its weights out again each call, and is a third as fast."""
    zeros = torch.zeros(len(steps), dtype=torch.long)
    # The only way to FBGEMM's packing is deprecated, and is in every torch that we allow.
    warnings.filterwarnings("ignore", "torch.quantize_per_tensor", UserWarning)
    weights = torch._make_per_channel_quantized_tensor(rounded, steps.double(), zeros, 0)
    packed = torch.ops.quantized.linear_prepack(weights, None)
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
    return lambda rows: multiply(rows, 1 / INPUT_LEVELS, INPUT_ZERO, packed)


@cache
def _rotation(size: int) -> Tensor:
    """A Hadamard matrix. Its rows' signs are mixed, or it would gather an input's mean."""
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return matrix * signs / math.sqrt(size)
