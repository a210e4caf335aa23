"""The five services as real processes."""

import sys
from contextlib import ExitStack, contextmanager

from tests.servers import free_port, running

MARSQL = [sys.executable, "-m", "marsql"]
SERVICES = ("sandbox", "grounding", "generation", "validation", "orchestrator")


@contextmanager
def five_services(*flags, seconds=60):
    """Start each with the same flags, and yield their URLs by name."""
    ports = {service: free_port() for service in SERVICES}
    urls = {service: f"http://127.0.0.1:{port}" for service, port in ports.items()}
    wiring = [f"--set=services.{service}={urls[service]}" for service in SERVICES[:-1]]
    with ExitStack() as stack:
        for service in SERVICES:
            command = [*MARSQL, "serve", service, f"--port={ports[service]}", *wiring, *flags]
            stack.enter_context(running(command, f"{urls[service]}/readyz", seconds))
        yield urls
