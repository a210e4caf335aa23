from contextlib import closing

import pytest

from marsql_core.settings import StoreSettings
from marsql_orchestrator.memory.index import Index
from marsql_orchestrator.memory.recall import Memory
from marsql_orchestrator.memory.wording import is_timeless
from marsql_orchestrator.store import Store
from tests.history.answers import RIGHT, keep

CONFIRMED = [
    "How many books are there?",
    "What is the average price of the books?",
    "Which shops are in Portugal?",
    "Which genres have no books?",
    "每本书的价格是多少",
]


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    with closing(Store(StoreSettings(), tmp_path_factory.mktemp("home"))) as store:
        for question in CONFIRMED:
            keep(store, question, feedback=RIGHT)
        keep(store, "Name the zebras.", database="zoo", feedback=RIGHT)
        yield Memory(store)


@pytest.mark.parametrize(
    ("question", "nearest"),
    [
        ("Give the number of books.", 0),
        ("mean book price", 1),
        ("List the shops in Spain.", 2),
        ("Show the genres without any book.", 3),
        ("书的价格", 4),
        ("Which shops are not in Portugal?", None),
        ("Name the zebras.", None),
        ("What is it?", None),
    ],
)
def test_the_most_similar_question_is_the_first_example(memory, question, nearest):
    found = [CONFIRMED.index(e.question) for e in memory.similar("bookshop", question)]
    assert next(iter(found), None) == nearest


def test_an_index_that_grew_a_question_at_a_time_agrees_with_a_new_one():
    questions = [(n + 1, f"sales of shop {n % 50} in week {n % 7}") for n in range(400)]
    grown, new = Index(), Index()
    new.add(questions)
    for question in questions:
        grown.add([question])
    assert grown.nearest(questions[-1][1], 1)[0][0] == new.nearest(questions[-1][1], 1)[0][0] == 400


@pytest.mark.parametrize(
    ("question", "sql", "timeless"),
    [
        ("Sales yesterday?", "", False),
        ("Sales in the  last three months", "", False),
        ("Sales last March", "", False),
        ("Who joined 2 years ago?", "", False),
        ("Umsatz im letzten Jahr", "WHERE day >= '2025-01-01'", False),
        ("Sales in 2025", "WHERE day >= '2025-01-01' AND day < '2026-01-01'", True),
        ("Sales in 2025", "WHERE year = 2025", True),
        ("The last name of each author", "", True),
    ],
)
def test_a_question_about_relative_time_is_told_apart(question, sql, timeless):
    assert is_timeless(question, sql) == timeless
