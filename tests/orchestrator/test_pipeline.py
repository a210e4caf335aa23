import asyncio
import re
import threading
from datetime import datetime

import pytest

from marsql_core.contracts.answers import Progress, Question, Started, StopReason
from marsql_core.contracts.errors import (
    ContextFull,
    DeadlineExceeded,
    EngineUnavailable,
    LimitExceeded,
    UnknownDatabase,
)
from marsql_core.contracts.results import Query
from tests.scripted import CutOff, explore, giving, solution

COUNT = "SELECT COUNT(*) FROM books"
DOWN = EngineUnavailable("The engine broke.")


def question(**fields):
    return Question(**{"database": "bookshop", "question": "How many books?"} | fields)


def codes(answer):
    return [warning.code for warning in answer.warnings]


async def never():
    await asyncio.Event().wait()


async def test_three_agents_and_sixteen_trajectories_answer_a_question(pipeline, cast):
    cast.stage(
        [explore("SELECT * FROM book"), solution(COUNT)],
        [solution("select count(*) from books;")],
        [solution("SELECT COUNT(id) FROM books")],
        [solution(giving(3))],
        tables=lambda name: '<answer>["title"]' if name == "books" else "<answer>[]",
    )
    answer = await pipeline.ask(question(grounder="agent"))
    assert (answer.status, answer.result.rows, answer.why.code) == ("answered", [[10]], "weighted")
    assert [candidate.votes for candidate in answer.candidates] == [12, 4]
    assert answer.grounding.tables == {"books": ["id", "title"]}
    assert (answer.model, answer.warnings, answer.trajectories) == ("scripted", [], None)
    assert cast.counts == {"grounding": 1, "trajectories": 16, "validation": 2}
    assert (answer.usage.trajectories, answer.usage.prompt_tokens) == (16, 10 * len(cast.calls))
    schemas = [m[-1].content for m, _ in cast.calls if m[-1].content.startswith("Database Schema")]
    assert all("title" in schema and "shops" not in schema for schema in schemas)


async def test_progress_reports_each_stage_and_turn(pipeline, cast):
    cast.stage([explore(COUNT), solution(COUNT)])
    events = []
    answer = await pipeline.ask(question(trajectories=2), events.append)
    assert events[0] == Started(id=answer.id, trajectories=2)
    stages = [event.stage for event in events[1:] if event.trajectory is None]
    assert stages == ["grounding", "generation", "validation"]
    own = [event for event in events[1:] if event.trajectory == 1]
    assert [event.turn.action for event in own[:2]] == ["sql", "solution"]
    assert own[2:] == [Progress(stage="generation", trajectory=1, stop_reason=StopReason.SOLUTION)]


async def test_no_trajectory_waits_for_anothers_turn(pipeline, cast):
    other_finished = threading.Event()

    async def after_the_other():
        assert await asyncio.to_thread(other_finished.wait, 20)
        return solution(COUNT)

    def listener(event):
        if isinstance(event, Progress) and event.stop_reason:
            other_finished.set()

    cast.stage([after_the_other], [explore(COUNT), explore(COUNT), solution(COUNT)])
    assert (await pipeline.ask(question(trajectories=2), listener)).candidates[0].votes == 2


@pytest.mark.parametrize(("selector", "rows"), [("vote", 1), ("verifier", 2), ("weighted", 3)])
async def test_a_question_chooses_its_selector(pipeline, cast, selector, rows):
    scores = {giving(1): 0.1, giving(2): 0.9, giving(3): 0.6}
    cast.stage(*[[solution(giving(n))] for n in "111233"], verdicts=scores.get)
    answer = await pipeline.ask(question(trajectories=6, selector=selector))
    assert answer.result.rows == [[rows]]
    assert cast.counts["validation"] == (0 if selector == "vote" else 3)


async def test_grounder_none_shows_the_full_schema_and_asks_no_model(pipeline, cast):
    answer = await pipeline.ask(question(grounder="none", trajectories=1))
    assert answer.grounding.tables["shops"] == ["id", "city", "country"]
    assert cast.counts["grounding"] == 0


async def test_a_seed_gives_each_trajectory_its_own_repeatable_seed(pipeline, cast):
    async def seeds(seed):
        cast.stage()
        await pipeline.ask(question(seed=seed, grounder="none", selector="vote"))
        return {sampling.seed for _, sampling in cast.calls}

    first = await seeds(7)
    assert len(first) == 16
    assert await seeds(7) == first
    assert not await seeds(8) & first


