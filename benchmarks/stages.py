"""Training and evaluation as `marsql` commands, for benchmarks that go on after a kill."""

import shlex
import subprocess
import sys
import time

from marsql_evaluation.runs import read_run
from marsql_evaluation.statistics import mcnemar, wilson_interval
from marsql_evaluation.summary import is_right


def marsql(*arguments):
    print("marsql", shlex.join(words := list(map(str, arguments))), flush=True)
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "marsql", *words], check=True)
    print(f"That took {(time.perf_counter() - started) / 60:.1f} minutes.", flush=True)


def train(objective, questions, databases, model, out, flags):
    if not (out / "model.safetensors").exists():
        settings = [f"--set=training.{word}" if "=" in word else word for word in flags.split()]
        common = ["--db-dir", databases, "--agent", "generation", "--model", model, "--out", out]
        marsql("train", objective, questions, *common, "--skip-missing", "--resume", *settings)


def evaluate(questions, databases, model, out, flags):
    common = ["--db-dir", databases, "--model", model, "--out", out]
    marsql("eval", "run", questions, *common, *shlex.split(flags))
    return sorted(read_run(out).records, key=lambda record: record.index)


def compare(name, before, after, metric):
    old, new = ([is_right(record, metric) for record in run] for run in (before, after))
    won = sum(b and not a for a, b in zip(old, new, strict=True))
    lost = sum(old) + won - sum(new)
    low, high = wilson_interval(sum(new), len(new))
    print(f"{name}: {sum(old)} -> {sum(new)} of {len(new)} ({low:.1f} to {high:.1f}); ", end="")
    print(f"wins {won}, loses {lost}, p = {mcnemar(won, lost):.2g}; ", end="")
    ends = [trajectory.stop_reason for record in after for trajectory in record.trajectories]
    print(f"{ends.count('declined')} of {len(ends)} trajectories decline", flush=True)
