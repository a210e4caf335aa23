import sqlite3
import tomllib
from contextlib import closing

import pytest

from marsql.learning.questions.synthesis import SyntheticQuestion
from marsql.learning.wording import still_fits
from marsql_evaluation.formats.questions import read_questions
from tests.scripted import ScriptedEngine, openai_app
from tests.servers import serving


def test_every_question_finds_rows_and_the_file_is_one_to_train_on(learn, bookshop, folder):
    made = learn(db=bookshop, questions=80).questions
    assert len({each["sql"] for each in made}) == len({each["question"] for each in made}) == 80
    assert {each["difficulty"] for each in made} == {"easy", "medium", "hard"}
    assert all(each["synthetic"] for each in made)
    known = tomllib.loads((folder / "knowledge.toml").read_text())
    assert [each["sql"] for each in known["synthetic_examples"]] == [each["sql"] for each in made]
    with closing(sqlite3.connect(bookshop)) as database:
        assert all(database.execute(each["sql"]).fetchone() for each in made)
    examples = read_questions(folder / "questions.jsonl")
    assert [(e.database, e.sql) for e in examples] == [("bookshop", each["sql"]) for each in made]


def test_questions_cross_the_joins_that_were_found(learn):
    assert any("JOIN" in each["sql"] for each in learn(questions=20).questions)


@pytest.mark.parametrize(
    ("wording", "fits"),
    [
        ("How many Fiction books cost more than 20?", True),
        ("How many Poetry books have a price above 20?", False),
        ("How many Fiction books have a price above 30?", False),
        ("How many Fiction books have a price below 20?", False),
        ("How many Fiction books do not have a price above 20?", False),
        ("Which Fiction books have a price above 20?", False),
        ("How many Fiction books have a price above 20 in the books table?", False),
        ("", False),
    ],
)
def test_a_wording_must_still_ask_what_the_query_answers(wording, fits):
    made = SyntheticQuestion(
        database="shop",
        question='How many books with the genre "Fiction" with a price above 20 are there?',
        evidence="",
        sql="SELECT COUNT(*) FROM books WHERE genre = 'Fiction' AND price > 20",
        difficulty="easy",
    )
    assert still_fits(wording, made) is fits


def test_what_a_model_wrote_is_marked_as_its_own(learn):
    def write(messages):
        prompt = messages[-1].content
        if "stiff question" in prompt:
            return f"Please: {prompt.splitlines()[2]}"
        return "the table: [Our customers]\n- **plan**: What they pay for\nweather: Not a column"

    with serving(openai_app(ScriptedEngine(write))) as url:
        done = learn(questions=3, model=("--engine-url", url))
    accounts = done.known["tables"]["accounts"]
    assert accounts["draft"] == "Our customers"
    assert accounts["columns"]["plan"]["draft"] == "What they pay for"
    assert "weather" not in done.text
    assert {(q["question"][:7], q["worded_by"]) for q in done.questions} == {
        ("Please:", "scripted")
    }
