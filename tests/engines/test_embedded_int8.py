import pytest
import torch
from safetensors.torch import load_file, save_file

from marsql_core.engines.embedded import hardware, int8
from marsql_core.engines.embedded.attention import Chunk
from marsql_core.engines.embedded.checkpoint import ARCHITECTURES
from marsql_core.engines.embedded.model import Model
from marsql_core.settings.sections import EngineSettings
from tests.engines.tiny import build_tiny_model

needs_x86 = pytest.mark.skipif(not hardware.has_onednn("cpu"), reason="int8 needs AVX2")


def error(got, exact):
    return float((got - exact).norm() / exact.norm())


@needs_x86
@pytest.mark.parametrize("kernel", ["fbgemm", "onednn"])
def test_one_huge_input_does_not_round_the_others_away(monkeypatch, kernel):
    monkeypatch.setattr(int8, "has_vnni", lambda: kernel == "onednn")
    if not hardware.has_vnni():
        monkeypatch.setattr(int8, "VNNI_LEVELS", int8.AVX2_LEVELS)
    torch.manual_seed(0)
    weight, bias, rows = torch.randn(300, 256), torch.randn(300), torch.randn(9, 256)
    weight[:, 7], rows[:, 7], rows[0] = 0, 100, 0
    got = int8.Int8Linear(weight.split(200), bias)(rows)
    assert error(got, rows @ weight.T + bias) < 0.12  # rounded without the rotation, 0.23


@needs_x86
def test_sums_of_the_largest_products_do_not_saturate(monkeypatch):
    monkeypatch.setattr(int8, "ROTATED_TOGETHER", 1)
    ones = torch.ones(4, 256)
    assert error(int8.Int8Linear([ones, -ones], None)(ones).abs(), torch.tensor(256.0)) < 0.01


@needs_x86
@pytest.mark.parametrize("architecture", sorted(set(ARCHITECTURES) - {"qwen3_moe"}))
@torch.inference_mode()
def test_each_architecture_gives_nearly_its_exact_logits(tmp_path, architecture):
    folder = build_tiny_model(tmp_path, architecture, initializer_range=0.05)
    weights = load_file(folder / "model.safetensors")
    for stray in "model-old", "model_v1", "model-00001-of-00002":
        save_file({name: -each for name, each in weights.items()}, folder / f"{stray}.safetensors")

    def logits(dtype):
        model = Model(folder, EngineSettings(dtype=dtype, device="cpu"))
        model.fill([Chunk(list(range(10, 30)), list(range(20)))])
        return model.precision, model.logits(list(range(20)))

    (chosen, rounded), (_, exact) = logits("auto"), logits("float32")
    assert chosen == "int8"
    assert 0 < error(rounded, exact) < 0.05


@pytest.mark.parametrize(
    ("device", "is_fine_tuned", "precision"),
    [("cpu", False, "float32"), ("mps", False, "float16"), ("mps", True, "float32")],
)
def test_without_int8_only_a_fine_tune_keeps_32_bits_on_a_gpu(
    monkeypatch, device, is_fine_tuned, precision
):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    assert hardware.fastest_precision(device, is_fine_tuned) == precision


def test_int8_is_refused_where_it_cannot_run(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    with pytest.raises(ValueError, match="AVX2; leave `dtype` out"):
        Model(build_tiny_model(tmp_path), EngineSettings(dtype="int8"))


@needs_x86
def test_a_mixture_of_experts_is_not_passed_off_as_int8(tmp_path):
    experts = {"num_experts": 2, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
    folder = build_tiny_model(tmp_path, "qwen3_moe", **experts)
    assert Model(folder, EngineSettings(dtype=None, device="cpu")).precision == "float32"
    with pytest.raises(ValueError, match="mixture of experts"):
        Model(folder, EngineSettings(dtype="int8", device="cpu"))
