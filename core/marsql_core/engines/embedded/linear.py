"""Faster linear layers for the CPU, in the same precision."""

import torch
from torch import Tensor, nn

TYPICAL_BATCH = 16


class PackedLinear(nn.Module):
    """Weights laid out once for oneDNN.

    `nn.Linear` lays them out again on every call, which for a small batch takes nearly as long
    as the arithmetic.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight, TYPICAL_BATCH)
        self._bias = None if linear.bias is None else linear.bias.detach()

    def forward(self, rows: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(
            rows, self._weight, self._bias, "none", [], ""
        )
        return output


def pack_linear_layers(network: nn.Module) -> None:
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return
    # By name, so that each old weight is freed before the next is copied.
    names = [name for name, module in network.named_modules() if type(module) is nn.Linear]
    for name in names:
        linear = network.get_submodule(name)
        assert isinstance(linear, nn.Linear)
        network.set_submodule(name, PackedLinear(linear))
