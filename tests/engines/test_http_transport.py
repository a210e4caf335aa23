"""How the HTTP adapter waits, fails over and lets go."""

import asyncio
import time
from contextlib import suppress
from email.utils import formatdate

import pytest

from marsql_core.contracts.errors import EngineUnavailable, Overloaded
from marsql_core.engines.http import transport
from marsql_core.engines.http.replicas import WARMUP_CALLS, Replica, ranked
from tests.engines.mock_server import (
    HANG,
    ask,
    engine_on,
    eventually,
    mock_server,
    mocked,
    refusal,
    reply,
)
from tests.servers import free_port

KEYS = [f"question {number}" for number in range(100)]


@pytest.fixture
def pauses(monkeypatch):
    """The waits that the adapter asks for, none of which is served."""
    asked = []

    async def note(seconds):
        asked.append(seconds)

    monkeypatch.setattr(transport, "sleep", note)
    return asked


async def once_it_answers(engine):
    async with asyncio.timeout(20):
        while True:
            with suppress(EngineUnavailable):
                return (await ask(engine)).text
            await asyncio.sleep(0.05)


def key_for(url, *others):
    replicas = [Replica(url), *map(Replica, others)]
    return next(key for key in KEYS if ranked(replicas, key)[0] is replicas[0])


@pytest.mark.parametrize("status", [408, 429, 500, 503])
async def test_a_brief_failure_is_tried_again(status):
    async with mocked(refusal(status), refusal(status), reply()) as (engine, _):
        assert (await ask(engine)).text == "fine"


async def test_a_dropped_connection_is_tried_again():
    dropped = reply()
    dropped.headers["Content-Length"] = "9999"
    async with mocked(dropped, reply()) as (engine, server):
        assert (await ask(engine)).text == "fine"
    assert len(server.bodies) == 2


@pytest.mark.parametrize(
    ("status", "error", "tries"), [(429, Overloaded, 8), (500, EngineUnavailable, 4)]
)
async def test_a_lasting_failure_is_given_up_after_growing_pauses(status, error, tries, pauses):
    async with mocked(refusal(status, "not now")) as (engine, server):
        with pytest.raises(error, match="not now"):
            await ask(engine)
    assert len(server.bodies) == tries
    assert pauses == sorted(pauses)


@pytest.mark.parametrize("header", [lambda: "25", lambda: formatdate(time.time() + 25)])
async def test_retry_after_is_honoured_as_seconds_or_a_date(header, pauses):
    def busy(_):
        return refusal(429, headers={"Retry-After": header()})

    async with mocked(busy, reply()) as (engine, _):
        await ask(engine)
    assert pauses == [pytest.approx(25, abs=10)]


async def test_a_retry_after_too_long_to_wait_is_overloaded_at_once(pauses):
    async with mocked(refusal(429, headers={"Retry-After": "3600"})) as (engine, _):
        with pytest.raises(Overloaded):
            await ask(engine)
    assert not pauses


async def test_a_server_that_is_down_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    async with engine_on(url, model="small") as engine:
        with pytest.raises(EngineUnavailable, match=url):
            await ask(engine)


async def test_a_lone_server_that_hangs_is_not_tried_again():
    async with mocked(HANG, retries={"generation": 0.2}) as (engine, server):
        with pytest.raises(EngineUnavailable, match="did not answer in time"):
            await ask(engine)
    assert len(server.bodies) <= 1


@pytest.mark.parametrize("served", [0, WARMUP_CALLS])
async def test_a_frozen_lone_server_fails_new_calls_at_once_until_it_is_back(served):
    async with mocked(retries={"health_timeout": 0.5}) as (engine, server):
        await asyncio.gather(engine.info(), *(ask(engine) for _ in range(served)))
        models = server.models
        server.replies, server.models, server.probe_reply = [HANG], HANG, HANG
        under_way = asyncio.create_task(ask(engine))
        await eventually(lambda: server.probes)
        for refused in ask(engine), engine.info(), engine.ready():
            with pytest.raises(EngineUnavailable, match="stopped answering"):
                await refused
        if served:
            with pytest.raises(EngineUnavailable, match="did not answer in time"):
                await under_way
        else:  # it may be a server that does one thing at a time
            assert under_way.cancel()
        server.replies, server.models, server.probe_reply = [reply("back")], models, reply()
        assert await once_it_answers(engine) == "back"


async def test_a_slow_lone_server_keeps_its_calls_and_is_asked_for_no_token():
    async with mocked(HANG, retries={"health_timeout": 0.5}) as (engine, server):
        call = asyncio.create_task(ask(engine))
        await eventually(lambda: sum(r.url.path == "/v1/health" for r in server.requests) > 6)
        await engine.ready()
        assert (server.probes, call.cancel()) == (0, True)


