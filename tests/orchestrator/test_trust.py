"""Why an answer was picked, asking back, and saying it in words, in both wirings."""

import pytest

from marsql_core.contracts.errors import EngineUnavailable
from tests.orchestrator.test_pipeline import COUNT, codes, question
from tests.scripted import giving, solution

NONE_IN_KENYA = "SELECT city FROM shops WHERE country = 'Kenya' AND id < 3"
STRAY = "SELECT city FROM shops"
COUNTRIES = "SELECT country FROM shops"
BY_PRICE = "SELECT title FROM books ORDER BY price"


def plays(*counted):
    return [[solution(sql)] for sql, times in counted for _ in range(times)]


@pytest.mark.parametrize("selector", ["vote", "weighted"])
async def test_an_empty_result_wins_if_many_agree_on_stored_values(pipeline, cast, selector):
    cast.stage(*plays((NONE_IN_KENYA, 7), (STRAY, 1)))
    answer = await pipeline.ask(question(trajectories=8, selector=selector))
    assert (answer.sql, answer.result.rows, answer.why.code) == (NONE_IN_KENYA, [], "empty")


@pytest.mark.parametrize(
    ("empty", "times", "doubt"),
    [
        (NONE_IN_KENYA.replace("Kenya", "Kenia"), 7, "values may be wrong"),
        (f"{STRAY} WHERE LOWER(country) = 'kenia'", 7, "values may be wrong"),
        ("WITH s AS (SELECT * FROM shops) SELECT id FROM s WHERE city = 'Osak'", 7, "may be wrong"),
        (NONE_IN_KENYA, 5, "unrelated mistakes"),
    ],
)
async def test_otherwise_it_loses_and_the_answer_says_so(pipeline, cast, empty, times, doubt):
    cast.stage(*plays((empty, times), (STRAY, 8 - times)))
    answer = await pipeline.ask(question(trajectories=8, selector="vote"))
    assert (answer.sql, codes(answer)) == (STRAY, ["split"])
    assert doubt in answer.why.message
    assert answer.confidence < 0.5


@pytest.mark.parametrize(
    ("asked", "one", "other", "votes"),
    [
        ("Which countries?", COUNTRIES, "SELECT DISTINCT country FROM shops", [2, 2]),
        ("List the books, sorted by price.", BY_PRICE, f"{BY_PRICE} DESC", [2, 2]),
        ("Bücher nach Preis", BY_PRICE, f"{BY_PRICE} DESC", [2, 2]),
        ("List the books.", BY_PRICE, f"{BY_PRICE} DESC", [4]),
    ],
)
async def test_agreement_counts_duplicates_and_an_order_that_was_asked_for(
    pipeline, cast, asked, one, other, votes
):
    cast.stage(*plays((one, 1), (other, 1)))
    answer = await pipeline.ask(question(question=asked, trajectories=4, selector="vote"))
    assert [candidate.votes for candidate in answer.candidates] == votes
    assert len({candidate.result.fingerprint for candidate in answer.candidates}) == 1


async def test_a_tie_is_named_and_only_with_clarify_is_it_a_question(pipeline, cast):
    dearest = "SELECT title FROM books ORDER BY {} DESC LIMIT 1".format
    cast.stage(*plays((dearest("price"), 1), (dearest("year"), 1)))
    quiet = await pipeline.ask(question(trajectories=4))
    assert (quiet.why.code, codes(quiet), quiet.clarification) == ("tie", ["split"], None)
    assert quiet.confidence <= 0.5

    asked = (await pipeline.ask(question(trajectories=4, clarify=True))).clarification
    labels = {option.label: option.sql for option in asked.options}
    assert labels == {"by price": dearest("price"), "by year": dearest("year")}
    assert asked.question == "Which do you mean: {}, or {}?".format(*labels)


async def test_a_clear_lead_is_no_question(pipeline, cast):
    cast.stage(*plays((COUNT, 3), (giving(3), 1)))
    answer = await pipeline.ask(question(trajectories=4, clarify=True))
    assert (answer.why.code, answer.warnings, answer.clarification) == ("weighted", [], None)


async def test_a_query_that_the_verifier_rejects_is_doubtful_though_all_agree(pipeline, cast):
    cast.stage([solution(COUNT)], verdicts=lambda sql: 0.01)
    assert (await pipeline.ask(question())).confidence <= 0.1


@pytest.mark.parametrize(("fields", "calls"), [({}, 16), ({"early_stop": True}, 3)])
async def test_a_model_that_asks_the_user_is_heard_at_once(pipeline, cast, fields, calls):
    cast.stage(["I need more. Do you mean titles, or copies? Please say."])
    answer = await pipeline.ask(question(clarify=True, **fields))
    assert (answer.status, answer.reason.code, len(cast.calls)) == ("no_answer", "ambiguous", calls)
    assert answer.clarification.question == "Do you mean titles, or copies?"


async def test_one_that_asks_does_not_silence_many_that_answer(pipeline, cast):
    cast.stage(["Titles, or copies?"], *plays((COUNT, 3)))
    assert (await pipeline.ask(question(trajectories=4, clarify=True))).sql == COUNT


async def test_a_summary_is_written_only_on_request_and_is_paid_for(pipeline, cast):
    cast.stage([solution(COUNT)], summary=lambda prompt: "There are 10 books. That is 99% of them.")
    assert (await pipeline.ask(question(trajectories=1))).summary is None
    cast.calls.clear()
    answer = await pipeline.ask(question(trajectories=1, summary=True))
    assert (answer.summary, answer.warnings) == ("There are 10 books.", [])
    assert answer.usage.completion_tokens == len(cast.calls)


@pytest.mark.parametrize(
    ("reply", "code"),
    [("There are 11.", "summary_dropped"), (EngineUnavailable("Down."), "summary_unavailable")],
)
async def test_an_answer_stands_without_its_summary(pipeline, cast, reply, code):
    cast.stage([solution(COUNT)], summary=lambda prompt: reply)
    answer = await pipeline.ask(question(trajectories=1, summary=True))
    assert (answer.result.rows, answer.summary, codes(answer)) == ([[10]], None, [code])


async def test_an_empty_answer_says_if_its_text_is_not_in_the_data(pipeline, cast):
    cast.stage([solution(NONE_IN_KENYA.replace("Kenya", "Kenia"))])
    assert codes(await pipeline.ask(question(trajectories=1))) == ["value_missing"]
