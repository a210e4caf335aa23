"""Real model servers on loopback, as `.ci/install-llama` and `.ci/install-vllm` leave them."""

import os
from contextlib import contextmanager
from pathlib import Path

from tests.needs import missing
from tests.servers import free_port, running

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT_TOKENS = 4096
PARALLEL_CALLS = 4
VLLM_EXTRA_BODY = {"seed": None}
"""For the engine's `extra_body`: seeded requests under load crash the CPU build."""

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "marsql-tools"


@contextmanager
def llama_server():
    weights = TOOLS / "llama" / "SmolLM2-135M-Instruct.gguf"
    if not weights.exists():
        missing("llama-server is not installed; run .ci/install-llama")
    command = [
        *(TOOLS / "llama/env/bin/llama-server", "--model", weights, "--alias", MODEL),
        *("--parallel", PARALLEL_CALLS, "--ctx-size", PARALLEL_CALLS * CONTEXT_TOKENS),
    ]
    with _on_loopback(command, {}, seconds=120) as url:
        yield url


@contextmanager
def vllm_server():
    if not (TOOLS / "vllm" / ".installed").exists():
        missing("vLLM is not installed; run .ci/install-vllm")
    command = [
        *(TOOLS / "vllm/bin/python", "-m", "vllm.entrypoints.openai.api_server", "--model", MODEL),
        *("--enforce-eager", "--dtype", "float32"),
        *("--max-num-seqs", PARALLEL_CALLS, "--max-model-len", CONTEXT_TOKENS),
    ]
    variables = {
        "VLLM_CPU_KVCACHE_SPACE": "2",
        # Left alone, vLLM finds its own address by a route to the internet, and reports its use.
        "VLLM_HOST_IP": "127.0.0.1",
        "VLLM_NO_USAGE_STATS": "1",
        "GLOO_SOCKET_IFNAME": "lo",
    }
    with _on_loopback(command, variables, seconds=600) as url:
        yield url


@contextmanager
def _on_loopback(command, variables, seconds):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    words = [str(word) for word in (*command, "--host", "127.0.0.1", "--port", port)]
    with running(words, f"{url}/health", seconds, env=os.environ | variables):
        yield url
