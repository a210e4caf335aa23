"""What the objectives share: loading a model, TRL's arguments, resuming and saving."""

import json
import math
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict
from safetensors import SafetensorError
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    PrinterCallback,
    TrainerCallback,
    set_seed,
)

from marsql_core.contracts.errors import SettingsError
from marsql_core.engines.embedded.checkpoint import unavailable
from marsql_core.engines.embedded.hardware import best_device, has_bfloat16
from marsql_core.engines.embedded.network import quietly
from marsql_evaluation.files import replace_file
from marsql_trainer.checkpoint import write_style
from marsql_trainer.plan import Plan

Report = Callable[[int, int, dict[str, float]], None]
"""Called with a step, the number of steps, and that step's figures."""

WARMUP = 0.05


@dataclass(frozen=True)
class Fitting:
    """One run of a TRL trainer, from the weights in `source` to a whole model in `out`."""

    plan: Plan
    source: Path
    out: Path
    folder: Path
    """For its checkpoints and curves."""
    report: Report

    def trainer(self, kind: Any, config: Any, arguments: dict[str, Any], **parts: Any) -> Any:
        tuning, examples = self.plan.tuning, len(parts["train_dataset"])
        try:
            settings = config(**self._arguments(examples) | arguments | tuning.extra)
        except (TypeError, ValueError) as error:
            raise SettingsError(f"TRL refuses the training settings: {error}") from None
        os.environ["TENSORBOARD_LOGGING_DIR"] = str(self.folder / "tensorboard")
        rank = tuning.lora_rank
        with quietly():
            tokenizer: Any = AutoTokenizer.from_pretrained(self.source)
            tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
            # Frozen weights can do with half precision; those that take small steps cannot.
            dtype = torch.bfloat16 if rank and settings.bf16 else torch.float32
            # On a CPU, the fused attention's backward pass is the slower by far.
            attention = "eager" if settings.use_cpu else None
            model = self._load(dtype=dtype, attn_implementation=attention)
            set_seed(tuning.seed)  # TRL does so only after it has drawn the adapter
            adapter = LoraConfig(
                r=rank, lora_alpha=rank, target_modules="all-linear", task_type="CAUSAL_LM"
            )
            trainer = kind(
                model=model,
                args=settings,
                processing_class=tokenizer,
                peft_config=adapter if rank else None,
                callbacks=[_ProgressLog(self.folder / "curve.jsonl", self.report)],
                **parts,
            )
        trainer.remove_callback(PrinterCallback)
        return trainer

    def run(self, trainer: Any) -> None:
        with quietly():
            last = self._last_checkpoint()
            if last and 0 < trainer.args.max_steps <= _step(last):
                trainer._load_from_checkpoint(str(last))  # `train` would take one step too many
            else:
                trainer.train(resume_from_checkpoint=last and str(last))
            model = self._merged(trainer.model) if self.plan.tuning.lora_rank else trainer.model
            model.config.use_cache = True
            write_style(self.out, self.plan)
            trainer.processing_class.save_pretrained(self.out)
            model.save_pretrained(self.out)
        for weights in self.out.glob("*.safetensors"):  # which are written for their owner alone
            shutil.copymode(self.out / "config.json", weights)

    def batches(self, size: int) -> dict[str, int]:
        """A step's examples, in equal parts that each fit in memory."""
        most = self.plan.tuning.micro_batch_size
        part = max(part for part in range(1, most + 1) if size % part == 0)
        return {
            "per_device_train_batch_size": part,
            "per_device_eval_batch_size": part,
            "gradient_accumulation_steps": size // part,
        }

    def _load(self, **options: Any) -> Any:
        try:
            return AutoModelForCausalLM.from_pretrained(self.source, **options)
        except (OSError, SafetensorError) as error:
            raise unavailable(str(self.source), str(error)) from None

    def _merged(self, model: Any) -> Any:
        """Merged in bfloat16, most of a short run's update would be rounded away."""
        if model.device.type == "cpu" and model.dtype != torch.float32:
            exact = get_peft_model(self._load(dtype=torch.float32), model.peft_config["default"])
            set_peft_model_state_dict(exact, get_peft_model_state_dict(model))
            model = exact
        return model.merge_and_unload()

    def _arguments(self, examples: int) -> dict[str, Any]:
        tuning, device = self.plan.tuning, best_device()
        steps = self.plan.steps or tuning.epochs * math.ceil(examples / tuning.batch_size)
        return {
            "output_dir": str(self.folder / "checkpoints"),
            "learning_rate": tuning.learning_rate,
            # A warm-up's first step learns nothing, which a short run cannot spare.
            "warmup_steps": WARMUP if steps * WARMUP >= 1 else 0,
            "max_grad_norm": tuning.gradient_clip,
            **self.batches(tuning.batch_size),
            "num_train_epochs": tuning.epochs,
            "max_steps": self.plan.steps or -1,
            "seed": tuning.seed,
            "use_cpu": device == "cpu",
            "bf16": has_bfloat16(device),
            "gradient_checkpointing": device == "cuda",
            "dataloader_pin_memory": device == "cuda",
            "save_steps": tuning.save_steps,
            "save_total_limit": 2,
            "logging_steps": 1,
            "report_to": tuning.tracker,
            "run_name": self.plan.out.name,
            "disable_tqdm": True,
        }

    def _last_checkpoint(self) -> Path | None:
        """A checkpoint's state is written last, so one that a kill cut short is passed over."""
        states = self.folder.glob("checkpoints/checkpoint-*/trainer_state.json")
        whole = [state.parent for state in states if state.read_bytes().endswith(b"}\n")]
        return max(whole, key=_step, default=None)


def _step(checkpoint: Path) -> int:
    return int(checkpoint.name.partition("-")[2])


class _ProgressLog(TrainerCallback):
    def __init__(self, path: Path, report: Report) -> None:
        self._path = path
        self._report = report

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self._report(state.global_step, state.max_steps, given["logs"])

    def on_save(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        lines = "".join(f"{json.dumps(entry)}\n" for entry in state.log_history)
        replace_file(self._path, lines.encode())

    on_train_end = on_save
