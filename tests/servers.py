"""Real sockets on loopback: an app on a thread, or a command as a process."""

import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.02)
    return value


def answers(url):
    try:
        return httpx.get(url, timeout=5, verify=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def serving(app, port=0):
    """Serve an ASGI app on a thread of its own, and yield its URL."""
    config = uvicorn.Config(
        app, port=port, log_level="critical", loop="asyncio", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    wait_until(lambda: server.started)
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def running(command, health_url, seconds=60, **options):
    """Run a server's command until `health_url` answers, and yield the process."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT, **options)

        def up():
            if process.poll() is not None:
                log.seek(0)
                raise AssertionError(f"{command} ended:\n{log.read()[-4000:]}")
            return answers(health_url)

        try:
            wait_until(up, seconds)
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
