import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from marsql_core.contracts.errors import Unavailable
from tests.sandbox.databases import ENDLESS, STUCK, outcome, rows, run
from tests.servers import wait_until

SCRIPT = """
import asyncio, signal, subprocess, sys
from marsql_core.contracts.results import SandboxQuery
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sandbox import LocalSandbox

popen = subprocess.Popen
def announce(*arguments, **options):
    process = popen(*arguments, **options)
    print(process.pid, flush=True)
    return process
subprocess.Popen = announce

signal.signal(signal.SIGINT, lambda *_: None)
sandbox = LocalSandbox({"db": DatabaseSettings(url=sys.argv[1])}, Limits())
asyncio.run(sandbox.ready())

async def main():
    query = SandboxQuery(database="db", sql=sys.argv[2], timeout_s=float(sys.argv[3]))
    result = asyncio.create_task(sandbox.execute(query))
    await asyncio.sleep(0.1)
    print("running", flush=True)
    print((await result).status)
asyncio.run(main())
"""


@pytest.fixture
def processes(monkeypatch):
    """The processes that are started during the test."""
    started, popen = [], subprocess.Popen

    def record(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", record)
    return started


async def in_flight(sandbox, sql):
    await sandbox.ready()
    task = asyncio.create_task(run(sandbox, sql))
    await asyncio.sleep(0.1)
    return task


async def ends(process):
    await asyncio.to_thread(process.wait, 10)


def script(shop, sql, timeout_s):
    command = [sys.executable, "-c", SCRIPT, shop, sql, str(timeout_s)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)


async def test_workers_start_on_demand_and_are_reused(open_sandbox, shop, processes):
    sandbox = open_sandbox(shop)
    await sandbox.databases()
    assert processes == []
    for sql in ("SELECT 1", "SELEC", "DROP TABLE t", ENDLESS, "SELECT 2"):
        await run(sandbox, sql, timeout_s=0.1)
    assert len(processes) == 1


async def test_a_burst_of_fast_queries_is_served_by_a_few_workers(open_sandbox, shop, processes):
    sandbox = open_sandbox(shop)
    results = await asyncio.gather(*(rows(sandbox, f"SELECT {n}") for n in range(16)))
    assert results == [[[n]] for n in range(16)]
    assert len(processes) <= 4


async def test_slow_queries_hold_up_no_fast_one(open_sandbox, shop, processes):
    sandbox = open_sandbox(shop, workers=5)
    slow = [asyncio.create_task(run(sandbox, f"{ENDLESS} -- {n}")) for n in range(4)]
    await asyncio.to_thread(wait_until, lambda: len(processes) >= 4)
    await asyncio.gather(*(rows(sandbox, f"SELECT {n}") for n in range(8)))
    assert not any(task.done() for task in slow)
    assert len(processes) <= 5
    for task in slow:
        task.cancel()


async def test_a_fast_query_that_arrives_with_slow_ones_does_not_wait_for_them(open_sandbox, shop):
    sandbox = open_sandbox(shop)
    slow = [asyncio.create_task(run(sandbox, sql)) for sql in (ENDLESS, STUCK)]
    assert await asyncio.create_task(rows(sandbox, "SELECT 1")) == [[1]]
    assert not any(task.done() for task in slow)
    for task in slow:
        task.cancel()


async def test_cancelling_stops_the_query(open_sandbox, shop, processes):
    sandbox = open_sandbox(shop, workers=1)
    running = await in_flight(sandbox, STUCK)
    waiting = asyncio.create_task(run(sandbox, STUCK))
    await asyncio.sleep(0)
    waiting.cancel()
    running.cancel()
    await ends(processes[0])
    assert await rows(sandbox, "SELECT 1") == [[1]]


async def test_a_killed_worker_fails_only_its_query(open_sandbox, shop, processes):
    sandbox = open_sandbox(shop, workers=1)
    victim = await in_flight(sandbox, ENDLESS)
    next_in_line = asyncio.create_task(rows(sandbox, "SELECT 1"))
    processes[0].kill()
    assert outcome(await victim) == ("error", "worker_lost")
    assert await next_in_line == [[1]]


async def test_a_worker_killed_while_idle_fails_nothing(open_sandbox, shop, processes):
    sandbox = open_sandbox(shop)
    await sandbox.ready()
    processes[0].kill()
    await ends(processes[0])
    assert await rows(sandbox, "SELECT 1") == [[1]]


async def test_closing_ends_every_worker_and_fails_what_is_left(open_sandbox, shop, processes):
    sandbox = open_sandbox(shop, workers=1)
    running = await in_flight(sandbox, ENDLESS)
    waiting = asyncio.create_task(run(sandbox, "SELECT 1"))
    await asyncio.sleep(0)
    await sandbox.aclose()
    assert [process.returncode for process in processes] == [-signal.SIGKILL]
    for call in (running, waiting, run(sandbox, "SELECT 1"), sandbox.ready()):
        with pytest.raises(Unavailable, match="closed"):
            await call


@pytest.mark.parametrize("python", ["/nowhere/python", "false"])
async def test_a_worker_that_cannot_start_is_an_outage(open_sandbox, shop, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    with pytest.raises(Unavailable, match="cannot start a worker"):
        await run(open_sandbox(shop), "SELECT 1")


async def test_a_worker_imports_nothing_of_the_users(open_sandbox, shop, tmp_path, monkeypatch):
    (tmp_path / "sqlite3.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert await rows(open_sandbox(shop), "SELECT 1") == [[1]]


def test_a_worker_dies_with_its_parent_even_in_the_middle_of_a_query(shop):
    with script(shop, STUCK, 600) as parent:
        worker = parent.stdout.readline().strip()
        assert parent.stdout.readline() == "running\n"
        assert is_running(worker)
        parent.kill()
    wait_until(lambda: not is_running(worker), seconds=10)


def test_ctrl_c_in_the_terminal_does_not_reach_a_worker(shop):
    with script(shop, ENDLESS, 0.5) as parent:
        parent.stdout.readline()
        assert parent.stdout.readline() == "running\n"
        os.killpg(parent.pid, signal.SIGINT)
        assert parent.stdout.read() == "timeout\n"


def is_running(pid):
    """An orphan that has ended stays listed where nothing reaps it, as in many containers."""
    if sys.platform != "linux":
        return subprocess.run(["ps", "-p", pid], capture_output=True).returncode == 0
    try:
        return Path("/proc", pid, "stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
