"""Finding an answer again, and sending it to a colleague."""

from tests.application.calling import COUNT, QUESTION, TOTAL, Caller
from tests.sandbox.engines.tenants import MARKER
from tests.scripted import explore, solution

NAMES = "SELECT name FROM customers ORDER BY id"


async def test_a_shared_answer_runs_afresh_and_holds_none_of_its_owners_rows(api, cast):
    words = f"I saw {MARKER}. {solution(NAMES)}"
    cast.stage([explore(NAMES), words], summary=lambda prompt: f"It is {MARKER}.")
    answer = await api.bo.ask(summary=True)
    path = f"/answers/{answer['id']}"
    assert await api.seven.refusal("GET", path) == "unknown_answer"

    await api.bo.call("PUT", f"{path}/share")
    seen = await api.seven.call("GET", path, include_trajectories=True)
    assert (seen["question"], seen["sql"], seen["own"]) == (QUESTION, NAMES, False)
    assert (seen["result"]["rows"][0], MARKER in str(seen)) == (["Oslo Mills 2"], False)
    assert (await api.app.call("GET", path))["result"]["status"] == "refused"
    assert await api.bo.call("GET", path) == answer | {"shared": True}
    assert await api.seven.items("/answers") == []
    for request in ("DELETE", path), ("DELETE", f"{path}/share"), ("PUT", f"{path}/share"):
        assert await api.seven.refusal(*request) == "unknown_answer"

    await api.bo.call("DELETE", f"{path}/share")
    assert await api.seven.refusal("GET", path) == "unknown_answer"


async def test_it_opens_as_corrected_and_only_for_a_key_that_may_read_its_database(replica):
    keys = {"reader": "can=execute", "rater": "can=feedback", "stranger": "databases=other"}
    more = {}
    for name, rule in keys.items():
        setting, value = rule.split("=")
        more |= {f"keys.{name}.secret": f"{name}-secret", f"keys.{name}.{setting}": value}
    async with replica(**more, **{"keys.reader.attributes": '{"tenant": 7}'}) as api:
        path = f"/answers/{await api.ana.teach()}"
        await api.ana.call("PUT", f"{path}/share")
        reader, *others = (Caller(api.app.http, name) for name in keys)
        assert (await reader.call("GET", path))["sql"] == TOTAL
        assert [await other.refusal("GET", path) for other in others] == ["unknown_answer"] * 2


async def test_history_is_searched_by_words_of_the_question_and_the_query(api):
    await api.ana.ask("Größe of 100% (all) orders?")
    await api.ana.teach("What did we earn?")
    await api.ann.ask("What did we earn?")
    for words, found in {
        "ORDERS größe": 1,
        "% (": 1,
        "earn sum(": 1,
        COUNT: 2,
        "earn all": 0,
    }.items():
        assert len(await api.ana.items("/answers", q=words)) == found, words
