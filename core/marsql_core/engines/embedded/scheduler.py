"""Continuous batching: at every step, calls join and leave one batch."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from threading import Condition
from typing import Any

import torch
from torch import Tensor

from marsql_core.contracts.errors import ContextFull, EngineUnavailable
from marsql_core.engines.embedded.attention import Chunk
from marsql_core.engines.embedded.calls import Call, CompleteCall, NextWordsCall
from marsql_core.engines.embedded.model import Model
from marsql_core.engines.embedded.prefixes import Node, PrefixTree
from marsql_core.engines.embedded.sampler import choose

# Long prompts are read this much a step, which bounds both memory and the other calls' wait.
PREFILL_TOKENS = 512


class Scheduler:
    """`submit` and `stop` are for any thread; the rest belongs to the one in `run`."""

    def __init__(self, model: Model, max_batch: int) -> None:
        self._model = model
        self._max_batch = max_batch
        self._tree = PrefixTree(model.capacity)
        self._waiting: deque[Call[Any]] = deque()
        self._running: list[Call[Any]] = []
        self._changed = Condition()
        self._stopped = False

    def submit(self, call: Call[Any]) -> None:
        if len(call.tokens) >= self._model.context:
            raise self._context_full(f"The prompt has {len(call.tokens):,} tokens")
        with self._changed:
            if self._stopped:
                raise EngineUnavailable("The engine is closed.")
            self._waiting.append(call)
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def run(self) -> None:
        try:
            with torch.inference_mode():
                while self._await_work():
                    self._retire()
                    self._grow()
                    self._admit()
                    self._step(self._running)
        finally:
            self.stop()
            for call in (*self._running, *self._waiting):
                call.end(EngineUnavailable("The engine is closed."))

    def _await_work(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self._running or self._waiting)
            return not self._stopped

    def _retire(self) -> None:
        """Let go of the calls that have replied, failed or been cancelled."""
        for call in [call for call in self._running if call.future.done()]:
            self._running.remove(call)
            self._tree.release(call.path)

    def _grow(self) -> None:
        """Give each call's newest token a slot, sending the youngest back to wait if need be."""
        while self._tree.room < len(self._running):
            youngest = self._running.pop()
            self._tree.release(youngest.path)
            self._waiting.appendleft(youngest)
        for call in self._running:
            self._tree.extend(call.path, call.tokens[len(call.path) :])

    def _admit(self) -> None:
        """First come, first served, so that short prompts cannot starve a long one."""
        while self._waiting and len(self._running) < self._max_batch:
            call = self._waiting[0]
            if not self._running and len(call.tokens) >= self._tree.capacity:
                self._enlarge(call)
            if not call.future.done():
                if self._tree.cost(call.tokens) + len(self._running) >= self._tree.room:
                    return
                self._tree.extend(call.path, call.tokens)
                self._running.append(call)
            self._waiting.popleft()

    def _enlarge(self, call: Call[Any]) -> None:
        """A sequence that fits the context gets to run, however small the cache was set."""
        try:
            self._model.allocate(min(2 * len(call.tokens), self._model.context))
        except RuntimeError as error:
            call.end(_failure(error))
        else:
            self._tree = PrefixTree(self._model.capacity)

    def _step(self, calls: Sequence[Call[Any]]) -> None:
        chunks, claimed = _plan(calls)
        ready = [call for call in calls if call.path[-1].filled]
        try:
            if chunks:
                self._model.fill(chunks)
            outputs = self._outputs(ready) if ready else []
        except Exception as error:
            failure = _failure(error)
        else:
            for call, output in zip(ready, outputs, strict=True):
                self._advance(call, output)
            return
        for node in claimed:
            node.filled = False
        if len(calls) == 1:
            calls[0].end(failure)
        else:
            # Perhaps the batch was too large, or one call is to blame: each gets a try alone.
            for call in calls:
                self._step([call])

    def _outputs(self, calls: Sequence[Call[Any]]) -> list[int | Tensor]:
        """The next token of each call that continues a text, and the logits for any other."""
        logits = self._model.logits([call.path[-1].slot for call in calls])
        if not logits.amax(1).isfinite().all():
            raise FloatingPointError("its logits are not numbers")
        samplers = {row: c.sampler for row, c in enumerate(calls) if isinstance(c, CompleteCall)}
        sampled = logits if len(samplers) == len(calls) else logits[list(samplers)]
        tokens = dict(zip(samplers, choose(sampled, list(samplers.values())), strict=True))
        return [tokens[row] if row in tokens else logits[row] for row in range(len(calls))]

    def _advance(self, call: Call[Any], output: Any) -> None:
        assert isinstance(call, CompleteCall | NextWordsCall)
        try:
            reply: Any = call.read(output)
        except Exception as error:
            reply = _failure(error)
        if reply is not None:
            call.end(reply)
        elif len(call.tokens) >= self._model.context:
            call.end(self._context_full("The reply is not finished"))

    def _context_full(self, what: str) -> ContextFull:
        return ContextFull(
            f"{what}, and the context holds {self._model.context:,} tokens in all. "
            "Raise context_tokens if it is set, or use a model with a longer context."
        )


def _plan(calls: Sequence[Call[Any]]) -> tuple[list[Chunk], list[Node]]:
    """The tokens to run in one step. One that several calls hold is run for the first of them."""
    chunks: list[Chunk] = []
    claimed: list[Node] = []
    budget = PREFILL_TOKENS
    for call in calls:
        start = bisect_left(call.path, True, key=lambda node: not node.filled)
        end = start + max(budget, 1 if start == len(call.path) - 1 else 0)
        if nodes := call.path[start:end]:
            slots = [node.slot for node in call.path[:end]]
            chunks.append(Chunk([node.token for node in nodes], slots))
            claimed += nodes
            budget -= len(nodes)
            call.computed += len(nodes)
            for node in nodes:
                node.filled = True
    return chunks, claimed


def _failure(error: Exception) -> EngineUnavailable:
    return EngineUnavailable(f"The model failed on this call: {type(error).__name__}: {error}")
