"""A worker's life: take a job, reply, and never outlive the sandbox."""

import gc
import os
import pickle
import resource
import sys
import threading
import time
from contextlib import suppress

from marsql_sandbox.databases.sqlite import SQLITE
from marsql_sandbox.worker.wire import HEADER, frame

PARENT_CHECK_S = 0.2


def serve(parent: int, memory_bytes: int) -> None:
    """Standard input is a socket. Answer each `(job, arguments)` with its value or exception."""
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    _cap_memory(memory_bytes)
    _ = SQLITE.connection_class  # imported now, and not on the first query's time
    gc.set_threshold(50_000)  # rows are many objects, and hold no cycles
    with suppress(ConnectionError):
        _send(frame(None))
        while header := sys.stdin.buffer.read(HEADER.size):
            _send(_reply(sys.stdin.buffer.read(*HEADER.unpack(header))))


def _reply(request: bytes) -> bytes:
    try:
        job, arguments = pickle.loads(request)
        return frame(job(*arguments))
    except Exception as error:
        return frame(error)


def _send(message: bytes) -> None:
    unsent = memoryview(message)
    while unsent:
        unsent = unsent[os.write(sys.stdin.fileno(), unsent) :]


def _die_with(parent: int) -> None:
    # A busy worker does not read its input, so it would not see that close.
    while os.getppid() == parent:
        time.sleep(PARENT_CHECK_S)
    os._exit(1)


def _cap_memory(memory_bytes: int) -> None:
    # macOS does not enforce this limit; the engine's heap limit and the result's bounds remain.
    if sys.platform == "linux":
        inherited, _ = resource.getrlimit(resource.RLIMIT_AS)
        if inherited == resource.RLIM_INFINITY or memory_bytes < inherited:
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
