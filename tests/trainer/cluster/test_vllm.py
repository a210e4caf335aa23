"""OpenRLHF's real rollout actor around a real vLLM, in a job on a real Ray head."""

import json

import pytest

from marsql_core.engines.embedded.checkpoint import find_checkpoint
from tests.engines.real_servers import MODEL, TOOLS
from tests.needs import missing
from tests.trainer.cluster.head import openrlhf_variables, ray_head

pytestmark = pytest.mark.vllm


@pytest.fixture
def head():
    if not (TOOLS / "vllm" / ".installed").exists():
        missing("vLLM is not installed; run .ci/install-vllm")
    [packages] = (TOOLS / "vllm/lib").glob("*/site-packages")
    variables = {
        "VLLM_CPU_KVCACHE_SPACE": "1",
        # Left alone, vLLM finds its own address by a route to the internet, and reports its use.
        "VLLM_HOST_IP": "127.0.0.1",
        "VLLM_NO_USAGE_STATS": "1",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    with ray_head(openrlhf_variables(packages) | variables) as head:
        yield head


def test_a_real_model_plays_episodes_in_openrlhfs_rollout_actor(train, marsql, head, tmp_path):
    """Guided, since a model this small knows no tags. That also asks vLLM for probabilities."""
    cluster = ("--ray-address", head.address)
    submitted = train(
        "grpo",
        ["What are the names of the genres?"],
        *("--model", find_checkpoint(MODEL).folder, "--style", "guided", "--schema", "gold"),
        *("--max-turns", 1, *cluster),
        prompt_tokens=800,
        response_tokens=200,
        rollouts=3,
    )
    assert submitted.status == 0, submitted.err
    log = marsql("train", "logs", submitted.out.strip(), "--follow", *cluster)
    assert "succeeded" in log.err, log.out

    rollouts = json.loads((tmp_path / "out/rollouts.json").read_text())
    assert len(rollouts) == 3
    for rollout in rollouts:
        assert rollout["learnt"].strip()
        assert not any(tag in rollout["learnt"] for tag in ("<sql>", "<solution>", "<observation>"))
        assert rollout["reward"] == (-1 if rollout["unfinished"] else rollout["right"])
    assert not all(rollout["unfinished"] for rollout in rollouts)
