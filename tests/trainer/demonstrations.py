"""Questions about the bookshop, and a model in training that follows a script."""

import json

from marsql_core.prompting.styles import BUILT_IN
from marsql_core.settings.sections import Tuning
from marsql_evaluation.records import Example
from marsql_trainer.data.preparation import Preparer
from marsql_trainer.plan import Plan
from marsql_trainer.recorder import Sample

COUNT = "SELECT COUNT(*) FROM books"
QUESTIONS = {
    "How many books are there?": COUNT,
    "Name the genres.": "SELECT name FROM genres",
    "What is the highest price of a book?": "SELECT MAX(price) FROM books",
    "Give the titles of the books.": "SELECT title FROM books",
}


def write_questions(path, questions=QUESTIONS, database="bookshop"):
    rows = [{"db_id": database, "question": q, "query": sql} for q, sql in questions.items()]
    path.write_text(json.dumps(rows))
    return path


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def plan_for(job="generation", style="mars", **fields):
    defaults = {"objective": "grpo", "model": "m", "out": "out", "tuning": Tuning()}
    defaults["reward"] = "sql-r1" if job == "sql-r1" else "mars"
    return Plan(job=job, style=BUILT_IN[style], shown="whole", **defaults | fields)


async def counting_books(plan, sandbox):
    example = Example(id="1", database="bookshop", question="How many books?", sql=COUNT)
    return (await Preparer(plan, sandbox, None).problems(example, 0))[0]


class Reciter:
    """Gives each reply a character at a time, and so never as the tokenizer would split it."""

    def __init__(self, tokenizer, *replies):
        self.prompts = []
        self._tokenizer = tokenizer
        self._replies = iter(replies)

    async def sample(self, prompt, sampling, stops):
        self.prompts.append(self._tokenizer.text(prompt, special=True))
        text = next(self._replies)
        ends = [text.index(stop) + len(stop) for stop in stops if stop in text]
        encode = self._tokenizer.encode_continuation
        tokens = [t for c in text[: min(ends, default=None)] for t in encode(c)]
        ending = [] if ends else [min(self._tokenizer.end_tokens)]
        return Sample((tokens + ending)[: sampling.max_tokens])

    async def next_tokens(self, prompt):
        return {}
