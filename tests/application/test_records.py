"""Audit records, usage and budgets."""

import asyncio
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from marsql.configuration import configure
from marsql_core.contracts.errors import SettingsError
from marsql_orchestrator.store.records import RecordStore
from marsql_orchestrator.store.tables import audit, metadata, usage
from marsql_sandbox.worker.wire import STORE_TABLES
from tests.application.calling import COUNT, QUESTION, TOTAL
from tests.history.test_store import directly
from tests.scripted import explore

DOWN = {"store.url": "/dev/null/store.sqlite"}
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


async def test_every_action_is_recorded_and_outlasts_its_answer(api):
    await api.ana.execute("DROP TABLE orders")
    await api.app.execute(COUNT)
    await api.seven.send("POST", "/ask", {"database": "no\0such", "question": "Any?"})
    await api.lead.edit(answer := await api.ana.teach(), shared=True)
    await api.lead.call("DELETE", f"/confirmations/{answer}")
    await api.ana.call("DELETE", f"/answers/{answer}")
    records = (await api.lead.items("/audit"))[::-1]
    assert [
        (r["key"], r["action"], r["outcome"], [q["sql"] for q in r["queries"]]) for r in records
    ] == [
        ("app", "execute", "refused", ["DROP TABLE orders"]),
        ("app", "execute", "refused", [COUNT]),
        ("seven", "ask", "unknown_database", []),
        ("app", "ask", "answered", [COUNT]),
        ("app", "feedback", "ok", [TOTAL]),
        ("lead", "edit", "ok", []),
        ("lead", "remove", "ok", []),
        ("app", "delete", "ok", []),
    ]
    assert records[4]["change"] == {"correct": False, "sql": TOTAL, "note": None}
    for change in (record["change"] for record in records[5:7]):
        assert (change["question"], change["sql"], change["shared"]) == (QUESTION, TOTAL, True)
    assert records[1]["queries"][0]["code"] == "missing_attribute"


async def test_a_question_is_on_record_while_it_runs_and_when_its_caller_leaves(replica, cast):
    async with replica() as api:
        cast.stage([explore(ENDLESS)])
        asking = asyncio.create_task(api.ana.ask())
        while not cast.calls:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        [begun] = await api.lead.items("/audit")
        assert (begun["question"], begun["outcome"]) == (QUESTION, "unfinished")
        await asyncio.sleep(1)
        asking.cancel()
        await asyncio.gather(asking, return_exceptions=True)
        [ended] = await api.lead.items("/audit")
        assert ended["outcome"] == "cancelled"
        assert ended["queries"] == [{"sql": ENDLESS, "status": "unfinished", "code": None}]
        assert (await api.lead.items("/usage"))[0]["questions"] == 1


async def test_reading_another_keys_records_needs_curate(api):
    for who in api.ana, api.bo, api.seven:
        await who.ask()

    async def seen(reader, path, **query):
        return [each["user"] or each["key"] for each in await reader.items(path, **query)]

    for path in "/audit", "/usage":
        assert await seen(api.lead, path) == ["seven", "bo", "ana"]
        assert await seen(api.lead, path, key="app", user="bo") == ["bo"]
        assert await seen(api.app, path) == ["bo", "ana"]
        assert await seen(api.lead_elsewhere, path) == []
        assert await api.seven.refusal("GET", path, key="app") == "forbidden"
        today = datetime.now(UTC).date()
        assert len(await seen(api.lead, path, since=today - timedelta(1), until=today)) == 3
        assert await seen(api.lead, path, since=today + timedelta(1)) == []
    assert await seen(api.lead_of_seven, "/audit") == ["seven", "ana"]
    assert await seen(api.lead_of_seven, "/usage") == []


async def test_usage_adds_up_what_the_answers_cost_with_the_audit_off(replica):
    async with replica(**{"audit.enabled": False}) as api:
        costs = [(await api.ana.ask(trajectories=n))["usage"] for n in (1, 3)]
        [day] = await api.lead.items("/usage")
        assert await api.lead.items("/audit") == []
    assert (day["questions"], day["user"]) == (2, "ana")
    for kind in "prompt_tokens", "completion_tokens":
        assert day[kind] == sum(cost[kind] for cost in costs) > 0


