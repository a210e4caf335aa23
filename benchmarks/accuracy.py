"""A run of marsql beside its peers, on the same model and questions. Nothing here is timed.

The peers are the model alone, with a plain prompt and the full schema, and LlamaIndex's text-to-SQL
engine from `make .venv-peers`. Both are greedy. Their replies are kept in FOLDER, so this resumes.

    python -m benchmarks.accuracy QUESTIONS DB_DIR MODEL FOLDER [RUN.jsonl [PEERS_FOLDER]]
"""

# ruff: noqa: ASYNC240 (small files, and no one to keep waiting)

import asyncio
import json
import subprocess
import sys
from contextlib import aclosing
from pathlib import Path

from marsql.configuration import configure, with_databases
from marsql.testbed import open_testbed
from marsql_core.engines.embedded import EmbeddedEngine
from marsql_core.engines.port import Message, Sampling
from marsql_core.prompting.schema_text import schema_text
from marsql_core.settings.sections import EngineSettings
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.marking import mark
from marsql_evaluation.records import Record
from marsql_evaluation.runs import read_run
from marsql_evaluation.statistics import mcnemar
from marsql_evaluation.summary import Share, is_right

AT_ONCE = 25
GREEDY = Sampling(max_tokens=256)

# The engine calls its model once a question. A first pass collects the prompts; a second is handed
# our engine's replies to them, and reads the SQL out of each in its own way.
LLAMAINDEX = """
import json, sys
from llama_index.core import MockEmbedding, Settings, SQLDatabase
from llama_index.core.llms import CompletionResponse, MockLLM
from llama_index.core.query_engine import NLSQLTableQueryEngine

asked, replies = json.load(sys.stdin)
prompts = []

class Replayed(MockLLM):
    def complete(self, prompt, formatted=False, **_):
        prompts.append(prompt)
        return CompletionResponse(text=replies.get(prompt, ""))

Settings.llm, Settings.embed_model = Replayed(), MockEmbedding(1)
queries = []
for path, question in asked:
    database = SQLDatabase.from_uri(f"sqlite:///file:{path}?mode=ro&uri=true")
    engine = NLSQLTableQueryEngine(database, sql_only=True, synthesize_response=False)
    queries.append(engine.query(question).metadata["sql_query"])
json.dump([prompts, queries], sys.stdout)
"""


async def complete(
    model: str, prompts: list[str], opener: str, stops: list[str], kept: Path
) -> dict[str, str]:
    replies = json.loads(kept.read_text()) if kept.exists() else {}
    todo = iter(sorted(set(prompts) - set(replies)))  # sorted, so that a schema is read once

    async def lane(engine: EmbeddedEngine) -> None:
        for prompt in todo:
            messages = [
                Message("user", prompt),
                *([Message("assistant", opener)] if opener else []),
            ]
            replies[prompt] = (await engine.complete(messages, GREEDY, stops)).text
            kept.write_text(json.dumps(replies))

    async with aclosing(EmbeddedEngine(EngineSettings(model=model))) as engine:
        await asyncio.gather(*(lane(engine) for _ in range(AT_ONCE)))
    return replies


def llamaindex(peers: Path, asked: list, replies: dict[str, str]) -> tuple[list[str], list[str]]:
    command = [peers / "bin/python", "-W", "ignore", "-c", LLAMAINDEX]
    return json.loads(subprocess.check_output(command, input=json.dumps([asked, replies]).encode()))


async def main(questions, databases, model, folder, run=None, peers=".venv-peers") -> None:
    settings = with_databases(configure(), [], Path(databases).resolve())
    examples, folder, peers = read_questions(Path(questions), None), Path(folder), Path(peers)
    folder.mkdir(exist_ok=True)
    async with open_testbed(settings) as testbed:
        asked = [
            (settings.databases[e.database].url.get_secret_value(), e.question) for e in examples
        ]
        prompts, _ = llamaindex(peers, asked, {})
        # Its parser cuts at this word too, so stopping there only saves time.
        replies = await complete(model, prompts, "", ["SQLResult:"], folder / "llamaindex.json")
        systems = {"LlamaIndex": llamaindex(peers, asked, replies)[1]}

        prompts = [
            f"{schema_text(await testbed.sandbox.schema(e.database), 'ddl')}\n\n"
            f"Write a SQLite query that answers: {e.question}"
            for e in examples
        ]
        replies = await complete(
            model, prompts, "```sql\nSELECT", [";", "```"], folder / "alone.json"
        )
        systems["the model alone"] = [f"SELECT{replies[prompt]}" for prompt in prompts]

        ours = [is_right(r, "spider") for r in read_run(Path(run)).finished()] if run else None
        for name, queries in systems.items():
            pairs = enumerate(zip(examples, queries, strict=True))
            records = [Record(index=n, example=example, sql=sql) for n, (example, sql) in pairs]
            theirs = [is_right(r, "spider") for r in await mark(testbed, records, "spider")]
            print(name, Share.of(theirs))
            if ours:
                won = sum(a > b for a, b in zip(ours, theirs, strict=True))
                lost = sum(a < b for a, b in zip(ours, theirs, strict=True))
                print(f"  marsql against it: +{won} -{lost}, p={mcnemar(won, lost):.2g}")
        if ours:
            print("marsql", Share.of(ours))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
