import asyncio
import json
import shutil
import subprocess

import pytest

from marsql_core.contracts.errors import EngineUnavailable, InputError
from marsql_evaluation import running
from marsql_evaluation.runs import open_journal, read_run
from tests.needs import ROOT, shared_data
from tests.sandbox.databases import create
from tests.scripted import giving, solution
from tests.servers import free_port, wait_until
from tests.servers import running as server_process
from tests.stack import MARSQL

COUNT = "SELECT COUNT(id) FROM books"
GOLD = "SELECT COUNT(id) AS gold_only FROM books"


def test_a_run_records_every_trajectory_and_is_scored_by_stage(run, score, questions, cast, out):
    cast.stage(
        *[[solution(sql)] for sql in (giving(1), giving(1.0), COUNT)],
        verdicts=lambda sql: 0.9 if sql == COUNT else 0.1,
    )
    file = questions(GOLD, "SELECT title FROM books")
    assert run(file, "--grounder=agent").status == 0
    assert "gold_only" not in str(cast.calls)
    saved = read_run(out)
    assert saved.header.settings["agents"]["generation"]["model"]["name"] == "scripted"
    assert [len(record.trajectories) for record in saved.records] == [3, 3]

    result = score(out, file, "--json").json
    selectors = {
        name: share["correct"] for name, share in result["candidates"]["selectors"].items()
    }
    assert (result["verdicts"], selectors) == (
        [1, 0],
        {"weighted": 1, "verifier": 1, "vote": 0},
    )
    assert result["grounding_recall"]["accuracy"] == 50
    assert result["cost"]["prompt_tokens"] == 70
    assert "pass@3" in score(out, file).out


def test_a_run_is_extended_without_asking_anything_twice(run, score, questions, cast, out):
    file = questions(*["SELECT 1"] * 4)
    run(file, "--limit", 2)
    assert score(out, file, "--json").json["total"] == 2
    run(file)
    run(file, "--limit", 1)
    assert cast.counts["trajectories"] == 4 * 3
    assert score(out, file, "--json").json["total"] == 4


def test_a_file_cut_at_any_byte_resumes_whole(run, score, questions, out):
    file = questions("SELECT 1", "SELECT 2")
    run(file)
    whole = out.read_bytes()
    header_end = whole.index(b"\n")
    for size in (0, 5, header_end, header_end + 1, header_end + 9, len(whole) - 1):
        out.write_bytes(whole[:size])
        assert score(out, file).status == 2
        assert run(file).status == 0
        assert [json.loads(line).get("index") for line in out.read_text().splitlines()] == [
            None,
            0,
            1,
        ]


def test_a_killed_run_keeps_what_it_finished(run, questions, cast, bookshop, out):
    async def hang_at_the_third_question():
        if cast.counts["trajectories"] > 6:
            await asyncio.Event().wait()
        return solution(giving(1))

    cast.stage([hang_at_the_third_question])
    file = questions(*["SELECT 1"] * 4)
    flags = [f"--db={bookshop}", f"--out={out}", f"--engine-url={cast.url}", "--concurrency=1"]
    with subprocess.Popen([*MARSQL, "eval", "run", file, *flags, "-n3"]) as process:
        try:
            wait_until(lambda: cast.counts["trajectories"] == 9)
        finally:
            process.kill()
    cast.stage()
    run(file)
    assert (cast.counts["trajectories"], len(read_run(out).finished())) == (6, 4)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("--seed=5", "choices.seed was 0 and is 5"),
        ("--set=engines.default.context_tokens=9000", "sampling.context_tokens"),
        ("--set=limits.query_timeout_s=1", "query_timeout_s"),
        ("--style=mars", "agents.generation.style"),
        ("--set=agents.generation.temperature=0", "agents.generation.sampling.temperature"),
    ],
)
def test_settings_that_change_answers_are_refused(run, questions, out, change, named):
    file = questions("SELECT 1", "SELECT 2")
    run(file, "--limit=1")
    before = out.read_bytes()
    refused = run(file, change)
    assert (refused.status, named in refused.err, out.read_bytes()) == (2, True, before)


