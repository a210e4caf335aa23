"""Five service processes under load, on a scripted engine that takes 1 s a call. Linux only.

First 8 questions at once, beside the same calls made straight to the engine. Then ten times the
admission limit: in waves, each spread over less time than a question takes, and as one burst.

    python -m benchmarks.overload [--rounds 5] [--waves 8] [--questions 32] [--queued 64]
"""

import argparse
import asyncio
import json
import os
import re
import resource
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvloop

from benchmarks.load import request, send_all
from marsql.sample import create_sample
from marsql_core.settings.sections import Limits
from tests.stack import Server, scripted_engine, services, started

CALL_S = 1.0
IN_FLIGHT = 8
TRAJECTORIES = 16
TURNS = 3
OVERLOAD = 10
WAVE_S = 4.0
ASK = request("/v1/ask", {"database": "bookshop", "question": "What sells?", "grounder": "agent"})
CALL = request("/v1/chat/completions", {"messages": [{"role": "user", "content": "word " * 500}]})

Reply = tuple[int, bytes, float]


async def send(server: Server, message: bytes) -> Reply:
    """On a new connection, whose opening counts in the time."""
    begun = time.perf_counter()
    [(status, body, _)] = await send_all(server.port, [message], 1)
    return status, body, time.perf_counter() - begun


async def through_marsql(orchestrator: Server) -> None:
    status, body, _ = await send(orchestrator, ASK)
    answer = json.loads(body)
    assert status == 200, answer
    assert not answer["warnings"], answer["warnings"]
    assert sum(candidate["votes"] for candidate in answer["candidates"]) == TRAJECTORIES


async def straight_to(engine: Server) -> None:
    """A question's calls: one to ground it, each trajectory's turns, and a verdict on each."""
    for width, depth in (1, 1), (TRAJECTORIES, TURNS), (TRAJECTORIES, 1):
        await asyncio.gather(*(send_all(engine.port, [CALL] * depth, 1) for _ in range(width)))


async def seconds_for_all(question: Callable[[], Awaitable[None]]) -> float:
    begun = time.perf_counter()
    await asyncio.gather(*(question() for _ in range(IN_FLIGHT)))
    return time.perf_counter() - begun


def cpu_seconds(server: Server) -> float:
    user, system = Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def resident_mib(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024


async def critical_path(stack: dict[str, Server], engine: Server, rounds: int) -> None:
    orchestrator = stack["orchestrator"]
    cold = await seconds_for_all(lambda: through_marsql(orchestrator))
    before = {name: cpu_seconds(server) for name, server in stack.items()}
    ours, floor = [], []
    for _ in range(rounds):  # in turns, so that a slow moment hits both alike
        floor.append(await seconds_for_all(lambda: straight_to(engine)))
        ours.append(await seconds_for_all(lambda: through_marsql(orchestrator)))
    spent = [f"{name} {(cpu_seconds(stack[name]) - before[name]) / rounds:.2f}" for name in stack]
    median, least = statistics.median(ours), statistics.median(floor)
    print(f"{IN_FLIGHT} questions at once, until the last is answered; the median of {rounds}")
    print(f"  straight to the engine  {least:5.2f} s")
    print(f"  through marsql          {median:5.2f} s  (slowest {max(ours):.2f}, cold {cold:.2f})")
    print(f"  ratio                   {median / least:5.2f}    (target: at most 1.10)")
    print(f"  CPU seconds a round     {', '.join(spent)}")


def report(title: str, replies: list[Reply]) -> None:
    statuses = sorted(Counter(status for status, _, _ in replies).items())
    ms = [seconds * 1000 for status, _, seconds in replies if status == 429]
    median, p99 = statistics.median(ms), statistics.quantiles(ms, n=100, method="inclusive")[-1]
    print(f"{title}: {', '.join(f'{count:,} x {status}' for status, count in statuses)}")
    print(f"  refused in ms           median {median:.1f}, p99 {p99:.1f}, slowest {max(ms):.1f}")


async def overload(orchestrator: Server, size: int, waves: int) -> None:
    sent, memory = [], [resident_mib(orchestrator)]
    for _ in range(waves):
        begun = time.perf_counter()
        for number in range(1, size + 1):
            sent.append(asyncio.create_task(send(orchestrator, ASK)))
            await asyncio.sleep(begun + WAVE_S * number / size - time.perf_counter())
        memory.append(resident_mib(orchestrator))
    report(f"{waves} waves of {size:,} in {WAVE_S:g} s", await asyncio.gather(*sent))
    print(f"  MiB before, and by wave {' '.join(f'{mib:.0f}' for mib in memory)}")
    burst = await asyncio.gather(*(send(orchestrator, ASK) for _ in range(size)))
    report(f"One burst of {size:,}", burst)
    idle = await asyncio.gather(*(send(orchestrator, request("/healthz")) for _ in range(size)))
    print(f"  /healthz, idle, in ms   median {statistics.median(r[2] for r in idle) * 1000:.1f}")
    print(f"  MiB after               {resident_mib(orchestrator):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rounds", type=int, default=5, help="0 skips the first part")
    parser.add_argument("--waves", type=int, default=8, help="0 skips the second part")
    parser.add_argument("--questions", type=int, default=Limits().questions)
    parser.add_argument("--queued", type=int, default=Limits().queued_questions)
    given = parser.parse_args()
    # A burst holds more sockets than the usual soft limit of 1,024 allows.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        engine = scripted_engine(folder, CALL_S)
        stack = services(
            folder,
            f"--db={create_sample(folder)}",
            f"--engine-url={engine.url}",
            f"--set=limits.questions={given.questions}",
            f"--set=limits.queued_questions={given.queued}",
        )
        with started(engine, *stack.values()):
            if given.rounds:
                uvloop.run(critical_path(stack, engine, given.rounds))
            if given.waves:
                size = OVERLOAD * (given.questions + given.queued)
                uvloop.run(overload(stack["orchestrator"], size, given.waves))


if __name__ == "__main__":
    main()
