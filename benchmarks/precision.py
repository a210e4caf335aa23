"""What a precision of the embedded engine costs in quality, on SQL prompts.

    python -m benchmarks.precision SPIDER MODEL [--dtype int8 bfloat16] [--base UNTRAINED]

The texts are Spider train's schemas and questions with their gold queries, in the model's chat
template. Perplexity is given for all of a text, and for its query alone. `--base` names the model
that MODEL was trained from, to show how much of what training gained each precision keeps.
"""

import argparse
import json
import math
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import torch

from marsql_core.engines.embedded.attention import Chunk
from marsql_core.engines.embedded.checkpoint import find_checkpoint
from marsql_core.engines.embedded.model import Model
from marsql_core.engines.embedded.network import quietly
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.engines.port import Message
from marsql_core.settings.sections import EngineSettings

SCHEMA_CHARACTERS = 700


def texts(spider, count):
    """Of as many databases as there are, each with the tables that its query names."""
    rows = json.loads((spider / "train_spider.json").read_text())
    random.Random(0).shuffle(rows)
    found = {}
    for row in rows:
        name, query = row["db_id"], " ".join(row["query"].split())
        if name not in found and (path := spider / f"database/{name}/{name}.sqlite").exists():
            with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
                tables = db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
                named = [" ".join(sql.split()) for t, sql in tables if t.lower() in query.lower()]
            if len(schema := "\n".join(named)) <= SCHEMA_CHARACTERS:
                found[name] = f"{schema}\n\nWrite a SQLite query. {row['question']}", query
    return list(found.values())[:count]


@torch.inference_mode()
def losses(name, dtype, pairs):
    """The mean loss of a token in whole texts, and in queries, and each token's likeliest next."""
    folder = find_checkpoint(name).folder
    with quietly():
        tokenizer, model = Tokenizer.load(folder), Model(folder, EngineSettings(dtype=dtype))
    whole, queries, likeliest = [], [], []
    for prompt, query in pairs:
        answer = tokenizer.encode_continuation(query)
        tokens = tokenizer.prompt([Message("user", prompt)], thinking=False) + answer
        model.fill([Chunk(tokens, slots := list(range(len(tokens))))])
        logits = model.logits(slots[:-1])
        whole.append(-logits.log_softmax(1)[slots[:-1], tokens[1:]])
        queries.append(whole[-1][-len(answer) :])
        likeliest.append(logits.argmax(1))
    return float(torch.cat(whole).mean()), float(torch.cat(queries).mean()), torch.cat(likeliest)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("spider", type=Path)
    parser.add_argument("model")
    parser.add_argument("--dtype", nargs="+", default=["int8"])
    parser.add_argument("--texts", type=int, default=20)
    parser.add_argument("--base")
    options = parser.parse_args()
    pairs = texts(options.spider, options.texts)
    exact = losses(options.model, "float32", pairs)
    untrained = options.base and losses(options.base, "float32", pairs)[1]
    print(f"{len(pairs)} texts of {len(exact[2]):,} tokens")
    for dtype in ["float32", *options.dtype]:
        whole, query, likeliest = (
            exact if dtype == "float32" else losses(options.model, dtype, pairs)
        )
        line = (
            f"{dtype:9} perplexity {math.exp(whole):.3f} ({math.exp(whole - exact[0]) - 1:+.2%}),"
        )
        line += f" of queries {math.exp(query):.3f} ({math.exp(query - exact[1]) - 1:+.2%});"
        line += f" the same likeliest token {(likeliest == exact[2]).float().mean():.1%}"
        if untrained:
            line += f"; gain in the queries' loss {untrained - query:.4f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
