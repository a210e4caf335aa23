"""Runs of marsql on a served model, beside that model alone on the same server and questions.

Alone, it gets one greedy call with thinking off, a plain prompt, the full schema and the evidence.
Its replies and their times are kept in ALONE.json, so this resumes. Scores are under `bird`.

    python -m benchmarks.capable QUESTIONS DB_DIR URL ALONE.json [RUN.jsonl...]
"""

# ruff: noqa: ASYNC240 (small files, and no one to keep waiting)

import asyncio
import json
import sys
import time
from contextlib import aclosing
from pathlib import Path
from statistics import fmean

from marsql.configuration import configure, with_databases
from marsql.testbed import open_testbed
from marsql_core.engines.http import HttpEngine
from marsql_core.engines.port import Message, Sampling
from marsql_core.prompting.schema_text import schema_text
from marsql_core.settings.sections import EngineSettings
from marsql_evaluation.calibration import calibrate
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.marking import mark
from marsql_evaluation.records import Record
from marsql_evaluation.runs import read_run
from marsql_evaluation.statistics import mcnemar
from marsql_evaluation.summary import Share, is_right
from marsql_generation.query_text import bare_sql

PROMPT = """{schema}

Write one SQLite query that answers the question. Select only what it asks for. \
Reply with only the query, in a ```sql block.

Knowledge: {evidence}
Question: {question}"""
AT_ONCE = 4
"""Give `eval run` the same --concurrency, and the server as many slots."""
GREEDY = Sampling(max_tokens=512, thinking=False)


async def answer_alone(testbed, examples, url: str, kept: Path) -> list[dict]:
    replies = json.loads(kept.read_text()) if kept.exists() else {}
    # By database, so that the server seldom reads a schema twice.
    todo = iter(sorted((e for e in examples if e.id not in replies), key=lambda e: e.database))

    async def lane(engine: HttpEngine) -> None:
        for example in todo:
            schema = schema_text(await testbed.sandbox.schema(example.database), "ddl")
            prompt = PROMPT.format(schema=schema, **example.model_dump())
            began = time.perf_counter()
            reply = await engine.complete([Message("user", prompt)], GREEDY)
            replies[example.id] = {"text": reply.text, "seconds": time.perf_counter() - began}
            kept.write_text(json.dumps(replies))

    async with aclosing(HttpEngine(EngineSettings(urls=[url]))) as engine:
        await asyncio.gather(*(lane(engine) for _ in range(AT_ONCE)))
    return [replies[example.id] for example in examples]


def report(records: list[Record], alone: list[bool], alone_seconds: float) -> None:
    ours = [is_right(record, "bird") for record in records]
    pairs = list(zip(ours, alone, strict=False))
    won, lost = pairs.count((True, False)), pairs.count((False, True))
    print(f"  {Share.of(ours)}\n  against alone: +{won} -{lost}, p={mcnemar(won, lost):.2g}")
    print(f"  answered: {sum(record.sql is not None for record in records)}")
    if usage := [record.usage for record in records if record.usage]:
        seconds = fmean(each.seconds for each in usage)
        print(f"  a question: {seconds:.0f} s, {seconds / alone_seconds:.1f} times alone")

    outcomes = [record.marks["bird"].trajectories for record in records]
    marked = [
        (trajectory, outcome == "right")
        for record, each in zip(records, outcomes, strict=True)
        for trajectory, outcome in zip(record.trajectories, each, strict=True)
    ]
    print(f"  first trajectory right: {sum(each[0] == 'right' for each in outcomes)}")
    print(f"  some trajectory right: {sum('right' in each for each in outcomes)}")
    print(f"  trajectories that end in a query that runs: {Share.of(t.runs for t, _ in marked)}")
    print(f"  of those, by a repair: {sum(bool(t.repairs) for t, _ in marked)}")
    read = fmean(t.usage.prompt_tokens for t, _ in marked)
    written = fmean(t.usage.completion_tokens for t, _ in marked)
    print(f"  tokens a trajectory: {read:.0f} read, {written:.0f} written")
    setbacks = [(t, right) for t, right in marked if t.had_setback]
    print(
        f"  a first query was sent back: {len(setbacks)}; "
        f"mended {sum(t.finds_rows for t, _ in setbacks)}, right {sum(r for _, r in setbacks)}"
    )
    if scored := calibrate([(t.score, right) for t, right in marked if t.score is not None]):
        print(f"  the verifier's AUROC: {scored.auroc}")


async def main(questions, databases, url, kept, *runs) -> None:
    settings = with_databases(configure(), [], Path(databases).resolve())
    examples = read_questions(Path(questions), None)
    async with open_testbed(settings) as testbed:
        replies = await answer_alone(testbed, examples, url, Path(kept))
        records = [
            Record(index=index, example=example, sql=bare_sql(reply["text"]))
            for index, (example, reply) in enumerate(zip(examples, replies, strict=True))
        ]
        alone = [is_right(record, "bird") for record in await mark(testbed, records, "bird")]
    seconds = fmean(reply["seconds"] for reply in replies)
    print(f"alone: {Share.of(alone)}, {seconds:.1f} s a question")
    for run in runs:
        print(run)
        report(read_run(Path(run)).finished(), alone, seconds)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
