import json

import pytest

from marsql_evaluation import running


@pytest.fixture
def questions(tmp_path):
    """Write a file with a question for each gold query."""

    def write(*golds, database="bookshop"):
        rows = [{"db_id": database, "question": f"Q{n}?", "query": g} for n, g in enumerate(golds)]
        (path := tmp_path / "questions.json").write_text(json.dumps(rows))
        return path

    return write


@pytest.fixture
def lines(tmp_path):
    def write(*queries, name="predicted.sql"):
        (path := tmp_path / name).write_text("".join(f"{sql}\n" for sql in queries))
        return path

    return write


@pytest.fixture
def score(marsql, bookshop):
    def run(predictions, questions, *flags, metric="bird", folder=bookshop.parent):
        where = ("--questions", questions, "--db-dir", folder)
        return marsql("eval", "score", predictions, *where, "--metric", metric, *flags)

    return run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "runs/run.jsonl"


@pytest.fixture
def run(marsql, cast, bookshop, out, monkeypatch):
    monkeypatch.setattr(running, "PAUSES_S", (0, 0))

    def start(questions, *flags, engine=("--engine-url", cast.url)):
        where = ("--db-dir", bookshop.parent, "--out", out)
        return marsql("eval", "run", questions, *where, *engine, "-n3", "--concurrency=1", *flags)

    return start
