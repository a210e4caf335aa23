"""Long questions and idempotency keys, across replicas."""

import asyncio

import pytest

from marsql_core.contracts.answers import Question
from marsql_orchestrator.store import Owner
from tests.application.calling import COUNT, QUESTION
from tests.history.test_store import everything_in
from tests.scripted import solution

ASYNC = {"Prefer": "wait=5, Respond-Async"}
KEYED = {"Idempotency-Key": "k-1"}


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("marsql_orchestrator.jobs.RENEW_EVERY_S", 0.05)
    monkeypatch.setattr("marsql_orchestrator.jobs.POLL_S", 0.05)


@pytest.fixture
async def other(api, replica, store_url):
    async with replica(**{"store.url": store_url}) as callers:
        yield callers


class SlowModel:
    """It runs in the loop of another thread."""

    def __init__(self, cast):
        self.may_answer, self.waiting = False, 0
        cast.stage([self.reply])

    async def reply(self):
        self.waiting += 1
        try:
            await until(lambda: self.may_answer)
        finally:
            self.waiting -= 1
        return solution(COUNT)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.01)


async def submit(who, headers=None, **fields):
    reply = await who.send("POST", "/ask", who.body(**fields), ASYNC | (headers or {}))
    assert reply.status_code == 202, reply.text
    return reply


async def ended(who, job):
    async with asyncio.timeout(30):
        while (found := await who.call("GET", f"/jobs/{job['id']}"))["status"] == "running":  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return found


async def test_a_job_is_polled_on_any_replica_by_its_owner_alone(api, other, cast):
    model = SlowModel(cast)
    reply = await submit(api.ana)
    job, location = reply.json(), reply.headers["Location"]
    assert reply.headers["Preference-Applied"] == "respond-async"
    assert (await other.app.call("GET", f"http://localhost{location}"))["status"] == "running"
    for stranger in other.app, other.ann, other.bo, other.seven:
        for method in "GET", "DELETE":
            assert await stranger.refusal(method, f"/jobs/{job['id']}") == "unknown_job"
    model.may_answer = True
    done = await ended(other.ana, job)
    assert (done["status"], done["answer"]["result"]["rows"]) == ("succeeded", [[12]])
    assert await other.ana.call("DELETE", f"/jobs/{job['id']}") == done
    await other.ana.call("DELETE", f"/answers/{job['id']}")
    assert await api.ana.refusal("GET", f"/jobs/{job['id']}") == "unknown_job"


async def test_cancelling_on_another_replica_stops_the_work(api, other, cast):
    model = SlowModel(cast)
    job = (await submit(api.ana)).json()
    await until(lambda: model.waiting)
    assert (await other.ana.call("DELETE", f"/jobs/{job['id']}"))["status"] == "cancelled"
    await until(lambda: not model.waiting)
    await api.assembly.jobs.drain(30)
    assert (await ended(api.ana, job))["status"] == "cancelled"
    assert (await api.lead.items("/audit"))[0]["outcome"] == "cancelled"


async def test_a_job_lives_by_its_lease(api, cast, monkeypatch):
    monkeypatch.setattr("marsql_orchestrator.store.jobs.LEASE_S", 1.5)
    model = SlowModel(cast)
    alive = (await submit(api.app)).json()
    question = Question(database="saas", question=QUESTION)
    api.assembly.store.blocking.jobs.create(Owner("app"), "of-a-dead-replica", question, None)
    lost = await ended(api.app, {"id": "of-a-dead-replica"})
    assert (lost["status"], lost["error"]["code"]) == ("failed", "job_lost")
    assert (await api.app.call("GET", f"/jobs/{alive['id']}"))["status"] == "running"
    model.may_answer = True


async def test_a_replica_that_stops_fails_its_jobs_at_once(replica, cast):
    async with replica() as api:
        SlowModel(cast)
        job = (await submit(api.ana)).json()
    async with replica() as api:
        assert (await api.ana.call("GET", f"/jobs/{job['id']}"))["error"]["code"] == "job_lost"


