"""Faster linear layers for the CPU."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor, nn

from marsql_core.engines.embedded.int8 import TYPICAL_BATCH

SAME_INPUT = (("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj"))
"""Every architecture that we run calls these in this order, on one tensor."""
PACKING_THREADS = 4
"""A kernel packs its weights on one thread, and that is most of a start."""

MakeLinear = Callable[[Sequence[Tensor], Tensor | None], nn.Module]


class PackedLinear(nn.Module):
    """Weights laid out once for oneDNN, in the precision that they have.

    `nn.Linear` lays them out again on every call, which for a small batch takes nearly as long
    as the arithmetic.
    """

    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(torch.cat([*weights]), TYPICAL_BATCH)
        self._bias = bias

    def forward(self, rows: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self._weight, self._bias, "none", [], ""
        )
        return output


class MergedLinear(nn.Module):
    """Stands for several layers of one input. The first call computes for them all."""

    def __init__(self, whole: nn.Module, widths: list[int]) -> None:
        super().__init__()
        self._whole, self._widths = whole, widths
        self._input: list[Tensor] = []
        self._outputs: list[Tensor] = []

    def forward(self, rows: Tensor) -> Tensor:
        if not (self._input and self._input[0] is rows):
            self._outputs[:] = self._whole.forward(rows).split_with_sizes(self._widths, -1)
            self._input[:] = [rows]
        if len(self._outputs) == 1:
            self._input.clear()
        return self._outputs.pop(0)


def replace_linear_layers(
    network: nn.Module, make: MakeLinear, read: Callable[[Tensor], Tensor] = Tensor.detach
) -> None:
    """A few groups at a time, so that old weights are freed as the new ones are made."""

    def replace(parent: nn.Module, names: Sequence[str]) -> None:
        layers: list[nn.Linear] = [getattr(parent, name) for name in names]
        bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
        new = make([read(layer.weight) for layer in layers], bias)
        if len(layers) > 1:
            new = MergedLinear(new, [layer.out_features for layer in layers])
        for name in names:
            setattr(parent, name, new)

    with ThreadPoolExecutor(min(torch.get_num_threads(), PACKING_THREADS)) as threads:
        list(threads.map(replace, *zip(*_groups(network), strict=True)))


def _groups(network: nn.Module) -> Iterator[tuple[nn.Module, Sequence[str]]]:
    for parent in network.modules():
        left = {name for name, child in parent.named_children() if type(child) is nn.Linear}
        for names in SAME_INPUT:
            if left.issuperset(names):
                left.difference_update(names)
                yield parent, names
        yield from ((parent, [name]) for name in left)
