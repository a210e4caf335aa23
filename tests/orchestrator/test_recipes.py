"""`mats` and `sql-r1` through the real sandbox, in one process and as five services."""

import pytest

from marsql.assembly import Assembly
from marsql.configuration import configure
from marsql_core.contracts.choices import Method
from marsql_core.contracts.errors import EngineUnavailable
from tests.orchestrator.test_pipeline import COUNT, DOWN, codes, question
from tests.scripted import Cast, CutOff, giving, openai_app, planned, solution
from tests.servers import serving

WRONG = "SELECT COUNT(*) FROM shops"


def mats(**fields):
    return question(recipe="mats", **fields)


def faulting(sql, aspect):
    wrong = (sql, aspect) == (WRONG, "joins")
    return "It counts shops.\nVerdict: incorrect" if wrong else "Verdict: correct"


def highest(queries):
    return (
        f"<answer>{queries.index(max(queries, key=lambda sql: int(sql.split()[1]))) + 1}</answer>"
    )


async def test_mats_has_its_papers_defaults(pipeline, cast):
    cast.stage([planned(COUNT)])
    answer = await pipeline.ask(mats())
    assert (answer.result.rows, answer.explanation) == ([[10]], "Selection: what is asked")
    assert (cast.counts, answer.warnings) == ({"trajectories": 10, "critic": 4}, [])
    plans = [s.temperature for messages, s in cast.calls if "You plan" in messages[0].content]
    assert sorted(plans) == [0] + [1] * 9


async def test_a_critique_leads_to_a_fix_that_turns_a_wrong_answer_right(pipeline, cast):
    cast.stage([planned(WRONG)], critic=faulting, fixer=lambda sql: planned(COUNT))
    events = []
    answer = await pipeline.ask(mats(), events.append)
    [winner] = answer.candidates
    assert (answer.result.rows, winner.votes, cast.counts["fixer"]) == ([[10]], 10, 1)
    assert (winner.fix.before, winner.fix.after, winner.fix.kept) == (WRONG, COUNT, True)
    assert [c.correct for c in winner.critiques] == [True, True, False, True]
    assert "Result:\nCOUNT(*)\n5" in cast.calls[-2][0][1].content
    assert "Fault in its joins:\nIt counts shops." in cast.calls[-1][0][1].content
    stages = [event.stage for event in events[1:] if event.trajectory is None]
    assert stages == ["grounding", "generation", "critique", "fixing", "selection"]
    assert events[-2].fix == winner.fix
    assert answer.usage.prompt_tokens == 10 * len(cast.calls)


@pytest.mark.parametrize(
    "fix",
    [
        planned("SELECT isbn FROM tomes"),
        planned("SELECT 10"),
        planned("SELECT id FROM books WHERE 0"),
        "No idea.",
        CutOff("```sql\nSEL"),
    ],
)
async def test_a_broken_fix_is_dropped(pipeline, cast, fix):
    cast.stage([planned(WRONG)], critic=faulting, fixer=lambda sql: fix)
    answer = await pipeline.ask(mats(trajectories=1))
    assert (answer.sql, answer.candidates[0].fix.kept) == (WRONG, False)


async def test_a_query_that_fails_goes_straight_to_the_fixer_with_hints(pipeline, cast):
    cast.stage([planned("SELECT isbn FROM books")], fixer=lambda sql: planned(COUNT))
    assert (await pipeline.ask(mats(trajectories=1))).sql == COUNT
    assert cast.counts["critic"] == 0
    assert "no such column: isbn\nHint:" in cast.calls[-1][0][1].content


@pytest.mark.parametrize(("rivals", "calls"), [(1, 0), (2, 2), (3, 3), (4, 5), (10, 14)])
async def test_the_knockout_finds_the_best_in_groups_of_three(pipeline, cast, rivals, calls):
    plays = [[planned(giving(n))] for n in (1, *range(1, rivals + 1))]
    cast.stage(*plays, [planned("SELECT isbn FROM books")], selector=highest)
    answer = await pipeline.ask(mats(trajectories=rivals + 2))
    assert (answer.result.rows, cast.counts["selector"]) == ([[rivals]], calls)
    assert [bool(c.votes) for c in answer.candidates] == [True] * rivals + [False]


@pytest.mark.parametrize(
    ("role", "reply", "code"),
    [
        ("critic", "Hard to say.", "critique_unread"),
        ("critic", DOWN, "critic_unavailable"),
        ("fixer", DOWN, "fixer_unavailable"),
        ("selector", "<answer>7</answer>", "selection_unread"),
        ("selector", DOWN, "validation_unavailable"),
    ],
)
async def test_a_judge_that_is_unreadable_or_down_loses_no_candidate(
    pipeline, cast, role, reply, code
):
    judges = {"critic": faulting, role: lambda *shown: reply}
    cast.stage([planned(WRONG)], [planned(COUNT)], [planned(COUNT)], **judges)
    answer = await pipeline.ask(mats(trajectories=3))
    assert ([c.sql for c in answer.candidates], codes(answer)) == ([COUNT, WRONG], [code])


