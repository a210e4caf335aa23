"""A curator sees and undoes what others confirmed, over REST and on the command line."""

import json

import pytest

import marsql as library
from tests.application.calling import COUNT, QUESTION, TOTAL, settings
from tests.history.desk import change

MOST = "SELECT MAX(total) FROM orders"


async def listed(curator, field, **query):
    return [each[field] for each in await curator.items("/confirmations", **query)]


async def test_a_confirmation_says_who_made_it_when_and_why(api):
    confirmation = await api.ana.teach(note="Orders are money.")
    [found] = await api.lead.items("/confirmations")
    kept = (await api.ana.call("GET", f"/answers/{confirmation}"))["feedback"]
    assert found == {
        "id": confirmation,
        "database": "saas",
        "question": QUESTION,
        "evidence": "",
        "sql": TOTAL,
        "note": "Orders are money.",
        "confirmed_by": {"key": "app", "user": "ana", "at": kept["created_at"]},
        "edited_by": None,
        "tenant": {"tenant": "7"},
        "shared": False,
        "status": "in_use",
        "runs": True,
        "error": None,
    }


async def test_search_takes_words_in_any_case_and_no_wildcards(api):
    first = await api.ana.teach("Wie viele BÜCHER, zu 100%?")
    second = await api.bo.teach("How many?", MOST, note="a_b")
    for words, found in {
        "bücher viele": [first],
        "%": [first],
        "_": [second],
        "max( bo": [second],
        "' OR 1=1 --": [],
        "": [second, first],
    }.items():
        assert await listed(api.lead, "id", q=words) == found, words
    page = await api.lead.call("GET", "/confirmations", limit=1)
    assert await listed(api.lead, "id", cursor=page["next_cursor"]) == [first]


async def test_one_that_no_longer_runs_is_told(api, database):
    await api.ana.teach("What is noted?", "SELECT note FROM orders")
    await api.ana.teach()
    change(database, "ALTER TABLE orders DROP COLUMN note")
    found = await api.lead.items("/confirmations")
    assert [each["runs"] for each in found] == [True, False]
    assert "note" in found[1]["error"]["message"]


async def test_an_edit_is_served_by_every_replica_and_must_run(api, replica, store_url, cast):
    confirmation = await api.ana.teach("How many orders has Oslo Mills?")
    async with replica(**{"store.url": store_url}) as other:
        await other.ann.ask("How many orders has Oslo Mills now?")
        path = f"/confirmations/{confirmation}"
        assert await api.lead.refusal("PUT", path, {"sql": "SELECT x"}) == "invalid_correction"
        edited = await api.lead.edit(confirmation, question="What is the largest order?", sql=MOST)
        assert (edited["confirmed_by"]["user"], edited["edited_by"]["key"]) == ("ana", "lead")
        await api.lead.edit(confirmation, shared=True)
        assert await other.bo.remembers("what is the largest order?") == MOST
        assert await other.ana.remembers("How many orders has Oslo Mills?") is None
        await other.bo.ask("What is the largest order of all?")
    assert (MOST in str(cast.calls[-1]), "Oslo" in str(cast.calls[-1])) == (True, False)


async def test_removing_one_does_not_bring_back_the_same_query(api):
    await api.ana.teach(sql=MOST)
    await api.ana.teach()
    last = await api.ann.teach()
    assert await listed(api.lead, "status") == ["in_use", "replaced", "replaced"]
    await api.lead.call("DELETE", f"/confirmations/{last}")
    assert await listed(api.lead, "status") == ["withdrawn", "replaced"]
    assert await api.ana.remembers() is None
    assert (await api.ann.call("GET", f"/answers/{last}"))["feedback"] is None
    assert await api.lead.refusal("DELETE", f"/confirmations/{last}") == "unknown_confirmation"


async def test_a_follow_up_is_shared_only_with_a_question_that_stands_alone(api):
    first = await api.ana.ask()
    later = await api.ana.judge(await api.ana.ask("And now?", conversation_id=first["id"]), True)
    assert await listed(api.lead, "status") == ["follow_up"]
    assert await api.lead.refusal("PUT", f"/confirmations/{later}", {"shared": True})
    await api.lead.edit(later, shared=True, question="Count the orders.")
    assert await api.bo.remembers("Count the orders.") == COUNT


