"""History belongs to the user, and memory to the tenant."""

import httpx
import pytest

from tests.application.calling import COUNT, QUESTION, TOTAL, Caller, Callers, settings
from tests.sandbox.engines.tenants import MARKER
from tests.scripted import explore, solution
from tests.stack import five_services

MOST = "SELECT MAX(total) FROM orders"


async def test_a_user_reaches_only_their_own_answers(api):
    answer = await api.ana.ask()
    path = f"/answers/{answer['id']}"
    assert [each["id"] for each in await api.ana.items("/answers")] == [answer["id"]]
    for other in api.ann, api.bo, api.app, api.seven:
        assert await other.items("/answers") == []
        for request in (
            ("GET", path),
            ("DELETE", path),
            ("POST", f"{path}/feedback", {"correct": True}),
        ):
            assert await other.refusal(*request) == "unknown_answer"
    assert await api.seven.refusal("GET", path, user="ana") == "forbidden"
    assert (await api.ana.call("GET", path))["result"]["rows"] == [[12]]


@pytest.mark.parametrize("moved", ['{"tenant": 8}', '{"tenant": 77}', '{"tenant": 7, "area": 1}'])
async def test_a_key_that_gets_other_attributes_loses_sight_of_its_history(replica, moved):
    async with replica() as api:
        await api.seven.ask()
        assert len(await api.seven.items("/answers")) == 1
    async with replica(**{"keys.seven.attributes": moved}) as api:
        assert await api.seven.items("/answers") == []
        assert await api.seven.items("/audit") == []


async def test_a_confirmation_serves_its_tenant_until_it_is_shared(api):
    confirmation = await api.ana.teach()
    assert [await who.remembers() for who in (api.ann, api.seven, api.bo)] == [TOTAL, TOTAL, None]
    assert (await api.ann.ask())["confirmed_by"]["user"] == "ana"
    await api.lead.edit(confirmation, shared=True)
    shared = await api.bo.ask()
    assert shared["result"]["rows"] == (await api.bo.execute(TOTAL))["rows"]
    assert (shared["confirmed_by"]["key"], shared["confirmed_by"]["user"]) == ("lead", None)
    await api.lead.edit(confirmation, shared=False)
    assert await api.bo.remembers() is None


async def test_a_tenant_overrules_a_shared_confirmation_for_itself_alone(api, cast):
    own = await api.bo.teach(sql=MOST)
    await api.lead.edit(await api.ana.teach(), shared=True)
    assert (await api.bo.remembers(), await api.ana.remembers()) == (MOST, TOTAL)
    await api.bo.ask("How many orders are there in all?")
    assert (MOST in str(cast.calls[-1]), TOTAL in str(cast.calls[-1])) == (True, False)
    await api.bo.call("DELETE", f"/answers/{own}")
    await api.bo.judge(await api.bo.ask(), False)
    assert (await api.bo.remembers(), await api.ana.remembers()) == (None, TOTAL)


async def test_what_its_author_changes_afterwards_is_no_longer_shared(api):
    await api.lead.edit(confirmation := await api.ana.teach(), shared=True)
    await api.ana.judge({"id": confirmation}, False, sql=MOST)
    assert (await api.bo.remembers(), await api.ana.remembers()) == (None, MOST)


async def test_what_was_confirmed_with_no_attributes_serves_no_tenant(api):
    await api.app.teach(sql="SELECT COUNT(*) FROM plans")
    assert (await api.app.remembers() is None, await api.ana.remembers()) == (False, None)


async def test_a_correction_is_tried_under_the_rules_of_whoever_asked(api):
    failing = "SELECT abs(CASE total WHEN 99 THEN -9223372036854775808 ELSE 1 END) FROM orders"
    await api.ana.teach(sql=failing)
    path, body = (
        f"/answers/{(await api.bo.ask())['id']}/feedback",
        {"correct": False, "sql": failing},
    )
    assert await api.bo.refusal("POST", path, body) == "invalid_correction"


async def test_me_says_what_a_key_may_do(api):
    assert await api.seven.call("GET", "/me") == {
        "key": "seven",
        "can": ["ask", "execute", "feedback"],
        "databases": None,
        "attributes": {"tenant": 7},
        "budget": {},
        "history": True,
        "audit": True,
    }


