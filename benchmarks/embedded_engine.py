"""The embedded engine against a padded batch through transformers' `generate` each turn.

    python benchmarks/embedded_engine.py [--model NAME] [--trajectories 16] ...

Both sides sample the same number of tokens after prompts of the same lengths, in fp32 on the CPU,
each in a process of its own. They work on tokens, and ignore the end token, to keep that exact.
"""

import argparse
import os
import platform
import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from marsql_core.engines.embedded.checkpoint import find_checkpoint
from marsql_core.settings.sections import DEMO_MODEL, GIB, EngineSettings

TEMPERATURE = 0.8


def workload(options):
    """One prompt for all trajectories, and for each the observations between its turns."""
    rng = random.Random(0)
    prompt = rng.choices(range(100, 1000), k=options.prompt_tokens)
    observations = [
        [rng.choices(range(100, 1000), k=options.observation_tokens) for _ in range(options.turns)]
        for _ in range(options.trajectories)
    ]
    return prompt, observations


def embedded(folder, options):
    from marsql_core.engines.embedded.calls import CompleteCall
    from marsql_core.engines.embedded.model import Model, quietly
    from marsql_core.engines.embedded.scheduler import Scheduler
    from marsql_core.engines.embedded.tokenizer import Tokenizer
    from marsql_core.engines.port import Sampling

    settings = EngineSettings(device="cpu")
    with quietly():
        tokenizer = Tokenizer.load(folder)
        scheduler = Scheduler(Model(folder, settings), settings.max_concurrency)
    prompt, observations = workload(options)

    def trajectory(number):
        tokens, generated = prompt, 0
        for turn, observation in enumerate(observations[number]):
            sampling = Sampling(options.new_tokens, TEMPERATURE, seed=number * options.turns + turn)
            call = CompleteCall(list(tokens), sampling, (), set(), tokenizer)
            scheduler.submit(call)
            generated += call.future.result().usage.completion_tokens
            tokens = call.tokens + observation
        return generated

    def trajectories():
        try:
            return sum(pool.map(trajectory, range(options.trajectories)))
        finally:
            scheduler.stop()

    with ThreadPoolExecutor(options.trajectories + 1) as pool:
        start = time.perf_counter()
        generated = pool.submit(trajectories)
        scheduler.run()
        return time.perf_counter() - start, generated.result(), peak_bytes()


def padded_generate(folder, options):
    import torch
    from transformers import AutoModelForCausalLM

    from marsql_core.engines.embedded.model import quietly

    with quietly():
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    prompt, observations = workload(options)
    batch, generated = torch.tensor([prompt] * options.trajectories), 0
    start = time.perf_counter()
    for observed in torch.tensor(observations).unbind(1):
        output = model.generate(
            batch,
            attention_mask=torch.ones_like(batch),
            do_sample=True,
            temperature=TEMPERATURE,
            top_k=0,
            top_p=1.0,
            repetition_penalty=1.0,
            min_new_tokens=options.new_tokens,
            max_new_tokens=options.new_tokens,
        )
        generated += output.numel() - batch.numel()
        batch = torch.cat([output, observed], 1)
    return time.perf_counter() - start, generated, peak_bytes()


def peak_bytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def processor():
    described = Path("/proc/cpuinfo")
    lines = described.read_text().splitlines() if described.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())}, {os.cpu_count()} cores"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default=DEMO_MODEL)
    parser.add_argument("--trajectories", type=int, default=16)
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--prompt-tokens", type=int, default=600)
    parser.add_argument("--new-tokens", type=int, default=64)
    parser.add_argument("--observation-tokens", type=int, default=60)
    options = parser.parse_args()
    folder = find_checkpoint(options.model).folder

    print(processor())
    print(", ".join(f"{name} {value}" for name, value in vars(options).items()))
    times = {}
    for side in (embedded, padded_generate):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            times[side], generated, peak = process.submit(side, folder, options).result()
        print(
            f"{side.__name__:16}{times[side]:7.1f} s{peak / GIB:6.2f} GiB{generated:6} new tokens",
            flush=True,
        )
    print(f"The embedded engine is {times[padded_generate] / times[embedded]:.1f} times as fast.")


if __name__ == "__main__":
    main()
