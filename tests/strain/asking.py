"""Questions to a running stack, one at a time or as a steady load, and how each one ends."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx

from marsql_core.contracts.answers import Answer
from marsql_core.http.problems import Problem
from tests.servers import wait_until

DEADLINE_S = 8
GRACE_S = 2
"""For a reply that is made at the deadline to arrive, on a busy machine."""
TRAJECTORIES = 4
ASKERS = 3


@dataclass(frozen=True)
class Ending:
    code: str
    """An Answer's status, a problem's code, `dropped`, or `late` for none within the deadline."""
    warnings: frozenset[str] = frozenset()


ANSWERED = Ending("answered")


def ask(url, question="What sells?", timeout_s=DEADLINE_S, **choices):
    body = {"database": "bookshop", "question": question, "trajectories": TRAJECTORIES}
    body |= {"timeout_s": timeout_s, **choices}
    try:
        reply = httpx.post(f"{url}/v1/ask", json=body, timeout=timeout_s + GRACE_S, verify=False)
    except httpx.TimeoutException:
        return Ending("late")
    except httpx.TransportError:
        return Ending("dropped")
    if reply.is_success:
        answer = Answer.model_validate_json(reply.content)
        return Ending(answer.status, frozenset(warning.code for warning in answer.warnings))
    assert reply.headers["Content-Type"] == "application/problem+json", reply.text
    return Ending(Problem.model_validate_json(reply.content).code)


@dataclass
class Load:
    history: list[tuple[float, Ending]] = field(default_factory=list)
    """When each question was asked, and how it ended."""

    def codes(self):
        return {ending.code for _, ending in self.history}

    def next_ending(self):
        """Of the first question to end that is asked from now on."""
        now = time.monotonic()
        return wait_until(lambda: [ending for asked, ending in self.history if asked > now])[0]

    def wait_until_well(self):
        wait_until(lambda: self.next_ending() == ANSWERED)


@contextmanager
def steady_load(url):
    load, over = Load(), threading.Event()

    def keep_asking():
        while not over.wait(0.1):
            load.history.append((time.monotonic(), ask(url)))

    with ThreadPoolExecutor(ASKERS) as threads:
        askers = [threads.submit(keep_asking) for _ in range(ASKERS)]
        try:
            load.wait_until_well()
            yield load
        finally:
            over.set()
            for asker in askers:
                asker.result()
