"""A plan as OpenRLHF's command line."""

import json
import random
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from marsql_core.contracts.errors import InputError
from marsql_trainer.cluster.manifest import AGENT, HELD_OUT, TRAIN, WANDB_KEY
from marsql_trainer.cluster.output import checkpoints_of
from marsql_trainer.plan import Plan

Flags = dict[str, Any]
"""By name, without the dashes. True is a switch; False and None leave a flag out."""

SFT_ENDING_TOKENS = 4
"""OpenRLHF ends an example with a space and the end token, and silently cuts what overflows."""

RESERVED = {
    "actor.model_name_or_path": "use --model",
    "model.model_name_or_path": "use --model",
    "ckpt.output_dir": "use --out",
    "ckpt.path": "use --out",
    "ckpt.load_enable": "use --resume",
    "rollout.batch_size": "set training.batch_size",
    "logger.wandb.key": f"set training.tracker, and export {WANDB_KEY}",
    "ds.lora.rank": "adapters are trained by --backend local",
}
"""The data and the checks are made for our values of these, or the value would be a secret."""


def command(plan: Plan, name: str, held_out: bool) -> list[str]:
    if plan.objective == "orpo":
        raise InputError("OpenRLHF has no ORPO. Use --backend local.")
    if plan.tuning.lora_rank:
        raise InputError(
            "OpenRLHF neither sends an adapter to vLLM nor saves it as a model that serves. "
            "Set training.lora_rank to 0, or use --backend local."
        )
    if plan.objective == "grpo":
        program, flags = ["python", "-m", "openrlhf.cli.train_ppo_ray"], _grpo(plan)
    else:
        # On its default port, a second job on the node would meet the first one's processes.
        port = random.Random(name).randrange(20_000, 30_000)
        program = ["deepspeed", "--master_port", str(port), "--module", "openrlhf.cli.train_sft"]
        flags = _sft(plan)
    flags |= _shared(plan, held_out) | _tracker(plan, name) | _overrides(plan.tuning.extra)
    if plan.style.guided and flags.get("algo.advantage.is_correction_level", "off") != "off":
        raise InputError(
            "With algo.advantage.is_correction_level, vLLM gives one token's probability, and "
            "a guided style weighs several. Drop the one or the other."
        )
    return [*program, *_words(flags)]


def _grpo(plan: Plan) -> Flags:
    tuning = plan.tuning
    episodes = tuning.batch_size * tuning.rollouts
    micro_batch = _micro_batch(plan, episodes)
    return {
        "actor.model_name_or_path": plan.model,
        "train.agent_func_path": AGENT,
        "data.prompt_dataset": TRAIN,
        "data.input_key": "id",
        "data.label_key": "problem",
        "data.max_len": tuning.context_tokens,
        "train.num_episodes": _passes(plan),
        "algo.advantage.estimator": "group_norm",
        "algo.kl.init_coef": tuning.kl,
        "algo.kl.use_loss": tuning.kl > 0,
        "algo.kl.estimator": "k3" if tuning.kl else None,
        "rollout.batch_size": tuning.batch_size,
        "rollout.n_samples_per_prompt": tuning.rollouts,
        "rollout.micro_batch_size": micro_batch,
        "rollout.temperature": tuning.temperature,
        "rollout.top_p": tuning.top_p,
        # One update from each batch of rollouts.
        "train.batch_size": episodes,
        "train.micro_batch_size": micro_batch,
        "actor.adam.lr": tuning.learning_rate,
        "actor.lr_scheduler": "constant",
        "actor.eps_clip": tuning.clip,
        "actor.max_norm": tuning.gradient_clip,
        "actor.gradient_checkpointing_enable": True,
        "eval.temperature": tuning.temperature,
        "eval.n_samples_per_prompt": 1,
        # Otherwise the checkpoints that are kept are the best, and not the latest.
        "ckpt.best_metric_key": "none",
        # Every GPU takes turns at rollouts and at updates.
        "actor.num_nodes": tuning.nodes,
        "actor.num_gpus_per_node": tuning.gpus,
        "ref.num_nodes": tuning.nodes,
        "ref.num_gpus_per_node": tuning.gpus,
        "train.colocate_all": True,
        "ds.enable_sleep": True,
        "vllm.enable_sleep": True,
        "vllm.num_engines": tuning.nodes * tuning.gpus,
        "vllm.gpu_memory_utilization": 0.5,
        "vllm.enforce_eager": True,
        # Each turn sends the whole episode again.
        "vllm.enable_prefix_caching": True,
    }


