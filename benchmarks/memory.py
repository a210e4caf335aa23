"""What confirmed answers gain on paraphrases, and cost on near misses. Not timed.

python -m benchmarks.memory QUESTIONS DB_DIR WORK [PARAPHRASES [CONTROLS]]

Spider words many queries twice. The first wording of every such pair is confirmed, and a sample of
the second is asked with memory and without. WORK keeps each verdict, so a killed run goes on.
"""

import asyncio
import json
import random
import re
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks.recall import confirm
from marsql.assembly import Assembly
from marsql.configuration import configure, with_databases
from marsql.testbed import open_testbed
from marsql_core.contracts.answers import Question
from marsql_core.contracts.results import SandboxQuery
from marsql_core.knowledge.wording import identity, is_negated
from marsql_core.settings.sections import DEMO_MODEL
from marsql_core.sql.text import normalise
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.marking import mark
from marsql_evaluation.records import Record
from marsql_evaluation.statistics import mcnemar
from marsql_evaluation.summary import is_right
from marsql_orchestrator.store import Store

EQUALS = re.compile(r"""(?<![!<>])=\s*(["'])([^"']+)\1""")
COMPARES = re.compile(r"[<>]=?\s*(\d+)\b(?!\.)")


def paraphrases(examples):
    wordings = defaultdict(dict)
    for example in examples:
        key = example.database, normalise(example.sql)
        wordings[key].setdefault(identity(example.question, ""), example)
    return [list(same.values())[:2] for same in wordings.values() if len(same) > 1]


def said_once(text, question):
    return len(re.findall(rf"\b{re.escape(text)}\b", question)) == 1


def with_another_literal(example, chance, others):
    question, sql = example.question, example.sql
    for found in [*EQUALS.finditer(sql), *COMPARES.finditer(sql)]:
        old = found[found.lastindex]
        if said_once(old, question) and said_once(old, sql):
            column = sql[: found.start()].split()[-1].rpartition(".")[2].lower()
            options = [str(int(old) + 1), str(int(old) * 2)] if old.isdigit() else others[column]
            if options := [value for value in options if value != old and "'" not in value]:
                new, word = chance.choice(options), rf"\b{re.escape(old)}\b"
                question, sql = (new.join(re.split(word, text)) for text in (question, sql))
                return example.replace(question=question, sql=sql)
    return None


def negated(example):
    """With a `not` put in, or taken out."""
    question, sql = example.question, example.sql
    if sql.upper().count("NOT IN") == 1:
        plain = re.sub(r"\b(?:do|does|did) not |\bnot ", "", question, count=1)
        if plain != question and not is_negated(plain):
            return example.replace(question=plain, sql=re.sub("(?i)NOT IN", "IN", sql))
    if len(found := list(EQUALS.finditer(sql))) == 1 and not is_negated(question):
        [equals] = found
        place = rf"""\b(?=(?:in|from|by|named|called) (?:the )?["']?{re.escape(equals[2])})"""
        if (changed := re.sub(place, "not ", question, count=1)) != question:
            return example.replace(
                question=changed, sql=f"{sql[: equals.start()]}!{sql[equals.start() :]}"
            )
    return None


async def controls(confirmed, sandbox, each, chance):
    """Near misses of confirmed questions, whose right rows are other rows."""

    async def rows(example):
        return await sandbox.execute(SandboxQuery(database=example.database, sql=example.sql))

    sets = {"literal changed": [], "negated": []}
    for example in chance.sample(confirmed, len(confirmed)):
        others = defaultdict(list)
        for table in (await sandbox.schema(example.database)).tables:
            for column in table.columns:
                others[column.name.lower()] += [v for v in column.examples if isinstance(v, str)]
        changed = with_another_literal(example, chance, others), negated(example)
        for kept, miss in zip(sets.values(), changed, strict=True):
            if miss and len(kept) < each:
                old, new = await rows(example), await rows(miss)
                if new.ok and not new.empty and new.fingerprint != old.fingerprint:
                    kept.append(miss)
    return sets


async def main(questions, folder, work, sample=40, each=15):
    engine = {"home": work, "engines.default.dtype": "bfloat16"}
    settings = configure(None, engine, model=DEMO_MODEL, trajectories=4, seed=0)
    settings = with_databases(settings, [], folder)
    pairs = paraphrases(e for e in read_questions(questions) if e.database in settings.databases)
    with closing(Store(settings.store, work)) as store:
        if not store.feedback.pairs():
            for first, _ in pairs:
                confirm(store, first.database, first.question, first.sql)
    journal = work / "verdicts.jsonl"
    done = dict(map(json.loads, journal.read_text().splitlines())) if journal.exists() else {}

    async with Assembly(settings) as assembly, open_testbed(settings) as testbed:

        async def right(example, memory):
            if (key := f"{memory} {example.database} {example.question}") not in done:
                asked = Question(
                    database=example.database, question=example.question, memory=memory
                )
                answer = await assembly.pipeline.ask(asked)
                assert answer.source == "model"
                [record] = await mark(
                    testbed, [Record(index=0, example=example, sql=answer.sql)], "spider"
                )
                done[key] = is_right(record, "spider")
                with journal.open("a") as file:
                    print(json.dumps([key, done[key]]), file=file)
            return done[key]

        chance = random.Random(0)
        sets = {"paraphrases": [second for _, second in chance.sample(pairs, len(pairs))][:sample]}
        sets |= await controls([first for first, _ in pairs], assembly.sandbox, each, chance)
        print(f"{len(pairs)} pairs are confirmed.")
        for name, examples in sets.items():
            verdicts = [(await right(e, False), await right(e, True)) for e in examples]
            won, lost = verdicts.count((False, True)), verdicts.count((True, False))
            before = sum(without for without, _ in verdicts)
            print(f"{name}: {before} -> {before + won - lost} of {len(examples)}; ", end="")
            print(f"wins {won}, loses {lost}, p = {mcnemar(won, lost):.2g}", flush=True)


if __name__ == "__main__":
    asyncio.run(main(*map(Path, sys.argv[1:4]), *map(int, sys.argv[4:])))
