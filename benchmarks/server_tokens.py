"""The tokens that llama.cpp computes for a question of 16 trajectories, by its own counters.

    python -m benchmarks.server_tokens LLAMA_SERVER GGUF QUESTIONS DB_DIR MARSQL... [--fast]

Each MARSQL is a `marsql` program, such as the last release's and this one, and gets a new server.
A slow server is given fewer trajectories at a time. `--fast` has it treated as one on a GPU is.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.llama_server import computed, llama_server


def per_question(marsql, options, folder):
    with llama_server(options.llama_server, options.gguf, "-np", 16, "-c", 16 * 2048) as url:

        def run(name, *flags):
            command = [marsql, "eval", "run", options.questions, "--db-dir", options.databases]
            command += ["--engine-url", url, "--out", folder / name, "--concurrency", "1", *flags]
            command += ["--set", "limits.question_timeout_s=900"]
            environment = os.environ | {"MARSQL_HOME": str(folder)}
            subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
            return computed(url)

        # The first run finds out what the model can do, which is no part of a question.
        before = run("probe.jsonl", "--limit", "1", "-n", "1")
        if options.fast:
            [probed] = (folder / "abilities").iterdir()
            probed.write_text(json.dumps(json.loads(probed.read_text()) | {"tokens_a_second": 1e3}))
        after = run("run.jsonl", "--limit", str(options.limit), "-n", "16", "--no-early-stop")
    return [(end - start) / options.limit for start, end in zip(before, after, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name in "llama_server", "gguf", "questions", "databases":
        parser.add_argument(name)
    parser.add_argument("marsql", nargs="+")
    parser.add_argument("--limit", type=int, default=6)
    parser.add_argument("--fast", action="store_true")
    options = parser.parse_args()
    for marsql in options.marsql:
        with tempfile.TemporaryDirectory() as scratch:
            read, written = per_question(marsql, options, Path(scratch))
        print(f"{marsql}: {read:,.0f} read + {written:,.0f} written = {read + written:,.0f}")


if __name__ == "__main__":
    main()
