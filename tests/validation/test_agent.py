import pytest

from marsql_core.contracts.answers import StopReason, Trajectory, Turn
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.ports import ScoreRequest, Task
from marsql_core.contracts.results import Result, ResultColumn
from marsql_core.prompting.roles import Role
from marsql_validation.agent import ValidationAgent
from tests.scripted import ScriptedEngine, in_order

RESULT = Result(status="ok", columns=[ResultColumn(name="total", type="integer")], rows=[[42]])


async def score(engine, *queries, turns=()):
    trajectories = [
        Trajectory(number=n, stop_reason=StopReason.SOLUTION, sql=sql, result=RESULT, turns=turns)
        for n, sql in enumerate(queries)
    ]
    task = Task(database="db", question="How many?", evidence="Count rows.")
    scored = await ValidationAgent(Role(engine)).score(
        ScoreRequest(task=task, trajectories=trajectories)
    )
    return scored.scores


async def test_yes_is_summed_over_its_spellings_and_normalised_against_no():
    tokens = {"Yes": 0.1, " yes": 0.1, "YES": 0.1, "No": 0.05, " no": 0.05, "Not": 0.3, "The": 0.3}
    assert await score(ScriptedEngine(odds=lambda messages: tokens), "SELECT 1") == [
        pytest.approx(0.75, abs=1e-3)
    ]


async def test_each_distinct_query_costs_one_call():
    engine = ScriptedEngine(odds=in_order({"Yes": 1}, {"No": 1}))
    scores = await score(engine, "SELECT 'a'", "select  'a'; -- again", "SELECT 'A'")
    assert scores == [1, 1, 0]
    assert len(engine.calls) == 2


async def test_the_verifier_reads_the_evidence_two_thoughts_the_query_and_its_rows():
    engine = ScriptedEngine(odds=in_order({"Yes": 1}))
    await score(engine, "SELECT 1", turns=[Turn(thought=t) for t in ("first", "second", "third")])
    prompt = engine.calls[0][0][-1].content
    assert all(part in prompt for part in ("Count rows.", "second\nthird", "SELECT 1", "total\n42"))
    assert "first" not in prompt


async def test_an_engine_without_probabilities_gives_no_scores():
    assert await score(ScriptedEngine(odds=lambda messages: None), "SELECT 1") == [None]


async def test_a_candidate_too_long_to_judge_costs_only_its_own_score():
    engine = ScriptedEngine(odds=in_order(ContextFull(""), {"Yes": 1}))
    assert await score(engine, "SELECT 1", "SELECT 2") == [None, 1]