async def test_a_job_outlasts_the_deadline_of_its_request_but_not_its_own(api, cast):
    SlowModel(cast)
    await api.ana.execute(COUNT)
    job = (await submit(api.ana, {"Marsql-Timeout": "1"}, timeout_s=2)).json()
    error = (await ended(api.ana, job))["error"]
    assert (error["code"], "within 2 s" in error["message"]) == ("deadline_exceeded", True)


@pytest.mark.parametrize(
    ("fields", "code"),
    [({"database": "no"}, "unknown_database"), ({"max_turns": 99}, "limit_exceeded")],
)
async def test_a_question_that_is_refused_gets_no_job(replica, fields, code):
    async with replica() as api:
        assert await api.ana.refusal("POST", "/ask", api.ana.body(**fields), ASYNC) == code


async def test_retries_at_once_and_later_cost_one_run(api, other, cast):
    model = SlowModel(cast)
    first = asyncio.create_task(api.ana.call("POST", "/ask", api.ana.body(), KEYED))
    await until(lambda: model.waiting)
    first.cancel()
    retries = asyncio.gather(
        *(w.call("POST", "/ask", w.body(), KEYED) for w in (api.ana, other.ana))
    )
    job = (await submit(other.ana, KEYED)).json()
    model.may_answer = True
    answers = [*await retries, await other.ana.call("POST", "/ask", api.ana.body(), KEYED)]
    assert answers == [(await ended(api.ana, job))["answer"]] * 3
    assert job["id"] in (await api.ana.send("POST", "/ask/stream", api.ana.body(), KEYED)).text
    assert (cast.counts["trajectories"], (await api.lead.items("/usage"))[0]["questions"]) == (1, 1)


async def test_an_idempotency_key_belongs_to_one_user_and_one_request(api):
    ids = {
        (await w.call("POST", "/ask", w.body(), KEYED))["id"] for w in (api.ana, api.bo, api.seven)
    }
    assert len(ids) == 3
    moved = {"id": "ana", "attributes": {"tenant": 8}}
    for body in api.ana.body("Another?"), api.ana.body(user=moved):
        assert await api.ana.refusal("POST", "/ask", body, KEYED) == "idempotency_conflict"
    spaced = {"Idempotency-Key": "a b"}
    assert await api.ana.refusal("POST", "/ask", api.ana.body(), spaced) == "invalid_request"


async def test_a_retry_runs_again_what_failed(api, cast):
    model, body = SlowModel(cast), api.ana.body(timeout_s=2)
    assert await api.ana.refusal("POST", "/ask", body, KEYED) == "deadline_exceeded"
    model.may_answer = True
    assert (await api.ana.call("POST", "/ask", body, KEYED))["status"] == "answered"


async def test_a_store_that_keeps_no_rows_has_none_of_a_job_either(replica, cast, tmp_path):
    async with replica(**{"store.keep_rows": False}) as api:
        cast.stage([solution("SELECT min(name) FROM customers")])
        job = await ended(api.ana, (await submit(api.ana)).json())
    assert job["answer"]["result"]["rows"] == [["Oslo Mills 10"]]
    assert "Oslo" not in everything_in(f"sqlite:///{tmp_path}/store.sqlite")


async def test_with_no_store_both_headers_are_ignored(replica):
    async with replica(**{"store.enabled": False}) as api:
        reply = await api.ana.send("POST", "/ask", api.ana.body(), ASYNC | KEYED)
    assert (reply.status_code, reply.json()["status"]) == (200, "answered")


async def test_a_job_is_forgotten_after_a_day(api, monkeypatch):
    job = await ended(api.ana, (await submit(api.ana)).json())
    for kept_s, code in (3600, None), (-1, "unknown_job"):
        monkeypatch.setattr("marsql_orchestrator.store.jobs.KEPT_S", kept_s)
        api.assembly.store.blocking.expire()
        assert await api.ana.refusal("GET", f"/jobs/{job['id']}") == code


async def test_a_retry_needs_no_room_in_the_queue(replica, cast):
    async with replica(**{"limits.questions": 1, "limits.queued_questions": 0}) as api:
        SlowModel(cast)
        job = (await submit(api.ana, KEYED)).json()
        assert (await submit(api.ana, KEYED)).json()["id"] == job["id"]
        assert await api.bo.refusal("POST", "/ask", api.bo.body(), KEYED) == "overloaded"
