import json

import pytest

from marsql_core.contracts.errors import InputError
from marsql_trainer.cluster import checks
from marsql_trainer.cluster.manifest import OPENRLHF, WANDB_KEY
from tests.trainer.cluster.plans import plan_of


@pytest.fixture
def check_node(tmp_path, monkeypatch):
    """On a node that has OpenRLHF, and a model that reads 8,192 tokens."""
    monkeypatch.setattr(checks, "version", lambda package: OPENRLHF)
    monkeypatch.delenv(WANDB_KEY, raising=False)
    (tmp_path / "config.json").write_text(json.dumps({"max_position_embeddings": 8192}))

    def run(marker="config.json", **choices):
        plan = plan_of("grpo", "grounding", **{"model": str(tmp_path), "out": tmp_path} | choices)
        checks.check_node(plan, tmp_path / marker)

    return run


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"marker": "written-on-another-node"}, "All must share it"),
        ({"model": "/no/such/checkpoint"}, "neither the absolute path"),
        ({"prompt_tokens": 8000}, "reads 8,192 tokens"),
        ({"tracker": "wandb"}, WANDB_KEY),
    ],
)
def test_a_node_that_cannot_run_the_job_says_why(check_node, choices, cause):
    check_node()
    with pytest.raises(InputError, match=cause):
        check_node(**choices)


def test_a_node_with_another_openrlhf_is_refused(check_node, monkeypatch):
    monkeypatch.setattr(checks, "version", lambda package: "0.9.0")
    with pytest.raises(InputError, match=r"this node has 0\.9\.0"):
        check_node()


def test_only_grpo_can_gather_its_gpus_from_several_nodes():
    checks.check_gpus(plan_of("grpo"), [4, 4])
    with pytest.raises(InputError, match="8 GPUs on one node"):
        checks.check_gpus(plan_of("sft"), [4, 4])
