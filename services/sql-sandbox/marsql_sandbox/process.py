"""One worker process, as the sandbox sees it."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import marsql_core
from marsql_sandbox.worker.wire import HEADER, OutOfTime, frame

_BOOT = (
    "import sys; sys.path += sys.argv[3:]; "
    "from marsql_sandbox.worker.main import serve; serve(*map(int, sys.argv[1:3]))"
)
_START_S = 30.0
_CHUNK_BYTES = 2**16


class WorkerLost(Exception):
    """The process ended before it replied."""


def _import_paths() -> list[str]:
    """Where this package, core and the installed ones are, but not the user's folder or script."""
    installed = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    ours = [str(Path(file).parent.parent) for file in (__file__, marsql_core.__file__)]
    return ours + installed


class WorkerProcess:
    def __init__(self, memory_bytes: int) -> None:
        # -I keeps the user's directory and variables off the path; -S skips site-packages' hooks.
        command = [sys.executable, "-I", "-S", "-c", _BOOT]
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(os.getpid()), str(memory_bytes), *_import_paths()],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,  # a query can make DuckDB print
                # Or glibc reserves 64 MiB of the memory cap for the thread that watches us.
                env=os.environ | {"MALLOC_ARENA_MAX": "1"},
                # Out of the terminal's reach: what Ctrl-C means is for our program to decide.
                start_new_session=True,
            )
        self._killed = False

    @property
    def alive(self) -> bool:
        return not self._killed and self._process.poll() is None

    async def started(self) -> None:
        await self._exchange(b"", _START_S)

    async def call(
        self, job: Callable[..., Any], arguments: tuple[Any, ...], limit_s: float
    ) -> Any:
        """Run a job there. The process is killed past the limit, or if the caller gives up."""
        reply = await self._exchange(frame((job, arguments)), limit_s)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def kill(self) -> None:
        self._killed = True
        self._process.kill()

    def close(self) -> None:
        """Unlike `kill`, this must not be used while a call is in flight."""
        self.kill()
        self._socket.close()

    async def ended(self) -> None:
        await asyncio.to_thread(self._process.wait)

    async def _exchange(self, request: bytes, limit_s: float) -> Any:
        loop = asyncio.get_running_loop()
        # A timer that kills, not one that cancels: a reply sent in time is still read, however
        # late a busy event loop gets to it.
        backstop = loop.call_later(limit_s, self.kill)
        try:
            if request:
                await loop.sock_sendall(self._socket, request)
            received = await self._receive(bytearray(), HEADER.size)
            backstop.cancel()
            await self._receive(received, HEADER.size + HEADER.unpack_from(received)[0])
        except ConnectionError:
            overran = self._killed
            self.kill()
            raise (OutOfTime if overran else WorkerLost) from None
        except BaseException:
            self.kill()
            raise
        finally:
            backstop.cancel()
        return pickle.loads(memoryview(received)[HEADER.size :])

    async def _receive(self, received: bytearray, size: int) -> bytearray:
        loop = asyncio.get_running_loop()
        while len(received) < size:
            chunk = await loop.sock_recv(self._socket, _CHUNK_BYTES)
            if not chunk:
                raise ConnectionResetError
            received += chunk
        return received
