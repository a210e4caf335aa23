"""Whether training helps: SFT on Spider train, then GRPO on a few questions. Not timed.

python -m benchmarks.training SPIDER WORK

Every stage keeps its work in WORK, so the same command goes on after a kill.
"""

import csv
import json
import sys
from pathlib import Path

from benchmarks.stages import compare, evaluate, train

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SFT = "--steps 480 learning_rate=1e-3 micro_batch_size=2 holdout=0.03"
GRPO = (
    "--steps 16 --max-turns 1 learning_rate=2e-4 batch_size=4 rollouts=6 micro_batch_size=3 "
    "temperature=0.8 top_p=1 holdout=0 save_steps=4"
)
PRECISION = "--set engines.default.dtype=bfloat16"
DEV = f"-n 4 --seed 0 {PRECISION}"
FRESH = f"-n 8 --seed 1000 --max-turns 1 --set agents.generation.top_p=1 {PRECISION}"
FIXED = 16
CURVES = {"sft": ["loss", "eval_loss"], "grpo": ["reward", "right", "unfinished"]}


def save_curve(objective, out):
    with (Path(__file__).parent / "curves" / f"{objective}.csv").open("w") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(names := ["step", *CURVES[objective]])
        for entry in map(json.loads, (out / "training/curve.jsonl").read_text().splitlines()):
            if entry.keys() & CURVES[objective]:
                table.writerow(f"{entry[name]:.3g}" if name in entry else "" for name in names)


def unaided(records):
    """How many trajectories are right with no repair, by the reward's rule."""
    right = [
        outcome == "right" and not trajectory.repairs
        for record in records
        for trajectory, outcome in zip(
            record.trajectories, record.marks["bird"].trajectories, strict=True
        )
    ]
    return f"{sum(right)} of {len(right)} ({sum(right) / len(right):.1%})"


def main(spider, work):
    databases, dev, sft, grpo = (
        spider / "database",
        spider / "dev_100.json",
        work / "sft",
        work / "grpo",
    )
    train("sft", spider / "train_spider.json", databases, MODEL, sft, SFT)
    save_curve("sft", sft)
    unseen = (sft / "training/held-out-questions.jsonl").read_text().splitlines(keepends=True)
    (fixed := work / "fixed.jsonl").write_text("".join(unseen[:: len(unseen) // FIXED][:FIXED]))
    taught = evaluate(dev, databases, sft, work / "sft.jsonl", DEV)
    untrained = evaluate(dev, databases, MODEL, work / "untrained.jsonl", DEV)
    compare("dev, after SFT", untrained, taught, "spider")

    train("grpo", fixed, databases, sft, grpo, GRPO)
    save_curve("grpo", grpo)
    for model in (sft, grpo):
        fresh = evaluate(fixed, databases, model, work / f"{model.name}-fixed.jsonl", FRESH)
        print(f"the fixed set, after {model.name.upper()}: {unaided(fresh)}")
    rewarded = evaluate(dev, databases, grpo, work / "grpo.jsonl", DEV)
    compare("dev, after GRPO", taught, rewarded, "spider")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
