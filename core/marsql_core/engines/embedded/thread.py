"""The engine's one thread: it loads the model, then runs the scheduler."""

import atexit
import os
from concurrent.futures import Future, InvalidStateError
from importlib.util import find_spec
from threading import Lock, Thread
from typing import TYPE_CHECKING

from marsql_core.contracts.errors import EngineUnavailable, ModelUnavailable
from marsql_core.engines.embedded.checkpoint import find_checkpoint, unavailable
from marsql_core.settings.sections import DEFAULT_MODEL, EngineSettings

if TYPE_CHECKING:
    from marsql_core.engines.embedded.runtime import Runtime

# transformers changes global state while it imports and loads, so engines take turns.
_LOADING = Lock()


class EngineThread:
    def __init__(self, settings: EngineSettings) -> None:
        self.runtime: Future[Runtime] = Future()
        # Many calls await this future; once it is running, none of them can cancel it.
        self.runtime.set_running_or_notify_cancel()
        self._thread = Thread(target=self._run, args=[settings], name="marsql-engine", daemon=True)
        self._thread.start()

    @property
    def failed(self) -> bool:
        return self.runtime.done() and self.runtime.exception() is not None

    def close(self) -> None:
        """Wait for the step in progress, but not for a download."""
        self._settle(EngineUnavailable("The engine is closed."))
        if not self.failed:
            self.runtime.result().scheduler.stop()
            self._thread.join()

    def _run(self, settings: EngineSettings) -> None:
        name = settings.model or DEFAULT_MODEL
        try:
            runtime = _load(name, settings)
        except ModelUnavailable as error:
            self._settle(error)
        except Exception as error:
            self._settle(unavailable(name, str(error) or type(error).__name__))
        else:
            # Python aborts if it shuts down while a daemon thread is inside torch.
            atexit.register(self.close)
            if self._settle(runtime):
                runtime.scheduler.run()
            atexit.unregister(self.close)

    def _settle(self, outcome: "Runtime | Exception") -> bool:
        """Loading races with closing; whichever ends first decides."""
        try:
            if isinstance(outcome, Exception):
                self.runtime.set_exception(outcome)
            else:
                self.runtime.set_result(outcome)
        except InvalidStateError:
            return False
        return True


def require_torch() -> None:
    if not (find_spec("torch") and find_spec("transformers")):
        raise ModelUnavailable(
            "Running a model here needs torch and transformers: install marsql with its "
            '`local` extra (pip install ".[local]"), or name a server with --engine-url.'
        )


def _load(name: str, settings: EngineSettings) -> "Runtime":
    require_torch()
    checkpoint = find_checkpoint(name)
    if "OMP_WAIT_POLICY" not in os.environ:
        # Read as torch is imported. By default its idle threads spin 30 times as long, and when
        # another process wants a core, they take it from the thread that they are waiting for.
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    with _LOADING:
        from marsql_core.engines.embedded.runtime import Runtime

        return Runtime(checkpoint, settings)
