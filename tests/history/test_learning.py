"""The loop as users meet it, over REST: ask, correct, and ask again."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

import marsql as library
from marsql_evaluation.formats.questions import read_questions
from tests.history.desk import COUNT, QUESTION, change
from tests.scripted import giving, solution
from tests.servers import free_port


async def test_the_same_question_is_answered_afresh_with_no_model(desk, shop):
    first = await desk.teach()
    change(shop, "DELETE FROM books WHERE id > 7")
    again = await desk.ask("  how many BOOKS  are there?")
    assert (again["source"], again["result"]["rows"], desk.cast.calls) == ("memory", [[7]], [])
    assert (await desk.ask(evidence="Only new ones."))["source"] == "model"
    await desk.ask(memory=False)
    assert COUNT not in desk.prompt

    await desk.judge(again, False)
    assert (await desk.ask())["source"] == "model"
    await desk.http.delete(f"/v1/answers/{again['id']}/feedback")
    assert (await desk.ask())["source"] == "memory"
    assert (await desk.http.delete(f"/v1/answers/{first['id']}")).status_code == 204
    assert (await desk.ask())["source"] == "model"
    assert COUNT not in desk.prompt


async def test_a_similar_question_or_one_about_relative_time_gets_an_example(desk):
    await desk.teach("How many books came out last year?")
    for question in (
        "How many books came out last year?",
        "Count the books that came out last year",
    ):
        assert (await desk.ask(question))["source"] == "model"
        assert COUNT in desk.prompt


async def test_a_query_that_no_longer_runs_is_neither_used_nor_shown(desk, shop):
    await desk.teach(sql="SELECT COUNT(price) FROM books")
    change(shop, "ALTER TABLE books DROP COLUMN price")
    answer = await desk.ask()
    assert (answer["source"], answer["warnings"][0]["code"]) == ("model", "memory_stale")
    await desk.ask("Count the books.")
    assert "COUNT(price)" not in desk.prompt


async def test_a_correction_must_run_and_a_refused_one_loses_nothing(desk):
    answer = await desk.teach()
    for sql in ("SELECT COUNT(*) FROM book", "DELETE FROM books"):
        refused = await desk.judge(answer, False, sql=sql)
        assert (refused.status_code, refused.json()["code"]) == (422, "invalid_correction")
    kept = (await desk.http.get(f"/v1/answers/{answer['id']}")).json()
    assert (kept["feedback"]["sql"], kept["result"]) == (COUNT, answer["result"])
    assert (await desk.judge({"id": "none"}, True)).json()["code"] == "unknown_answer"


async def test_a_follow_up_sees_its_conversation_and_is_never_recalled(desk):
    follow, narrower = "And only for 2024?", f"{COUNT} WHERE year = 2024"
    conversation = (await desk.teach())["conversation_id"]
    await desk.teach(follow, narrower, conversation_id=conversation)
    assert QUESTION in desk.prompt
    assert COUNT in desk.prompt  # as corrected
    assert (await desk.ask(conversation_id=conversation))["source"] == "model"
    assert (await desk.ask(follow))["source"] == "model"
    assert narrower not in desk.prompt
    listed = await desk.http.get("/v1/answers", params={"conversation_id": conversation})
    assert [a["question"] for a in listed.json()["items"]] == [QUESTION, follow, QUESTION]


async def test_keys_share_what_was_confirmed_but_not_their_history(open_desk):
    keys = {"keys.ann.secret": "a", "keys.bo.secret": "b", "keys.bo.can": "ask"}
    async with open_desk(**keys) as desk:
        desk.http.headers["Authorization"] = "Bearer a"
        hers = await desk.teach()
        desk.http.headers["Authorization"] = "Bearer b"
        his = await desk.ask(conversation_id=hers["conversation_id"])
        assert his["source"] == "memory"  # and so no follow-up to hers
        assert [a["id"] for a in (await desk.http.get("/v1/answers")).json()["items"]] == [
            his["id"]
        ]
        assert (await desk.http.get(f"/v1/answers/{hers['id']}")).status_code == 404
        assert (await desk.judge(his, False)).status_code == 403


async def test_with_the_store_down_questions_are_answered_with_a_warning(open_desk):
    down = f"postgresql://u:hunter2@127.0.0.1:{free_port()}/d"
    async with open_desk(**{"store.url": down}) as desk:
        answer = await desk.ask()
        assert answer["sql"] == giving(1)
        assert {warning["code"] for warning in answer["warnings"]} == {"store_unavailable"}
        assert "hunter2" not in json.dumps(answer)
        assert (await desk.judge(answer, True)).status_code == 503
        assert (await desk.http.get("/readyz")).json()["status"] == "degraded"


async def test_a_store_that_is_deleted_is_reported_and_begun_anew(desk, tmp_path, monkeypatch):
    await desk.teach()
    (tmp_path / "store.sqlite").unlink()
    ready = (await desk.http.get("/readyz")).json()
    assert (ready["status"], "found deleted" in ready["problems"][0]) == ("degraded", True)
    answer = await desk.ask()
    assert (answer["source"], answer["warnings"]) == ("model", [])
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as store:
        assert store.execute("SELECT id FROM marsql_answers").fetchall() == [(answer["id"],)]
    monkeypatch.setattr("marsql_orchestrator.store.awaited.LOSS_REPORTED", timedelta())
    assert (await desk.http.get("/readyz")).json()["status"] == "ok"


async def test_only_the_relevant_knowledge_becomes_evidence(open_desk, tmp_path):
    (file := tmp_path / "shop.toml").write_text(
        '[terms]\n"dear book" = "a modern one over 30"\nmodern = "year > 2020"\nflop = "unsold"\n'
    )
    async with open_desk(**{"databases.shop.knowledge": file}) as desk:
        await desk.ask("How many dear books are there?")
        assert "dear book means a modern one over 30\nmodern means year > 2020" in desk.prompt
        assert "flop" not in desk.prompt
        file.write_text('[terms]\n"dear book" = "price > 50"\n')
        await desk.ask("How many dear books are there?")
        assert "price > 50" in desk.prompt


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
    ],
)
async def test_with_no_key_another_origin_cannot_call(desk, headers, status):
    assert (await desk.http.get("/v1/databases", headers=headers)).status_code == status


def test_confirmed_pairs_export_as_questions_that_an_evaluation_cannot_recall(
    marsql, shop, cast, tmp_path
):
    cast.stage([solution(giving(1))])
    home, out = ("--set", f"home={tmp_path}"), tmp_path / "confirmed.jsonl"
    assert marsql("feedback", "export", "--out", out, *home).status == 2
    with library.connect(
        shop, settings={"home": tmp_path}, engine_url=cast.url, trajectories=1
    ) as db:
        db.feedback(first := db.ask(QUESTION), False, sql=COUNT)
        db.feedback(db.ask("And in 2024?", conversation_id=first.conversation_id), True)
        db.feedback(db.ask("Name the genres."), False)
        db.feedback(db.ask("What sold yesterday?", now="2024-03-01"), True)
    marsql("feedback", "export", "--out", out, *home)
    alone, follow_up, dated = read_questions(out)
    assert (alone.database, alone.question, alone.evidence, alone.sql) == (
        "shop",
        QUESTION,
        "",
        COUNT,
    )
    assert QUESTION in follow_up.evidence
    assert dated.evidence == "Today is 2024-03-01."

    engine = ("--engine-url", cast.url, "-n", 1, *home)
    assert "From memory" in marsql("ask", shop, QUESTION, *engine).out
    marsql("eval", "run", out, "--db", shop, "--out", run := tmp_path / "run.jsonl", *engine)
    assert {json.loads(line)["sql"] for line in run.read_text().splitlines()[1:]} == {giving(1)}
