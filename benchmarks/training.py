"""Whether training helps: SFT on Spider train, then GRPO on a few questions. Not timed.

python -m benchmarks.training SPIDER WORK

Every stage keeps its work in WORK, so the same command goes on after a kill.
"""

import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

from marsql_evaluation.runs import read_run
from marsql_evaluation.statistics import mcnemar, wilson_interval
from marsql_evaluation.summary import is_right

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SFT = "--steps 480 learning_rate=1e-3 micro_batch_size=2 holdout=0.03"
GRPO = (
    "--steps 16 --max-turns 1 learning_rate=2e-4 batch_size=4 rollouts=6 micro_batch_size=3 "
    "temperature=0.8 top_p=1 holdout=0 save_steps=4"
)
DEV = "-n 4 --seed 0"
FRESH = "-n 8 --seed 1000 --max-turns 1 --set agents.generation.top_p=1"
FIXED = 16
CURVES = {"sft": ["loss", "eval_loss"], "grpo": ["reward", "right", "unfinished"]}


def marsql(*arguments):
    print("marsql", shlex.join(words := list(map(str, arguments))), flush=True)
    subprocess.run([sys.executable, "-m", "marsql", *words], check=True)


def train(objective, questions, databases, model, out, flags):
    if not (out / "model.safetensors").exists():
        settings = [f"--set=training.{word}" if "=" in word else word for word in flags.split()]
        common = ["--db-dir", databases, "--agent", "generation", "--model", model, "--out", out]
        marsql("train", objective, questions, *common, "--skip-missing", "--resume", *settings)
    with (Path(__file__).parent / "curves" / f"{objective}.csv").open("w") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(names := ["step", *CURVES[objective]])
        for entry in map(json.loads, (out / "training/curve.jsonl").read_text().splitlines()):
            if entry.keys() & CURVES[objective]:
                table.writerow(f"{entry[name]:.3g}" if name in entry else "" for name in names)


def evaluate(questions, databases, model, out, flags):
    common = ["--db-dir", databases, "--model", model, "--set", "engines.default.dtype=bfloat16"]
    marsql("eval", "run", questions, *common, "--out", out, *flags.split())
    return sorted(read_run(out).records, key=lambda record: record.index)


def compare(name, before, after):
    old, new = ([is_right(record, "spider") for record in run] for run in (before, after))
    won = sum(b and not a for a, b in zip(old, new, strict=True))
    lost = sum(old) + won - sum(new)
    low, high = wilson_interval(sum(new), len(new))
    print(f"{name}: {sum(old)} -> {sum(new)} ({low:.1f} to {high:.1f}); ", end="")
    print(f"wins {won}, loses {lost}, p = {mcnemar(won, lost):.2g}; ", end="")
    ends = [trajectory.stop_reason for record in after for trajectory in record.trajectories]
    print(f"{ends.count('declined')} of {len(ends)} trajectories decline")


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
    unseen = (sft / "training/held-out-questions.jsonl").read_text().splitlines(keepends=True)
    (fixed := work / "fixed.jsonl").write_text("".join(unseen[:: len(unseen) // FIXED][:FIXED]))
    taught = evaluate(dev, databases, sft, work / "sft.jsonl", DEV)
    untrained = evaluate(dev, databases, MODEL, work / "untrained.jsonl", DEV)
    compare("dev, after SFT", untrained, taught)

    train("grpo", fixed, databases, sft, grpo, GRPO)
    for model in (sft, grpo):
        fresh = evaluate(fixed, databases, model, work / f"{model.name}-fixed.jsonl", FRESH)
        print(f"the fixed set, after {model.name.upper()}: {unaided(fresh)}")
    compare("dev, after GRPO", taught, evaluate(dev, databases, grpo, work / "grpo.jsonl", DEV))


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
