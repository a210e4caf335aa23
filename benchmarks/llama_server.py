"""A llama.cpp server on loopback, as the benchmarks' peer."""

import re
from contextlib import contextmanager

import httpx

from tests.servers import free_port, running


@contextmanager
def llama_server(program, gguf, *flags):
    port = free_port()
    command = [program, "-m", gguf, "--host", "127.0.0.1", "--port", port, "--metrics", *flags]
    url = f"http://127.0.0.1:{port}"
    with running(list(map(str, command)), f"{url}/health", 120):
        yield url


def computed(url):
    """The server's own counts of the tokens that it has read and written."""
    text = httpx.get(f"{url}/metrics").text
    names = ("prompt_tokens_total", "tokens_predicted_total")
    return [int(float(re.search(rf"^llamacpp:{name} (.+)", text, re.M)[1])) for name in names]