async def test_a_fixer_that_is_down_when_nothing_runs_is_an_outage(pipeline, cast):
    cast.stage([planned("SELECT isbn FROM books")], fixer=lambda sql: DOWN)
    with pytest.raises(EngineUnavailable):
        await pipeline.ask(mats(trajectories=1))


async def test_a_refused_write_is_not_fixed_into_an_answer(pipeline, cast):
    cast.stage([planned("DELETE FROM books")], fixer=lambda sql: planned(COUNT))
    assert ((await pipeline.ask(mats())).status, cast.counts["fixer"]) == ("no_answer", 0)


async def test_a_run_records_the_jobs_of_its_recipe(pipeline):
    setup = await pipeline.setup(Method(recipe="mats", selector="vote"))
    assert list(setup.agents) == ["grounding", "planner", "critic", "fixer"]
    assert setup.choices.trajectories == 10


async def test_any_recipe_can_hold_a_tournament(pipeline, cast):
    cast.stage(*[[solution(giving(n))] for n in "112"], selector=highest)
    answer = await pipeline.ask(question(trajectories=3, selector="tournament"))
    assert (answer.result.rows, cast.counts["validation"]) == ([[2]], 0)


async def test_sql_r1_reasons_once_on_the_whole_schema_and_votes(pipeline, cast):
    reply = "<think>Count {}.</think>\n<answer>Here:\n```sql\n{}\n```\nDone.</answer>".format
    cast.stage([reply("shops", WRONG)], *[[reply("books", COUNT)]] * 3)
    answer = await pipeline.ask(question(recipe="sql-r1"))
    assert (answer.sql, answer.explanation) == (COUNT, "Count books.")
    assert ([c.votes for c in answer.candidates], cast.counts) == ([6, 2], {"trajectories": 8})
    [user], sampling = cast.calls[0]
    assert """"city" TEXT /* e.g. 'Lisbon',""" in user.content
    assert ("How many books?" in user.content, sampling.temperature) == (True, 0.8)


async def test_each_role_of_mats_can_have_its_own_engine(bookshop, cast):
    judge = Cast()
    cast.stage([planned(WRONG)], [planned(giving(1))], fixer=lambda sql: planned(COUNT))
    judge.stage(critic=faulting)
    with serving(openai_app(judge)) as url:
        settings = {
            "databases.bookshop.url": str(bookshop),
            "pipeline.recipe": "mats",
            "engines.default.model": "/no/such/model",  # which nothing may ask for
            "engines.writer.urls": cast.url,
            "agents.planner.engine": "writer",
            "agents.fixer.engine": "writer",
            "engines.judge.urls": url,
            "agents.critic.engine": "judge",
            "agents.selector.engine": "judge",
        }
        async with Assembly(configure(None, settings)) as assembly:
            assert await assembly.pipeline.ready() == []
            await assembly.load_models()
            await assembly.pipeline.setup(Method())
            answer = await assembly.pipeline.ask(question(trajectories=2))
    assert {candidate.sql for candidate in answer.candidates} == {COUNT, giving(1)}
    assert cast.counts == {"trajectories": 2, "fixer": 1}
    assert judge.counts == {"critic": 8, "selector": 2}


@pytest.mark.parametrize("recipe", ["mats", "sql-r1"])
def test_a_recipe_runs_from_the_command_line_and_in_an_evaluation(
    marsql, bookshop, cast, tmp_path, recipe
):
    cast.stage([planned(COUNT)])
    flags = ("--recipe", recipe, "--engine-url", cast.url, "-n", 2)
    assert "Selection: what is asked" in marsql("ask", bookshop, "How many?", *flags).out
    file, out = tmp_path / "questions.csv", tmp_path / "run.jsonl"
    file.write_text(f"question,sql\nHow many books?,{COUNT}\n")
    assert marsql("eval", "run", file, "--db", bookshop, "--out", out, *flags).status == 0
    common = ("--questions", file, "--db", bookshop)
    assert marsql("eval", "score", out, *common, "--metric", "bird", "--json").json["correct"] == 1
    again = (
        "--selector",
        "tournament",
        "--engine-url",
        cast.url,
        "--out",
        tmp_path / "again.jsonl",
    )
    assert marsql("eval", "select", out, *common, *again).status == 0
