"""The five services as real processes."""

import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.servers import answers, free_port, running, wait_until

ROOT = Path(__file__).parent.parent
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


@dataclass
class Server:
    """A process that can be killed, frozen, and started again on the same port."""

    command: list[str]
    port: int
    probe: str
    log: Path
    process: subprocess.Popen | None = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=ROOT)

    def wait_until_ready(self):
        def ready():
            assert self.process.poll() is None, self.log.read_text()[-4000:]
            return answers(self.url + self.probe)

        wait_until(ready, 90)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def dead(self):
        self.kill()
        try:
            yield
        finally:
            self.start()
            self.wait_until_ready()

    @contextmanager
    def frozen(self):
        """It still takes connections, as a hung server does, and answers none."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


def scripted_engine(logs, seconds_a_call):
    port = free_port()
    command = [sys.executable, "-m", "tests.strain.engine", str(port), str(seconds_a_call)]
    return Server(command, port, "/v1/models", logs / f"engine-{port}.log")


def services(logs, *flags):
    """The five by name, wired to each other and not yet started."""
    ports = {service: free_port() for service in SERVICES}
    wiring = [f"--set=services.{name}=http://127.0.0.1:{ports[name]}" for name in SERVICES[:-1]]
    return {
        service: Server(
            [*MARSQL, "serve", service, f"--port={port}", *wiring, *flags],
            port,
            "/readyz",
            logs / f"{service}.log",
        )
        for service, port in ports.items()
    }


@contextmanager
def started(*servers):
    """Start them side by side, and wait until each is ready."""
    with ExitStack() as stack:
        for server in servers:
            server.start()
            stack.callback(server.kill)
        for server in servers:
            server.wait_until_ready()
        yield
