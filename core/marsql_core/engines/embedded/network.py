"""Loading a checkpoint's weights in the precision that they will run in."""

from collections.abc import Iterator
from contextlib import contextmanager
from logging import CRITICAL
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from transformers import AutoModelForCausalLM
from transformers.utils import logging

from marsql_core.contracts.models import Precision
from marsql_core.engines.embedded.attention import ATTENTION
from marsql_core.engines.embedded.checkpoint import weight_files
from marsql_core.engines.embedded.hardware import has_bfloat16, has_onednn
from marsql_core.engines.embedded.int8 import Int8Linear
from marsql_core.engines.embedded.linear import PackedLinear, replace_linear_layers


def load_network(folder: Path, config: Any, device: torch.device, precision: Precision) -> Any:
    if precision == "int8" and not has_onednn(device.type):
        raise ValueError("int8 runs only on an x86 processor with AVX2; leave `dtype` out")
    if precision == "int8" and has_experts(config):
        raise ValueError("int8 cannot hold a mixture of experts; leave `dtype` out")
    loaded: Any = AutoModelForCausalLM.from_pretrained(
        folder,
        config=config,
        # Weights that keep their stored type are mapped from their file, and not yet read.
        dtype="auto" if precision == "int8" else getattr(torch, precision),
        attn_implementation=ATTENTION,
        output_loading_info=True,
    )
    network, report = loaded
    if report["missing_keys"]:
        # transformers would fill them with random numbers.
        raise ValueError(f"its weights lack {min(report['missing_keys'])}")
    network.requires_grad_(False).to(device)
    if precision == "int8":
        _to_int8(network, folder)
    elif has_onednn(device.type) and (
        precision == "float32" or (precision == "bfloat16" and has_bfloat16("cpu"))
    ):
        replace_linear_layers(network, PackedLinear)
    return network


def has_experts(config: Any) -> bool:
    """They are most of such a model's weights, and are no linear layers."""
    return bool(config.model_type.endswith("_moe"))


def _to_int8(network: Any, folder: Path) -> None:
    """Linear layers become int8, and all between them runs in float32."""
    names = {id(weight): name for name, weight in network.named_parameters()}
    files = {key: file for file in weight_files(folder) for key in _mapped(file).offset_keys()}

    def read(weight: Tensor) -> Tensor:
        """By a mapping of its own, which is let go with it: the network's would fill memory."""
        name = names[id(weight)]
        return _mapped(files[name]).get_tensor(name) if name in files else weight

    table = network.get_input_embeddings()
    table.register_forward_hook(lambda _module, _tokens, rows: rows.float())
    for module in network.modules():
        for name, weight in module.named_parameters(recurse=False):
            if module is not table and (type(module), name) != (nn.Linear, "weight"):
                weight.data = weight.data.float()
    replace_linear_layers(network, Int8Linear, read)


def _mapped(file: Path) -> Any:
    return safe_open(file, "pt")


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
