"""What a team runs in its own CI."""

import pytest

import marsql as library
from marsql_evaluation.runs import read_run
from tests.scripted import giving, solution
from tests.stack import five_services

COUNT = "SELECT COUNT(*) FROM books"


def test_any_right_query_counts_and_so_does_declining_where_there_is_none(score, questions, lines):
    file = questions(
        f"SELECT 0; {COUNT}", ["SELECT 0", COUNT], "SELECT {id, title} FROM books", "", ""
    )
    predicted = lines(COUNT, COUNT, "SELECT year, title FROM books", "", COUNT)
    assert score(predicted, file, "--json", metric="business").json["verdicts"] == [1, 1, 1, 1, 0]


@pytest.mark.parametrize(("least", "status"), [(50, 0), (50.1, 1), (101, 2), ("nan", 2)])
def test_a_score_under_the_bar_fails(score, questions, lines, least, status):
    file = questions(COUNT, COUNT)
    assert score(lines(COUNT, giving(0)), file, "--fail-under", least).status == status


@pytest.fixture
def compare(marsql, questions, lines, bookshop, tmp_path):
    """Of two runs, each given as its verdicts."""

    def run(*verdicts, flags=("--json",)):
        where = "--questions", questions(*[COUNT] * len(verdicts[0])), "--db-dir", bookshop.parent
        paths = [tmp_path / "base.jsonl", tmp_path / "new.jsonl"]
        for path, marks in zip(paths, verdicts, strict=True):
            predicted = lines(*(COUNT if mark == "1" else giving(0) for mark in marks))
            marsql("eval", "select", predicted, *where, "--selector=vote", "--out", path)
        return marsql("eval", "compare", *paths, *flags)

    return run


def test_a_comparison_lists_what_changed_and_lets_chance_pass(compare):
    done = compare("1100", "0011", flags=())
    assert done.status == 0
    assert [line for line in done.out.splitlines() if line.startswith(("Won", "Lost"))] == [
        "Lost: Q0?",
        "Lost: Q1?",
        "Won: Q2?",
        "Won: Q3?",
    ]


@pytest.mark.parametrize(("base", "new", "status"), [("11111", "00000", 1), ("00000", "11111", 0)])
def test_only_a_loss_beyond_chance_fails(compare, base, new, status):
    done = compare(base, new)
    assert (done.status, done.json["regression"]) == (status, bool(status))


def test_memory_is_used_only_when_asked_for(
    run, score, questions, cast, bookshop, out, tmp_path, monkeypatch
):
    monkeypatch.setenv("MARSQL_HOME", str(tmp_path))
    with library.connect(bookshop, engine_url=cast.url) as db:
        db.feedback(db.ask("Q0?", trajectories=1), correct=False, sql=COUNT)
    file = questions(COUNT)
    run(file)
    assert score(out, file, "--json").json["correct"] == 0
    assert "memory" in run(file, "--memory").err  # it is not the same run
    out.unlink()
    assert run(file, "--memory").status == 0
    result = score(out, file, "--json").json
    assert (result["correct"], result["from_memory"]) == (1, 1)


def test_the_oracle_shows_the_gold_columns_of_any_file(run, questions, cast, out):
    assert run(questions("SELECT city AS gold_only FROM shops"), "--oracle-schema").status == 0
    assert read_run(out).records[0].grounding.tables == {"shops": ["city"]}
    assert "gold_only" not in str(cast.calls)


def test_an_evaluation_is_not_told_the_date(run, tmp_path, cast):
    (file := tmp_path / "q.csv").write_text(f"database,question,sql\nbookshop,Sold today?,{COUNT}")
    assert run(file).status == 0
    assert "Today" not in str(cast.calls)


@pytest.mark.slow
def test_a_servers_verifier_picks_among_saved_candidates(
    marsql, score, questions, lines, cast, bookshop, out
):
    cast.stage([solution(COUNT)], verdicts=lambda sql: 0.9 if sql == COUNT else 0.1)
    files = lines(giving(0), name="a.sql"), lines(COUNT, name="b.sql")
    where = "--questions", (file := questions(COUNT)), "--db-dir", bookshop.parent, "--out", out
    with five_services(f"--db={bookshop}", f"--engine-url={cast.url}") as urls:
        server = "--server", urls["orchestrator"]
        assert marsql("eval", "select", *files, *where, *server, "--selector=verifier").status == 0
    assert score(out, file, "--json").json["verdicts"] == [1]
