"""What this machine computes quickly, and so which precision `dtype = "auto"` means."""

import torch

from marsql_core.contracts.models import Precision


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def has_bfloat16(device: str) -> bool:
    """In hardware. Emulated, it is several times slower than float32."""
    if device == "cpu":
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def has_onednn(device: str) -> bool:
    return device == "cpu" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def has_vnni() -> bool:
    """Instructions that add products of bytes in 32 bits."""
    return any(map(torch.cpu.get_capabilities().get, ("avx512_vnni", "avx_vnni")))


def fastest_precision(device: str, is_fine_tuned: bool) -> Precision:
    """A fine-tune is kept out of 16 bits, where the weights that it began from are exact.

    Rounding would put most of them back. In int8 no weight was exact, so rounding is only noise.
    """
    if has_onednn(device):
        return "int8"
    if device == "cpu" or is_fine_tuned:
        return "float32"
    return "bfloat16" if has_bfloat16(device) else "float16"