def test_a_changed_schema_is_refused(marsql, questions, cast, out, tmp_path):
    def start():
        flags = (f"--db={path}", f"--out={out}", f"--engine-url={cast.url}", "-n1")
        return marsql("eval", "run", questions("SELECT 1"), *flags)

    path = create(tmp_path / "bookshop.sqlite", "CREATE TABLE t (id)")
    assert start().status == 0
    create(path, "ALTER TABLE t ADD x")
    assert "schemas.bookshop was" in start().err


def test_questions_that_always_fail_do_not_keep_the_rest_from_being_asked(
    run, questions, cast, out
):
    def fail_on(*numbers):
        async def reply():
            asked = cast.calls[-1][0][1].content
            broken = any(f"Q{number}?" in asked for number in numbers)
            return EngineUnavailable("Broken.") if broken else solution(giving(1))

        cast.stage([reply])

    file = questions(*["SELECT 1"] * 8)
    fail_on(0, 2, 4)
    assert "Question 3:" in run(file, "--limit=6").err
    run(file)
    assert [record.index for record in read_run(out).records] == [1, 3, 5, 6, 7]
    fail_on()
    assert run(file, "--concurrency=4").status == 0
    assert (cast.counts["trajectories"], len(read_run(out).finished())) == (9, 8)


def test_a_run_without_a_verifier_says_so(run, questions, cast):
    cast.stage(verdicts=lambda sql: None)
    assert "1 answer came with the warning no_logprobs" in run(questions("SELECT 1")).err


def test_other_questions_another_writer_and_a_foreign_file_are_refused(run, questions, out):
    run(questions("SELECT 1"))
    assert "questions_hash" in run(questions("SELECT 1", "SELECT 2")).err
    with open_journal(out):
        assert "Another run" in run(questions("SELECT 1")).err
    out.write_text("my notes")
    assert (run(questions("SELECT 1")).status, out.read_text()) == (2, "my notes")


def test_a_question_with_a_degraded_agent_is_tried_again(run, questions, cast, out):
    cast.stage(verdicts=lambda sql: EngineUnavailable("") if cast.counts["validation"] < 2 else 1)
    assert run(questions("SELECT 1")).status == 0
    [record] = read_run(out).records
    assert (record.warnings, record.trajectories[0].score) == ([], 1)


def test_a_lasting_outage_stops_the_run_and_records_nothing(run, questions, cast, out):
    cast.stage([EngineUnavailable("Broken.")])
    stopped = run(questions(*["SELECT 1"] * 20))
    assert (stopped.status, "20 questions are not done" in stopped.err) == (3, True)
    assert (read_run(out).records, cast.counts["trajectories"]) == ([], 3 * 3 * 3)


def test_a_run_can_ask_a_server(run, questions, cast, bookshop, out):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    flags = [f"--port={port}", f"--db={bookshop}", f"--engine-url={cast.url}", "--max-turns=2"]
    with server_process([*MARSQL, "serve", *flags], f"{url}/readyz"):
        assert run(questions("SELECT 1"), engine=("--server", url)).status == 0
    saved = read_run(out)
    assert saved.header.settings["choices"]["max_turns"] == 2
    assert saved.records[0].marks["spider"].trajectories == ["right"] * 3


@pytest.mark.slow
@pytest.mark.parametrize("oracle", [False, True])
def test_mars_prompts_are_used_only_if_asked_and_then_marked(marsql, score, cast, out, oracle):
    file, folder = shared_data("formats/mars_spider_dk.parquet"), shared_data("spider/database")
    cast.stage(tables=lambda name: "unreadable")
    flags = ["--db-dir", folder, "--out", out, "--engine-url", cast.url, "-n1", "--style=mars"]
    marsql("eval", "run", file, *flags, *["--oracle-schema"] * oracle)
    result = score(out, file, "--json", folder=folder).json
    assert (result["oracle_schema"], result["grounding_recall"]["accuracy"]) == (oracle, 100)
    prompts = [messages[1].content for messages, _ in cast.calls]
    [shown] = [text for text in prompts if "Schema:" in text and "many continents" in text]
    assert ("car_makers" not in shown) == oracle
    exported = out.with_suffix(".parquet")
    marsql("eval", "export", out, "--format=mars", "--out", exported)
    assert score(exported, file, "--json", folder=folder).json["oracle_schema"] == oracle


