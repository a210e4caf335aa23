import pytest

from marsql_core.contracts.answers import StopReason, Trajectory, Turn
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.ports import ScoreRequest, Task
from marsql_core.contracts.results import Result, ResultColumn
from marsql_core.prompting.roles import Role
from marsql_core.prompting.styles import BUILT_IN
from marsql_validation.agent import ValidationAgent
from tests.scripted import ScriptedEngine, in_order

RESULT = Result(status="ok", columns=[ResultColumn(name="total", type="integer")], rows=[[42]])


async def score(engine, *queries, turns=(), result=RESULT, style=None):
    trajectories = [
        Trajectory(number=n, stop_reason=StopReason.SOLUTION, sql=sql, result=result, turns=turns)
        for n, sql in enumerate(queries)
    ]
    task = Task(database="db", question="How many?", evidence="Count rows.")
    scored = await ValidationAgent(Role(engine, style)).score(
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


@pytest.mark.parametrize(
    ("rows", "paper", "scores"),
    [([[42]], False, [1, 1]), ([], False, [1, 0]), ([[0]], False, [1, 0]), ([[42]], True, [1, 0])],
)
async def test_a_result_is_judged_once_unless_it_finds_nothing_or_the_style_is_the_papers(
    rows, paper, scores
):
    engine = ScriptedEngine(odds=in_order({"Yes": 1}, {"No": 1}))
    result = RESULT.replace(rows=rows, fingerprint="f", total_rows=len(rows))
    style = BUILT_IN["mars"].replace(paper=paper)
    assert await score(engine, "SELECT a", "SELECT b", result=result, style=style) == scores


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


@pytest.mark.parametrize("style", ["mars", "chat"])
async def test_the_verifiers_calls_begin_alike_up_to_the_query(style):
    engine = ScriptedEngine(odds=lambda messages: {"Yes": 1})
    await score(engine, "SELECT a", "SELECT b", style=BUILT_IN[style])
    first, second = ("".join(m.content for m in messages) for messages, _ in engine.calls)
    shared = first[: first.index("SELECT a")]
    assert second.startswith(shared)
    assert "How many?" in shared
    assert "Count rows." in shared