async def test_a_failed_trajectory_costs_only_itself(pipeline, cast):
    first = explore(COUNT)
    cast.stage([first, DOWN], [CutOff("<sql>SEL")], [first, ContextFull("")], [solution(COUNT)])
    answer = await pipeline.ask(question(trajectories=4, include_trajectories=True))
    assert (answer.sql, codes(answer)) == (COUNT, ["token_limit", "trajectories_failed"])
    assert {t.stop_reason.value: len(t.turns) for t in answer.trajectories} == {
        "failed": 1,
        "token_limit": 1,
        "context_full": 1,
        "solution": 1,
    }


async def test_when_no_candidate_runs_the_answer_gives_the_reasons(pipeline, cast):
    cast.stage([solution("SELECT isbn FROM books")], [solution("DROP TABLE books")], ["Hello"])
    answer = await pipeline.ask(question(trajectories=3, max_turns=1))
    assert (answer.status, answer.sql, answer.result) == ("no_answer", None, None)
    assert (answer.confidence, answer.reason.code) == (None, "no_candidate_runs")
    assert "no such column: isbn" in answer.reason.message
    assert "1 gave no solution" in answer.reason.message
    assert {candidate.result.status for candidate in answer.candidates} == {"error", "refused"}


async def test_a_last_query_that_cannot_run_is_repaired_and_the_answer_says_so(pipeline, cast):
    cast.stage([solution("SELECT COUNT(*) FROM book")])
    answer = await pipeline.ask(question(trajectories=1, include_trajectories=True))
    assert (answer.sql, answer.result.rows, codes(answer)) == (COUNT, [[10]], ["repaired"])
    assert "read the table book as books" in answer.warnings[0].message
    assert answer.trajectories[0].turns[-1].sql == "SELECT COUNT(*) FROM book"


async def test_the_prompt_gives_the_stored_spelling_of_a_value(pipeline, cast):
    await pipeline.ask(question(question="Sales in KRAKOW?", grounder="ranker", trajectories=1))
    assert "shops.city = 'Kraków'" in cast.calls[0][0][1].content
    assert cast.counts["grounding"] == 0


async def test_an_early_stop_runs_no_more_than_settle_it(pipeline, cast):
    cast.stage([solution(COUNT)])
    events = []
    answer = await pipeline.ask(question(early_stop=True), events.append)
    assert (answer.sql, answer.usage.trajectories, cast.counts["trajectories"]) == (COUNT, 3, 3)
    assert sum(event.stop_reason == StopReason.CANCELLED for event in events[1:]) == 13


async def test_a_query_that_reads_no_table_is_no_answer(pipeline, cast):
    cast.stage([solution("SELECT 'Hello!'")])
    answer = await pipeline.ask(question(question="Hello", trajectories=2))
    assert (answer.status, answer.reason.code) == ("no_answer", "declined")


async def test_under_the_threshold_there_is_no_answer_but_the_candidates_stay(pipeline, cast):
    cast.stage([solution(COUNT)])
    answer = await pipeline.ask(question(question="Good morning!", selector="fit"))
    assert (answer.status, answer.reason.code, answer.sql) == ("no_answer", "low_confidence", None)
    assert (answer.candidates[0].sql, answer.confidence < 0.05) == (COUNT, True)


async def test_a_prompt_that_does_not_fit_is_reported_and_not_cut(pipeline, cast):
    cast.stage([ContextFull("")])
    assert (await pipeline.ask(question(trajectories=2))).reason.code == "context_full"


async def test_an_engine_outage_is_never_no_answer(pipeline, cast):
    cast.stage([DOWN], [solution("SELECT nothing")])
    with pytest.raises(EngineUnavailable, match="The engine broke"):
        await pipeline.ask(question(trajectories=2))


@pytest.mark.parametrize(
    ("verdict", "code"), [(None, "no_logprobs"), (DOWN, "validation_unavailable")]
)
async def test_without_scores_a_vote_decides_and_a_warning_says_so(pipeline, cast, verdict, code):
    cast.stage(*[[solution(giving(n))] for n in "122"], verdicts=lambda sql: verdict)
    answer = await pipeline.ask(question(trajectories=3, selector="verifier"))
    assert (answer.sql, codes(answer)) == (giving(2), [code])


async def test_with_grounding_down_the_full_schema_is_used(pipeline, cast):
    cast.stage(tables=lambda name: DOWN)
    answer = await pipeline.ask(question(trajectories=1, grounder="agent"))
    assert (len(answer.grounding.tables), codes(answer)) == (4, ["grounding_unavailable"])


