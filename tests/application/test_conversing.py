"""What a follow-up is told, choosing a reading, and questions to start with."""

from unittest.mock import patch

import pytest

from marsql_core.contracts.errors import StoreUnavailable
from tests.application.calling import COUNT, QUESTION, TOTAL
from tests.sandbox.engines.tenants import MARKER
from tests.scripted import solution

NAMES = "SELECT name FROM customers ORDER BY id"


def prompt(cast):
    return cast.calls[-1][0][1].content


async def follow(caller, answer, question="And now?", **fields):
    return await caller.ask(question, conversation_id=answer["conversation_id"], **fields)


@pytest.mark.parametrize(("keep_rows", "max_rows"), [(True, None), (False, None), (True, 0)])
async def test_a_follow_up_sees_the_first_of_its_own_last_rows(replica, cast, keep_rows, max_rows):
    async with replica(**{"store.keep_rows": keep_rows}) as api:
        cast.stage([solution(NAMES)])
        first = await api.ana.ask("Name the customers.", max_rows=max_rows)
        second = await follow(api.ana, first, "Where is the second one?")
        assert "Oslo Mills 2\nOslo Mills 4\n" in prompt(cast)
        assert ("Oslo Mills 12" in prompt(cast).partition("so far")[2], MARKER in prompt(cast)) == (
            False,
            False,
        )
        await api.ana.judge(second, True)
        [pair] = api.assembly.store.blocking.feedback.pairs()
        assert "Oslo" not in str(pair)


async def test_it_is_told_of_turns_that_were_wrong_or_had_no_answer(api, cast):
    await api.ana.judge(first := await api.ana.ask(), False)
    cast.stage(["Paid ones, or all?"])
    await follow(api.ana, first, "Count the real ones.")
    cast.stage([solution(TOTAL)])
    await follow(api.ana, first, "Paid.")
    assert f"{COUNT}</solution>\nThe user marked that answer wrong." in prompt(cast)
    assert "Count the real ones.\nYou asked: Paid ones, or all?" in prompt(cast)


async def test_the_tables_of_all_earlier_turns_stay_grounded(api, cast):
    cast.stage([solution("SELECT name FROM plans")])
    first = await api.ana.ask("One.")
    cast.stage([solution(TOTAL)])
    await follow(api.ana, first, "Two.")
    last = await follow(api.ana, first, "The quantity of the items.", grounder="ranker")
    assert {"plans", "orders"} < last["grounding"]["tables"].keys()


async def test_a_follow_up_of_an_earlier_turn_begins_a_branch(api, cast):
    first = await api.ana.ask("Root.")
    await follow(api.ana, first, "Left.")
    right = await api.ana.ask("Right.", follows=first["id"])
    assert (right["conversation_id"], right["follows"]) == (first["id"], first["id"])
    await follow(api.ana, first)
    assert [word in prompt(cast) for word in ("Root.", "Left.", "Right.")] == [True, False, True]
    theirs = api.ann.body(follows=first["id"])
    assert await api.ann.refusal("POST", "/ask", theirs) == "unknown_answer"


async def test_feedback_says_how_it_will_be_used(api):
    async def use(answer):
        path = f"/answers/{answer['id']}/feedback"
        return (await api.ana.call("POST", path, {"correct": True}))["use"]

    first = await api.ana.ask()
    answers = first, await api.ana.ask("How many orders last week?"), await follow(api.ana, first)
    assert [await use(answer) for answer in answers] == ["answer", "example", "conversation"]


async def split(api, cast):
    cast.stage([solution(COUNT)], [solution(TOTAL)])
    answer = await api.ana.ask(trajectories=2, clarify=True, summary=True)
    cast.calls.clear()
    return answer, f"/answers/{answer['id']}/choice", answer["clarification"]["options"][1]["sql"]


async def test_choosing_a_reading_calls_no_model_and_is_what_comes_next(api, cast):
    answer, path, other = await split(api, cast)
    chosen = await api.ana.call("POST", path, {"option": 1})
    assert chosen["result"]["rows"] == (await api.ana.execute(other))["rows"]
    assert (chosen["why"]["code"], chosen["summary"], chosen["warnings"]) == ("chosen", None, [])
    assert (cast.calls, await api.ana.call("GET", f"/answers/{answer['id']}")) == ([], chosen)
    await follow(api.ana, answer)
    assert (other in prompt(cast), answer["sql"] in prompt(cast)) == (True, False)
    assert await api.ann.remembers() is None


async def test_a_choice_can_be_remembered_and_is_only_the_askers(api, cast):
    _, path, other = await split(api, cast)
    assert await api.ann.refusal("POST", path, {"option": 1}) == "unknown_answer"
    assert await api.ana.refusal("POST", path, {"option": 2}) == "invalid_request"
    await api.ana.call("POST", path, {"option": 1, "remember": True})
    assert await api.ana.refusal("POST", path, {"option": 0}) == "invalid_request"
    assert await api.ann.remembers() == other


async def test_a_choice_is_run_under_the_attributes_that_the_key_has_now(replica, cast):
    async with replica() as api:
        cast.stage([solution(COUNT)], [solution(TOTAL)])
        path = f"/answers/{(await api.seven.ask(trajectories=2, clarify=True))['id']}/choice"
    async with replica(**{"keys.seven.attributes": "{}"}) as api:
        assert await api.seven.refusal("POST", path, {"option": 1}) == "invalid_correction"


async def test_a_follow_up_is_kept_as_one_though_its_conversation_could_not_be_read(api):
    first = await api.ana.ask()
    with patch.object(api.assembly.history, "recall", side_effect=StoreUnavailable("Down.")):
        second = await api.ana.ask("And now?", follows=first["id"])
    await api.ana.judge(second, True)
    kept = await api.ana.call("GET", f"/answers/{second['id']}")
    assert (kept["conversation_id"], kept["feedback"]["use"]) == (first["id"], "conversation")


async def test_starting_questions_have_run_and_are_the_tenants_own(api):
    path = "/databases/saas/suggestions"
    await api.bo.teach(f"What did {MARKER} buy?")
    await api.ana.teach("Which are unpaid?", "SELECT id FROM orders WHERE total < 0")
    await api.ana.teach()
    offered = await api.seven.items(path)
    assert (len(offered) > 2, offered[0]) == (True, {"question": QUESTION, "sql": TOTAL})
    assert (MARKER in str(offered), "unpaid" in str(offered)) == (False, False)
    for each in offered:
        assert (await api.seven.execute(each["sql"]))["rows"]

    recorded = len(await api.lead.items("/audit"))
    assert (await api.seven.items(path), len(await api.lead.items("/audit"))) == (offered, recorded)
    assert [each["question"] for each in await api.app.items(path)] == ["How many plans are there?"]
    assert await api.lead.refusal("GET", path) == "forbidden"
