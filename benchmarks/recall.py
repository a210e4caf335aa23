"""The time to find examples among 100,000 confirmed pairs, beside SQLite's full-text search.

python -m benchmarks.recall SPIDER/train_spider.json SPIDER/dev.json

The pairs are the first file's questions, with a different number added to each copy, all on one
database. Those of the second file are asked.
"""

import sqlite3
import statistics
import sys
import tempfile
import time
import uuid
from contextlib import closing, nullcontext
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path

from marsql_core.contracts.answers import Answer, Feedback, Question
from marsql_core.settings.sections import StoreSettings
from marsql_core.sql.words import words
from marsql_evaluation.formats.questions import read_questions
from marsql_orchestrator.memory.recall import LOOKED_AT, Memory
from marsql_orchestrator.store import Owner, Store

PAIRS, ASKED = 100_000, 200


def confirm(store, database, question, sql):
    unknown = dict.fromkeys(["result", "confidence"])
    answer = Answer(
        id=uuid.uuid4().hex,
        created_at=datetime.now(UTC),
        status="answered",
        database=database,
        question=question,
        sql=sql,
        model="",
        candidates=[],
        **{"grounding": {"tables": {}}, "usage": {"trajectories": 0, "seconds": 0}, **unknown},
    )
    store.answers.keep(Owner(), answer, [])
    store.feedback.judge(Owner(), answer.id, Feedback(correct=True))


def report(name, look_up, questions):
    times = []
    for question in questions:
        started = time.perf_counter()
        look_up(question)
        times.append(1000 * (time.perf_counter() - started))
    first, *rest = times
    median = statistics.median(rest)
    print(f"{name}: median {median:.1f} ms, slowest {max(rest):.1f} ms, first {first:.0f} ms")


def main(known, asked):
    examples = enumerate(islice(cycle(read_questions(known)), PAIRS))
    pairs = [(f"{example.question} {number}", example.sql) for number, example in examples]
    questions = [example.question for example in read_questions(asked)][::5][: ASKED + 1]
    with tempfile.TemporaryDirectory() as home:
        with (
            closing(Store(StoreSettings(), Path(home))) as loader,
            loader._connector.transaction() as one,
        ):
            # One commit for them all.
            loader._connector.transaction = lambda alone=False: nullcontext(one)
            for pair in pairs:
                confirm(loader, "db", *pair)
        with closing(Store(StoreSettings(), Path(home))) as store:
            memory = Memory(store)
            report(
                "marsql",
                lambda q: memory.recall(Question(database="db", question=q), ""),
                questions,
            )

    peer = sqlite3.connect(":memory:")
    peer.execute("CREATE VIRTUAL TABLE pairs USING fts5(question, sql UNINDEXED, tokenize=porter)")
    peer.executemany("INSERT INTO pairs VALUES (?, ?)", pairs)
    search = f"SELECT * FROM pairs WHERE pairs MATCH ? ORDER BY rank LIMIT {LOOKED_AT}"
    report("FTS5", lambda q: peer.execute(search, [" OR ".join(words(q))]).fetchall(), questions)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