@pytest.fixture(params=["one process", pytest.param("five services", marks=pytest.mark.slow)])
async def wired(request, replica, database, cast, tmp_path):
    if request.param == "one process":
        async with replica() as callers:
            yield callers
        return
    given = settings(database, cast) | {"home": tmp_path, "services.token": "between-us"}
    with five_services(*(f"--set={name}={value}" for name, value in given.items())) as urls:
        async with httpx.AsyncClient(base_url=f"{urls['orchestrator']}/v1", timeout=60) as http:
            yield Callers(http)


async def test_no_prompt_holds_another_tenants_marker(wired, cast):
    """Tenant 8 leaves it in rows, a conversation, a confirmation and a note."""
    named = f"SELECT COUNT(*) FROM customers WHERE name LIKE '{MARKER}%'"
    about = "How many orders have the Traders customers, by note?"
    await wired.bo.teach(f"{about} {MARKER}", named, note=f"{MARKER} is ours")
    await wired.bo.judge(await wired.bo.ask(about, conversation_id="c"), False, note=MARKER)
    await wired.bo.ask(f"And {MARKER}?", conversation_id="c")
    misspelt = "SELECT * FROM customers WHERE name = 'zanzibar traders 1'"
    turns = [explore("SELECT * FROM orders JOIN items ON orders.id = order_id"), explore(misspelt)]
    same_id = Caller(wired.app.http, "app", {"id": "bo", "attributes": {"tenant": 7}})

    async def shown_to(who):
        seen = ""
        for choices in {"grounder": "agent", "selector": "verifier"}, {"grounder": "ranker"}, {}:
            cast.stage([*turns, solution("SELECT name FROM customers")])
            answer = await who.ask(about, conversation_id="c", include_trajectories=True, **choices)
            assert answer["status"] == "answered"
            seen += str([cast.calls, answer])
        return seen

    for who in wired.ana, wired.seven, same_id:
        seen = await shown_to(who)
        assert (MARKER in seen, "Oslo Mills" in seen) == (False, True)
    assert MARKER in await shown_to(wired.bo)


async def test_the_audit_has_every_query_of_the_agents(wired, cast):
    wrong, write = "SELECT nothing FROM orders", "DELETE FROM orders"
    cast.stage(
        [explore(wrong), explore(write), explore("SELECT name FROM customers"), solution(COUNT)]
    )
    answer = await wired.ana.ask(trajectories=2)
    [record] = await wired.lead.items("/audit")
    assert (record["key"], record["user"], record["attributes"]) == ("app", "ana", {"tenant": "7"})
    assert (record["question"], record["answer_id"]) == (QUESTION, answer["id"])
    assert record["outcome"] == "answered"
    assert {query["sql"]: query["status"] for query in record["queries"]} == {
        wrong: "error",
        write: "refused",
        "SELECT name FROM customers": "ok",
        COUNT: "ok",
    }
    assert "Oslo" not in str(record)


async def test_a_correction_is_tried_with_attributes_of_the_types_that_were_given(replica):
    rules = '{"customers": "tenant_id = :tenant OR plan_id = :staff"}'
    async with replica(**{"databases.saas.rows": rules}) as api:
        user = {"id": "cy", "attributes": {"tenant": 7, "staff": False}}
        caller = Caller(api.app.http, "app", user)
        await caller.teach(sql="SELECT COUNT(*) FROM customers")
        assert (await api.lead.items("/confirmations"))[0]["runs"]


@pytest.mark.parametrize("name", ["1", ""])
async def test_with_its_attributes_an_id_that_two_tenants_use_reaches_only_one(replica, name):
    async with replica() as api:
        asker = Caller(api.app.http, "app", {"id": name, "attributes": {"tenant": 8}})
        path = f"/answers/{(await asker.ask())['id']}"
        for tenant, code in (7, "unknown_answer"), (8, None):
            whose = {"user": name, "attributes": f'{{"tenant": {tenant}}}'}
            assert await api.app.refusal("GET", path, **whose) == code
            assert len(await api.app.items("/answers", **whose)) == (code is None)
        assert await api.app.refusal("GET", path, attributes="[") == "invalid_request"


async def test_a_tenants_key_is_not_told_why_a_service_is_degraded(replica):
    async with replica(**{"store.url": "/dev/null/store.sqlite"}) as api:
        replies = [await who.call("GET", "http://localhost/readyz") for who in (api.app, api.seven)]
    assert ["/dev/null" in reply["problems"][0] for reply in replies] == [True, False]
