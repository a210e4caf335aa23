import pytest

from marsql_core.contracts.errors import InputError
from marsql_trainer.cluster.commands import command
from tests.trainer.cluster.plans import plan_of


def flags_of(*kind, **choices):
    _, *flags = " ".join(command(plan_of(*kind, **choices), "name", held_out=False)).split(" --")
    return dict(flag.partition(" ")[::2] for flag in flags)


@pytest.mark.parametrize(
    ("job", "paper"),
    [
        ("generation", ("1e-06", "3", "384", "0.6", "0")),
        ("sql-r1", ("3e-07", "8", "1024", "1.1", "0.001")),
    ],
)
def test_the_papers_settings_are_the_defaults(job, paper):
    flags = flags_of("grpo", job)
    names = ("actor.adam.lr", "rollout.n_samples_per_prompt", "train.batch_size")
    assert tuple(flags[n] for n in (*names, "rollout.temperature", "algo.kl.init_coef")) == paper
    assert ("algo.kl.use_loss" in flags) == (job == "sql-r1")


def test_the_micro_batch_shrinks_until_it_divides_a_gpus_share():
    assert flags_of(batch_size=4, gpus=2)["train.micro_batch_size"] == "3"


def test_an_override_sets_adds_or_removes_a_flag():
    extra = {"ds": {"zero_stage": "2"}, "vllm.enforce_eager": "false", "a.pair": "[0.2, 0.28]"}
    flags = flags_of(extra=extra)
    assert (flags["ds.zero_stage"], flags["a.pair"]) == ("2", "0.2 0.28")
    assert "vllm.enforce_eager" in flags_of().keys() - flags.keys()


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (plan_of("orpo", "planner"), "no ORPO"),
        (plan_of(lora_rank=8), "lora_rank"),
        (plan_of("sft", nodes=2), "one node"),
        (plan_of(batch_size=3), "9 sequences cannot be shared evenly by 8"),
        (plan_of(extra={"ckpt": {"output_dir": "/elsewhere"}}), "use --out"),
        (plan_of(style="guided", extra={"algo.advantage.is_correction_level": "token"}), "guided"),
    ],
)
def test_what_openrlhf_cannot_run_is_refused(plan, cause):
    with pytest.raises(InputError, match=cause):
        command(plan, "name", held_out=False)