async def test_a_budget_holds_for_questions_asked_at_once_on_two_replicas(replica, store_url):
    budget = {
        "store.url": store_url,
        "keys.app.daily_questions": 5,
        "keys.app.user_daily_questions": 3,
    }
    async with replica(**budget) as one, replica(**budget) as other:
        assert (
            await one.ana.refusal("POST", "/ask", one.ana.body(database="no")) == "unknown_database"
        )

        async def statuses(user):
            callers = [getattr(each, user) for each in (one, other)] * 3
            replies = await asyncio.gather(
                *(who.send("POST", "/ask", who.body()) for who in callers)
            )
            return sorted(reply.status_code for reply in replies)

        assert await statuses("ana") == [200] * 3 + [429] * 3
        assert await statuses("bo") == [200] * 2 + [429] * 4
        refused = await one.ann.send("POST", "/ask", one.ann.body())
        assert "keys.app.daily_questions" in refused.json()["detail"]
        assert 0 < int(refused.headers["Retry-After"]) <= 24 * 3600
        assert (await one.seven.ask())["status"] == "answered"
        assert (await one.ann.execute(COUNT))["status"] == "ok"


async def test_a_budget_of_tokens_covers_the_calls_to_single_agents(replica):
    async with replica(**{"keys.app.daily_tokens": 1}) as api:
        grounding = {"task": api.ana.body(), "grounder": "agent"}
        await api.ana.call("POST", "/ground", grounding)
        assert await api.ana.refusal("POST", "/ground", grounding) == "budget_exceeded"
        assert await api.ana.refusal("POST", "/ask", api.ana.body()) == "budget_exceeded"


async def test_records_have_their_own_retention(replica, tmp_path):
    store = f"sqlite:///{tmp_path}/store.sqlite"
    for days, left in (0, 1), (11, 1), (9, 0):
        async with replica(**{"audit.retention_days": days, "store.retention_days": 1}) as api:
            if not days:
                await api.ana.ask()
                with directly(store) as connection:
                    old = datetime.now(UTC) - timedelta(10)
                    connection.execute(audit.update().values(created_at=old))
                    connection.execute(usage.update().values(day=old.date()))
            api.assembly.store.blocking.expire()
        with directly(store) as connection:
            counts = [connection.scalar(sa.func.count(t.c.serial)) for t in (audit, usage)]
        assert counts == [left, left]


async def test_a_record_that_the_store_cannot_take_goes_to_the_log(replica, caplog):
    async with replica(**DOWN) as api:
        assert (await api.ana.ask())["status"] == "answered"
    [logged] = [line.fields["audit"] for line in caplog.records if "audit" in line.message]
    assert (logged["question"], logged["queries"][0]["sql"]) == (QUESTION, COUNT)


async def test_a_required_audit_refuses_what_it_cannot_record(replica, cast):
    async with replica(**DOWN, **{"audit.required": True}) as api:
        assert await api.ana.refusal("POST", "/ask", api.ana.body()) == "store_unavailable"
        query = {"database": "saas", "sql": COUNT}
        assert await api.seven.refusal("POST", "/execute", query) == "store_unavailable"
    assert cast.calls == []


async def test_metrics_name_a_key_only_if_asked_to(replica):
    for asked in False, True:
        async with replica(metrics_by_key=asked) as api:
            await api.seven.ask()
            metrics = (await api.seven.http.get("http://localhost/metrics")).text
        assert ('key="seven"' in metrics) == asked


@pytest.mark.parametrize(
    "needs",
    [
        {"audit.enabled": True, "audit.required": True},
        {"keys.a.secret": "s", "keys.a.daily_tokens": 1},
    ],
)
def test_what_cannot_hold_without_a_store_is_refused_at_the_start(needs):
    with pytest.raises(SettingsError, match=r"store\.enabled"):
        configure(None, needs | {"store.enabled": False})


def test_every_table_of_the_store_is_hidden_where_it_shares_a_database():
    assert set(STORE_TABLES) == {*metadata.tables, "marsql_version"}


async def test_a_caller_that_leaves_while_its_budget_is_checked_is_counted_once(
    replica, monkeypatch
):
    reserve, begun = RecordStore.reserve_question, threading.Event()

    def slowly(*arguments):
        begun.set()
        time.sleep(0.3)
        reserve(*arguments)

    monkeypatch.setattr(RecordStore, "reserve_question", slowly)
    async with replica(**{"keys.app.daily_questions": 9}) as api:
        asking = asyncio.create_task(api.ana.ask())
        await asyncio.to_thread(begun.wait, 30)
        asking.cancel()
        await asyncio.gather(asking, return_exceptions=True)
        await asyncio.sleep(0.5)
        assert (await api.lead.items("/usage"))[0]["questions"] == 1