async def test_a_schema_that_fits_only_when_grounded_makes_that_outage_an_error(pipeline, cast):
    cast.stage([ContextFull("")], tables=lambda name: DOWN)
    with pytest.raises(EngineUnavailable):
        await pipeline.ask(question(trajectories=1, grounder="agent"))


async def test_what_a_model_says_in_place_of_a_query_is_shown(pipeline, cast):
    cast.stage(["Name a year."])
    answer = await pipeline.ask(question(trajectories=1))
    assert answer.explanation == "Name a year."
    assert "The model said: Name a year." in answer.reason.message


@pytest.mark.parametrize("selector", ["verifier", "tournament"])
async def test_the_judges_see_the_tables_that_the_queries_read(pipeline, cast, selector):
    cast.stage([solution("SELECT city FROM shops")], [solution(COUNT)])
    await pipeline.ask(question(trajectories=2, selector=selector, grounder="none"))
    judged = cast.calls[-1][0][-1].content
    assert re.findall(r"CREATE TABLE (\w+)", judged) == ["books", "shops"]


async def test_at_the_deadline_the_finished_trajectories_answer(pipeline, cast):
    cast.stage([never], [solution(COUNT)])
    answer = await pipeline.ask(question(trajectories=2, timeout_s=2, selector="vote"))
    assert (answer.sql, codes(answer)[0]) == (COUNT, "deadline")


async def test_a_deadline_with_nothing_finished_is_an_error(pipeline, cast):
    cast.stage([never])
    with pytest.raises(DeadlineExceeded):
        await pipeline.ask(question(timeout_s=0.5, trajectories=2))


async def test_a_caller_that_hangs_up_cancels_every_trajectory(pipeline, cast):
    waiting = []

    async def wait_for_ever():
        waiting.append(1)
        try:
            await never()
        finally:
            waiting.pop()

    async def until(count):
        async with asyncio.timeout(20):
            while len(waiting) != count:  # noqa: ASYNC110 (the engine is on another thread)
                await asyncio.sleep(0.01)
        return len(waiting)

    cast.stage([wait_for_ever])
    asking = asyncio.create_task(pipeline.ask(question()))
    await until(16)
    asking.cancel()
    assert await until(0) == 0


async def test_the_answer_holds_whole_cells_and_as_many_rows_as_asked(pipeline, cast):
    cast.stage([solution("SELECT id, hex(zeroblob(200)) || char(8232) FROM sales")])
    result = (await pipeline.ask(question(trajectories=1, max_rows=25))).result
    assert (len(result.rows), result.total_rows, result.truncated) == (25, 240, True)
    assert result.rows[0][1] == "0" * 400 + "\u2028"


async def test_the_prompt_states_the_date_unless_told_not_to(pipeline, cast):
    await pipeline.ask(question(trajectories=1, state_date=False))
    assert "Today is" not in str(cast.calls)
    await pipeline.ask(question(trajectories=1))
    assert "Today is" in str(cast.calls)
    await pipeline.ask(question(trajectories=1, now=datetime(2031, 4, 5, 12, 30)))
    assert "Today is 2031-04-05." in str(cast.calls)


@pytest.mark.parametrize(
    ("fields", "limit"),
    [
        ({"trajectories": 65}, "max_trajectories"),
        ({"max_turns": 21}, "max_turns"),
        ({"evidence": "é" * 17_000}, "question_bytes"),
        ({"max_rows": 1_000_001}, "max_rows"),
    ],
)
async def test_past_a_limit_no_model_is_asked(pipeline, cast, fields, limit):
    with pytest.raises(LimitExceeded, match=f"limits.{limit}"):
        await pipeline.ask(question(**fields))
    assert cast.calls == []


async def test_a_question_names_a_registered_database_and_never_a_path(pipeline, bookshop):
    with pytest.raises(UnknownDatabase):
        await pipeline.ask(question(database=str(bookshop)))


async def test_databases_can_be_listed_described_and_queried(pipeline):
    assert [database.name for database in await pipeline.databases()] == ["bookshop"]
    assert len((await pipeline.schema("bookshop")).tables) == 4
    assert (await pipeline.execute(Query(database="bookshop", sql=COUNT))).rows == [[10]]
    failed = await pipeline.execute(Query(database="bookshop", sql="SELECT city FROM books"))
    assert "shops" in failed.hints[0].message
