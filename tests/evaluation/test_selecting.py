"""A replay decides as serving did."""

import json

import pytest

from marsql_evaluation.runs import read_run
from tests.scripted import giving, solution

ASKED = ["How many books are there?", "Who won the football world cup, and in what weather?"]


@pytest.fixture
def both(marsql, bookshop, cast, tmp_path):
    """What a run answered and how sure it was, and the same of its replay."""

    def run(*flags):
        rows = [{"db_id": "bookshop", "question": q, "query": giving(1)} for q in ASKED]
        (questions := tmp_path / "q.json").write_text(json.dumps(rows))
        paths, where = (tmp_path / "run.jsonl", tmp_path / "again.jsonl"), ("--db", bookshop)
        served = ("--engine-url", cast.url, "-n", 4, "--concurrency", 1, "--out", paths[0])
        assert marsql("eval", "run", questions, *where, *flags, *served).status == 0
        replayed = ("--questions", questions, "--out", paths[1])
        assert marsql("eval", "select", paths[0], *where, *flags, *replayed).status == 0
        return [[(r.sql, r.confidence) for r in read_run(path).records] for path in paths]

    return run


def test_a_pick_below_min_confidence_is_no_answer(both, cast):
    cast.stage([solution(giving(1))], [solution(giving(2))])
    served, replayed = both("--selector", "vote", "--set", "pipeline.min_confidence=0.6")
    assert served == replayed
    assert [(sql, 0 < confidence <= 0.5) for sql, confidence in served] == [(None, True)] * 2


def test_a_question_that_is_not_about_the_database_is_declined(both, cast):
    cast.stage([solution("SELECT COUNT(*) FROM books")])
    served, replayed = both("--selector", "fit")
    assert served == replayed
    assert [sql is None for sql, _ in replayed] == [False, True]