class TestSavedRuns:
    @pytest.fixture
    def file(self, run, questions, cast):
        plays = [[solution(sql)] for sql in (giving(1), giving(1), giving("\n\t2") + " -- two")]
        cast.stage(*plays, verdicts=lambda sql: 0.9 if "2" in sql else 0.1)
        run(file := questions("SELECT 2"))
        cast.stage()
        return file

    @pytest.fixture
    def select(self, marsql, score, file, bookshop, tmp_path):
        def correct(*arguments):
            picked = tmp_path / "picked.jsonl"
            where = ("--questions", file, "--db", bookshop, "--out", picked)
            assert marsql("eval", "select", *arguments, *where).status == 0
            return score(picked, file, "--json").json["correct"]

        return correct

    def test_select_reuses_saved_scores_and_asks_no_model(self, select, cast, out):
        assert (select(out, "--selector=vote"), select(out, "--selector=verifier")) == (0, 1)
        assert cast.calls == []

    def test_select_asks_the_verifier_about_other_systems_answers(self, select, cast, lines):
        cast.stage(verdicts=lambda sql: 0.9 if "2" in sql else 0.1)
        files = [lines(giving(n), name=f"{name}.sql") for name, n in zip("abc", "112", strict=True)]
        assert select(*files, "--engine-url", cast.url) == 1
        assert cast.counts == {"validation": 2}

    def test_a_pick_stands_when_other_questions_were_skipped(self, marsql, cast, lines, bookshop):
        cast.stage(verdicts=lambda sql: 0.9 if "2" in sql else 0.1)
        file = lines("question,sql,db", "A?,SELECT 2,bookshop", "B?,SELECT 2,gone", name="q.csv")
        files = [lines(giving(n), "SELECT 3", name=f"{n}.sql") for n in "12"]
        where = ("--questions", file, "--db", bookshop, "--skip-missing")
        picked = file.with_name("picked.jsonl")
        marsql("eval", "select", *files, *where, "--out", picked, "--engine-url", cast.url)
        result = marsql("eval", "score", picked, *where, "--metric=bird", "--json").json
        assert result["verdicts"] == [1, None]

    @pytest.mark.parametrize(("form", "correct"), [("bird", 1), ("spider", 1), ("mars", 0)])
    def test_an_export_scores_again(self, marsql, score, file, out, tmp_path, form, correct):
        """MARS-SQL's format holds no scores, so its candidates vote."""
        marsql("eval", "export", out, "--format", form, "--out", tmp_path / "exported")
        assert score(tmp_path / "exported", file, "--json").json["correct"] == correct

    def test_a_report_needs_only_the_run_and_never_overwrites_it(self, marsql, file, out, tmp_path):
        assert marsql("eval", "report", out, "--out", tmp_path / "report.html").status == 0
        assert "1 of 1" in (tmp_path / "report.html").read_text()
        other = shutil.copy(out, tmp_path / "other.jsonl")
        assert marsql("eval", "report", out, "--out", other).status == 2


def test_a_run_file_of_version_1_opens_whole():
    saved = read_run(ROOT / "tests/evaluation/run_v1.jsonl")
    [record] = saved.finished()
    assert (saved.header.version, record.sql, record.marks["bird"].picked) == (1, COUNT, "right")
    assert record.trajectories[0].turns[0].observation == "Error: no such table: book"


def test_a_run_file_from_a_later_release_is_refused(marsql, tmp_path):
    (run := tmp_path / "run.jsonl").write_text('{"format":"marsql-run","version":2}\n')
    assert "upgrade" in marsql("eval", "export", run, "--format=bird", "--out", tmp_path / "x").err


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_released_run_on_an_embedded_model_resumes_in_its_own_precision(out, dtype):
    first, *records = (ROOT / "tests/evaluation/run_v1.jsonl").read_text().splitlines(True)
    old = json.loads(first)
    old["settings"]["agents"]["generation"]["model"]["embedded"] = True
    out.parent.mkdir()
    out.write_text("".join([json.dumps(old), "\n", *records]))
    header = read_run(out).header
    header.settings["agents"]["generation"]["model"]["dtype"] = dtype
    header.settings["agents"]["generation"]["sampling"]["dtype"] = dtype
    with open_journal(out) as journal:
        if dtype == "float32":
            assert running.resume(journal, header) == []
        else:
            with pytest.raises(InputError, match=r"dtype was 'float32' and is 'int8'\. Restore"):
                running.resume(journal, header)
