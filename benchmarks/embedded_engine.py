"""The embedded engine against llama.cpp, on trajectories of several turns that share a prompt.

    python -m benchmarks.embedded_engine LLAMA_SERVER GGUF... [--model NAME] [--dtype auto] ...

Each side samples the same number of tokens after the same prompts, as a trajectory does, on the
CPU and in a process of its own. They work on tokens, and ignore the end token, to keep that exact.
llama.cpp reads the prompt once, and its cache of it is copied to a slot for each trajectory. `n`
would do that too, but then empties all the slots but one, so that the second turns read it again.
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
from tempfile import TemporaryDirectory

import httpx

from benchmarks.llama_server import computed, llama_server
from marsql_core.engines.embedded.checkpoint import find_checkpoint
from marsql_core.settings.sections import DEMO_MODEL, GIB, EngineSettings

CACHES = {"unified": "--kv-unified", "split": "--no-kv-unified"}
"""One for all of llama.cpp's slots, or one for each, which was the faster."""
SAMPLING = {"temperature": 0.8, "top_p": 0.7, "top_k": 50}


def workload(options):
    """One prompt for all trajectories, and for each the observations between its turns."""
    rng = random.Random(0)
    prompt = rng.choices(range(1000, 9000), k=options.prompt_tokens)
    observations = [
        [rng.choices(range(1000, 9000), k=options.observation_tokens) for _ in range(options.turns)]
        for _ in range(options.trajectories)
    ]
    return prompt, observations


def embedded(folder, dtype, options):
    from marsql_core.engines.embedded.calls import CompleteCall
    from marsql_core.engines.embedded.model import Model
    from marsql_core.engines.embedded.network import quietly
    from marsql_core.engines.embedded.scheduler import Scheduler
    from marsql_core.engines.embedded.tokenizer import Tokenizer
    from marsql_core.engines.port import Sampling

    settings = EngineSettings(device="cpu", dtype=dtype)
    start = time.perf_counter()
    with quietly():
        tokenizer = Tokenizer.load(folder)
        scheduler = Scheduler(Model(folder, settings), settings.max_concurrency)
    loading = time.perf_counter() - start
    prompt, observations = workload(options)

    def trajectory(number):
        tokens, generated = prompt, 0
        for turn, observation in enumerate(observations[number]):
            sampling = Sampling(options.new_tokens, **SAMPLING, seed=number * options.turns + turn)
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
        seconds = time.perf_counter() - start
    remark = f"{peak_bytes() / GIB:.2f} GiB, loaded in {loading:.1f} s"
    return seconds, f"{generated.result()} tokens written; {remark}"


def llama_cpp(gguf, cache, options):
    prompt, observations = workload(options)
    count, each_turn = options.trajectories, options.new_tokens + options.observation_tokens
    context = count * (len(prompt) + options.turns * each_turn)
    fields = SAMPLING | {"min_p": 0, "n_predict": options.new_tokens, "ignore_eos": True}
    flags = ["-np", count, "-c", context + 256, "-t", os.cpu_count(), "--cache-ram", 0, cache]
    with (
        TemporaryDirectory() as saved,
        llama_server(options.llama_server, gguf, *flags, "--slot-save-path", saved) as url,
    ):

        def post(path, body):
            return httpx.post(url + path, json=body, timeout=None).raise_for_status().json()

        def trajectory(slot):
            tokens, own = prompt, {"id_slot": slot, "seed": slot, "return_tokens": True}
            for observation in observations[slot]:
                reply = post("/completion", fields | own | {"prompt": tokens})
                tokens = tokens + reply["tokens"] + observation

        start = time.perf_counter()
        post("/completion", {"prompt": prompt, "id_slot": 0, "n_predict": 0})
        for slot in range(count):
            post(f"/slots/{slot}?action={'restore' if slot else 'save'}", {"filename": "prompt"})
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(trajectory, range(count)))
        return time.perf_counter() - start, "{1} tokens written, {0} read".format(*computed(url))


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
    parser.add_argument("llama_server")
    parser.add_argument("gguf", nargs="*", type=Path)
    parser.add_argument("--dtype", nargs="*", default=["auto"])
    parser.add_argument("--cache", nargs="+", choices=CACHES, default=["split"])
    parser.add_argument("--model", default=DEMO_MODEL)
    parser.add_argument("--trajectories", type=int, default=16)
    parser.add_argument("--turns", type=int, default=2)
    parser.add_argument("--prompt-tokens", type=int, default=600)
    parser.add_argument("--new-tokens", type=int, default=64)
    parser.add_argument("--observation-tokens", type=int, default=60)
    options = parser.parse_args()
    folder = find_checkpoint(options.model).folder

    print(processor())
    times = {}

    def report(name, seconds, remark):
        times[name] = seconds
        ratio = seconds / next(iter(times.values()))
        print(f"{name:48}{seconds:7.1f} s{ratio:6.2f} times the first; {remark}", flush=True)

    for dtype in options.dtype:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            report(f"embedded {dtype}", *process.submit(embedded, folder, dtype, options).result())
    for gguf in options.gguf:
        for cache in options.cache:
            report(f"{gguf.stem}, {cache}", *llama_cpp(gguf, CACHES[cache], options))


if __name__ == "__main__":
    main()