async def test_a_server_that_is_too_busy_for_a_token_still_takes_calls():
    async with mocked(HANG, HANG, reply(), retries={"health_timeout": 0.2}) as (engine, server):
        server.probe_reply = HANG
        long_call = asyncio.create_task(ask(engine))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(ask(engine), 0.6)
        await eventually(lambda: server.probes > 1)
        assert (await ask(engine)).text == "fine"
        assert long_call.cancel()


async def test_a_model_that_hangs_behind_a_live_server_is_found_once_a_caller_gives_up():
    async with mocked(HANG, retries={"health_timeout": 0.2}) as (engine, server):
        server.probe_reply = HANG
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(ask(engine), 0.6)
        await eventually(lambda: server.probes > 1)
        with pytest.raises(EngineUnavailable, match="stopped answering"):
            await engine.ready()


@pytest.mark.parametrize("status", [401, 500])
async def test_a_server_that_lists_its_model_and_fails_every_call_is_not_ready(status):
    async with mocked(refusal(status)) as (engine, server):
        for failing in ask(engine), engine.ready():
            with pytest.raises(EngineUnavailable):
                await failing
        server.replies = [reply()]
        await engine.ready()


async def test_max_concurrency_bounds_calls_and_cancelling_closes_their_connections():
    async with mocked(HANG, max_concurrency=2) as (engine, server):
        calls = [asyncio.create_task(ask(engine)) for _ in range(5)]
        await eventually(lambda: server.hanging == 2)
        calls[0].cancel()
        await eventually(lambda: len(server.bodies) == 3 and server.hanging == 2)
        for call in calls:
            call.cancel()
        await eventually(lambda: server.hanging == 0)
    assert len(server.bodies) == 3


def test_keys_spread_over_replicas_and_losing_one_moves_only_its_own():
    replicas = [Replica(f"http://127.0.0.1:{port}") for port in (1, 2, 3)]
    before = {key: ranked(replicas, key)[0] for key in KEYS}
    assert set(before.values()) == set(replicas)
    for key, replica in before.items():
        assert replica is replicas[0] or ranked(replicas[:0:-1], key)[0] is replica


async def test_calls_with_one_key_go_to_one_replica():
    with mock_server() as one, mock_server() as other:
        async with engine_on(one.url, other.url) as engine:
            await asyncio.gather(*(ask(engine, affinity="same", temperature=1) for _ in range(8)))
    assert sorted([len(one.bodies), len(other.bodies)]) == [0, 8]


async def test_a_replica_that_refuses_connections_is_passed_over():
    dead = f"http://127.0.0.1:{free_port()}"
    with mock_server() as alive:
        async with engine_on(dead, alive.url) as engine:
            assert (await ask(engine, affinity=key_for(dead, alive.url))).text == "fine"


@pytest.mark.parametrize(("cooldown", "second"), [(3600, "spare"), (0, "back")])
async def test_a_failed_replica_cools_down_and_is_then_taken_back(cooldown, second):
    with mock_server(refusal(500), reply("back")) as flaky, mock_server(reply("spare")) as spare:
        key = key_for(flaky.url, spare.url)
        async with engine_on(flaky.url, spare.url, retries={"cooldown": cooldown}) as engine:
            assert [(await ask(engine, affinity=key)).text for _ in range(2)] == ["spare", second]


async def test_a_replica_with_no_sign_of_life_loses_the_call_and_a_slow_one_keeps_it():
    with mock_server(HANG) as slow, mock_server(reply("spare")) as spare:
        async with engine_on(slow.url, spare.url, retries={"health_timeout": 1}) as engine:
            await engine.info()
            call = asyncio.create_task(ask(engine, affinity=key_for(slow.url, spare.url)))
            await eventually(lambda: slow.hanging and slow.probes)
            assert not spare.bodies
            slow.probe_reply = HANG  # though it still lists its models
            assert (await call).text == "spare"


async def test_a_hung_replica_holds_up_no_probe_and_gets_no_call_until_it_is_heard_from():
    with mock_server(HANG, reply("back")) as frozen, mock_server(reply("spare")) as spare:
        key = key_for(frozen.url, spare.url)
        frozen.models = frozen.probe_reply = HANG
        retries = {"health_timeout": 1, "cooldown": 0.01}
        async with engine_on(frozen.url, spare.url, retries=retries) as engine:
            await engine.ready()
            assert [(await ask(engine, affinity=key)).text for _ in range(3)] == ["spare"] * 3
            assert len(frozen.bodies) == 1
            frozen.probe_reply = reply()
            async with asyncio.timeout(20):
                while (await ask(engine, affinity=key)).text != "back":  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