async def test_misses_come_most_frequent_first_and_can_be_answered(api, cast):
    await api.ana.judge(await api.ana.ask("Rare?"), False)
    await api.ana.judge(await api.ana.ask("Fine?"), True)
    await api.bo.judge(await api.bo.ask("Often?"), False)
    cast.stage(["I cannot say."])
    for wording in "OFTEN?", "often?":
        await api.ana.ask(wording)
    often, rare = await api.lead.items("/misses")
    assert (often["question"], often["wrong"], often["unanswered"]) == ("often?", 1, 2)
    assert (rare["question"], rare["sql"], often["confirmed"]) == ("Rare?", COUNT, False)
    assert await api.lead.refusal("PUT", f"/confirmations/{often['id']}", {}) == "invalid_request"
    assert (await api.lead.edit(often["id"], sql=MOST))["confirmed_by"]["key"] == "lead"
    assert await api.ann.remembers("Often?") == MOST
    assert (await api.lead.items("/misses"))[0]["confirmed"]


async def test_a_key_needs_curate_and_keeps_to_its_tenant_and_databases(api):
    own, other = await api.ana.teach(), await api.bo.teach()
    for request in [
        ("GET", "/confirmations"),
        ("GET", "/misses"),
        ("PUT", f"/confirmations/{own}", {"note": ""}),
        ("DELETE", f"/confirmations/{own}"),
    ]:
        assert await api.seven.refusal(*request) == "forbidden"
    for path in "/confirmations", "/misses":
        assert await api.lead_elsewhere.items(path) == []
        assert [each["id"] for each in await api.lead_of_seven.items(path)] == [own]
    refusal = api.lead_of_seven.refusal
    assert await refusal("DELETE", f"/confirmations/{other}") == "unknown_confirmation"
    assert await refusal("PUT", f"/confirmations/{own}", {"shared": True}) == "forbidden"
    await api.lead_of_seven.edit(own, note="ours")
    await api.lead.edit(own, shared=True)
    assert await refusal("PUT", f"/confirmations/{own}", {"sql": MOST}) == "forbidden"
    assert await refusal("DELETE", f"/confirmations/{own}") == "forbidden"


@pytest.fixture
def taught(database, cast, tmp_path):
    """The flags of a store in which a user of tenant 7 has corrected an answer, and its id."""
    given = settings(database, cast) | {"home": tmp_path}
    user = library.User(id="ana\x1b[2J", attributes={"tenant": 7})
    with library.connect("saas", settings=given) as saas:
        answer = saas.ask(QUESTION, user=user)
        saas.feedback(answer, False, TOTAL, user=user)
    return [f"--set={name}={value}" for name, value in given.items()], answer.id


def test_the_command_line_curates(marsql, taught):
    flags, confirmation = taught
    shown = marsql("feedback", "list", "ORDERS", *flags).out
    assert all(part in shown for part in (confirmation, TOTAL, "In use", '"tenant": "7"', "ana"))
    assert "\x1b" not in shown
    assert marsql("feedback", "misses", "--json", *flags).json["wrong"] == 1
    assert "Left out 1 question" in marsql("feedback", "export", "--out=-", *flags).err
    assert (
        TOTAL in marsql("feedback", "export", "--out=-", "--tenants", "--database=saas", *flags).out
    )
    assert marsql("feedback", "edit", confirmation, "--sql", MOST, "--json", *flags).json["runs"]
    assert "shared with all" in marsql("feedback", "share", confirmation, *flags).out
    assert json.loads(marsql("feedback", "export", "--out=-", *flags).out)["sql"] == MOST
    statuses = [marsql("feedback", "remove", confirmation, *flags).status for _ in range(2)]
    assert statuses == [0, 2]


def test_the_command_line_reads_the_records(marsql, taught):
    flags, _ = taught
    shown = marsql("audit", *flags).out
    assert all(part in shown for part in ("ask on saas, answered", f"ok: {TOTAL}", QUESTION))
    assert marsql("audit", "--limit=1", "--json", *flags).json["action"] == "feedback"
    assert marsql("audit", "--until=2001-01-01", *flags).out == ""
    assert marsql("audit", "--since=soon", *flags).status == 2
    assert marsql("usage", "--json", *flags).json["questions"] == 1
    assert "default" in marsql("usage", *flags).out


@pytest.mark.parametrize(
    ("method", "body", "left"), [("DELETE", None, None), ("PUT", {"sql": MOST}, MOST)]
)
async def test_mending_a_shared_query_reaches_those_who_confirmed_it_again(
    replica, method, body, left
):
    async with replica() as api:
        await api.lead.edit(shared := await api.ana.teach(), shared=True)
        await api.bo.judge(await api.bo.ask(), True)
        await api.lead.call(method, f"/confirmations/{shared}", body)
        assert await api.bo.remembers() == left


async def test_a_tenants_rejection_holds_until_the_shared_query_is_another(api):
    await api.lead.edit(shared := await api.ana.teach(), shared=True)
    await api.bo.judge(await api.bo.ask(), False)
    await api.lead.edit(shared, note="A typo is gone.")
    assert await api.bo.remembers() is None
    await api.lead.edit(shared, sql=MOST)
    assert await api.bo.remembers() == MOST