def _sft(plan: Plan) -> Flags:
    tuning = plan.tuning
    if tuning.nodes > 1:
        raise InputError("SFT runs on the GPUs of one node. Set training.nodes to 1.")
    return {
        "model.model_name_or_path": plan.model,
        "data.dataset": TRAIN,
        "data.input_key": "prompt",
        "data.output_key": "completion",
        # The prompts are rendered already; the default would put "User: " before each.
        "data.input_template": "{}",
        "data.max_len": tuning.context_tokens + SFT_ENDING_TOKENS,
        "data.max_samples": 10**8,
        "train.max_epochs": _passes(plan),
        "train.batch_size": tuning.batch_size,
        "train.micro_batch_size": _micro_batch(plan, tuning.batch_size),
        "adam.lr": tuning.learning_rate,
        "max_norm": tuning.gradient_clip,
        "model.gradient_checkpointing_enable": True,
    }


def _shared(plan: Plan, held_out: bool) -> Flags:
    return {
        "train.seed": plan.tuning.seed,
        "ds.zero_stage": 3,
        "ds.packing_samples": True,
        "eval.dataset": held_out and HELD_OUT,
        "eval.steps": held_out and plan.tuning.save_steps,
        "ckpt.output_dir": plan.out,
        "ckpt.path": checkpoints_of(plan),
        "ckpt.save_steps": plan.tuning.save_steps,
        "ckpt.save_hf": True,
        "ckpt.load_enable": plan.resume,
    }


def _tracker(plan: Plan, name: str) -> Flags:
    if plan.tuning.tracker == "wandb":
        # Any key turns W&B on, and the variable's key comes first. OpenRLHF prints its flags.
        return {
            "logger.wandb.key": "from-environment",
            "logger.wandb.project": "marsql",
            "logger.wandb.run_name": name,
        }
    # The run's name is also TensorBoard's folder. With the same one, a resumed run adds to it.
    return {"logger.tensorboard_dir": plan.out / "tensorboard", "logger.wandb.run_name": plan.job}


def _passes(plan: Plan) -> int:
    """OpenRLHF cannot count steps, so with `steps` the data is one pass of just that length."""
    return 1 if plan.steps else plan.tuning.epochs


def _micro_batch(plan: Plan, sequences: int) -> int:
    """The largest within the setting that DeepSpeed takes: it must divide a GPU's share."""
    gpus = plan.tuning.nodes * plan.tuning.gpus
    share, left_over = divmod(sequences, gpus)
    if left_over:
        raise InputError(
            f"A step's {sequences} sequences cannot be shared evenly by {gpus} GPUs. "
            "Change training.batch_size or training.gpus."
        )
    return max(size for size in range(1, plan.tuning.micro_batch_size + 1) if share % size == 0)


def _overrides(extra: Mapping[str, Any], prefix: str = "") -> Flags:
    """A dotted name may arrive as nested tables, and from `--set` any value as text."""
    flags: Flags = {}
    for key, value in extra.items():
        name = prefix + key.removeprefix("--")
        if name in RESERVED:
            raise InputError(f"training.extra cannot set {name}: {RESERVED[name]}.")
        if isinstance(value, Mapping):
            flags |= _overrides(value, f"{name}.")
            continue
        if isinstance(value, str) and not value.startswith("{"):
            with suppress(ValueError):
                value = json.loads(value)
        flags[name] = value
    return flags


def _words(flags: Flags) -> Iterator[str]:
    for name, value in flags.items():
        if value is not None and value is not False:
            yield f"--{name}"
            if value is not True:
                yield from map(str, value if isinstance(value, list) else [value])
