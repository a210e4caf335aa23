from contextlib import closing

import pytest

from marsql_core.contracts.answers import Question
from marsql_core.knowledge.similarity import QuestionIndex
from marsql_core.knowledge.wording import identity, is_timeless
from marsql_core.settings.sections import STORE_FILE, StoreSettings
from marsql_orchestrator.memory.recall import Memory
from marsql_orchestrator.store import Store
from tests.history.answers import ME, RIGHT, an_answer, keep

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
    grown, new = QuestionIndex(), QuestionIndex()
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
        ("Each author's last name and year of birth", "", True),
        ("Her last novel", "", True),
        ("Year-to-date sales", "", False),
        ("Sales in the past 30-day period", "", False),
        ("How old is each book?", "SELECT julianday('NOW') - julianday(day)", False),
        ("How old is each book?", "SELECT NOW() - day", False),
        ("Sales since 2020", "WHERE day BETWEEN '2020-01-01' AND '2026-12-25'", False),
        ("Ventes d'hier, magasin 120251", "WHERE day = '2025-12-24'", False),
        ("Umsatz gestern", "WHERE day = '24.12.2026'", False),
        ("Umsatz gestern", "WHERE day = 20261224", False),
        ("Books of the 1990s", "WHERE year BETWEEN 1990 AND 1999", True),
    ],
)
def test_a_question_about_relative_time_is_told_apart(question, sql, timeless):
    assert is_timeless(question, sql) == timeless


def test_a_question_is_the_same_however_its_accents_are_encoded():
    assert identity("Caf\u00e9s?", "") == identity("CAFE\u0301S?", "") != identity("Cafes?", "")


def test_a_question_has_the_identity_that_the_release_stored_for_it():
    assert identity("Books by Søren in Straße 2?", "Note") == "0b9261e4182712a6ee45080e9629067a"


def test_a_question_in_the_same_words_but_other_letters_is_only_an_example(store):
    keep(store, "Books by Søren?", sql="SELECT 1", feedback=RIGHT)
    same, other = (
        Memory(store).recall(Question(database="bookshop", question=text), ME)
        for text in ("books by SØREN?", "Books by Soren?")
    )
    assert (same.same.sql, other.same) == ("SELECT 1", None)
    assert [example.sql for example in other.examples] == ["SELECT 1"]


@pytest.mark.parametrize("first_sql", [None, "SELECT 1"])
def test_a_follow_up_that_saw_no_earlier_query_is_still_a_follow_up(store, first_sql):
    memory, first = Memory(store), keep(store, sql=first_sql, candidates=[])
    memory.keep(ME, second := an_answer("And in Porto?", conversation_id=first.id), [])
    store.feedback.judge(ME, second.id, RIGHT)
    asked = Question(database="bookshop", question=second.question)
    assert memory.recall(asked, ME).same is None
    assert [turn.question for turn in store.feedback.pairs()[0].earlier] == [first.question]

    keep(store, second.question, feedback=RIGHT)
    other = keep(store, sql=first_sql, candidates=[])
    assert memory.recall(asked.replace(conversation_id=other.id), ME).same is None


def test_a_restored_store_gives_no_example_from_another_database(tmp_path):
    with closing(Store(StoreSettings(), tmp_path)) as store:
        keep(store, feedback=RIGHT)
        assert (memory := Memory(store)).similar("bookshop", "Count the books.")
        store.close()
        with closing(Store(StoreSettings(), tmp_path / "backup")) as backup:
            keep(backup, database="zoo", feedback=RIGHT)
        (tmp_path / "backup" / STORE_FILE).replace(tmp_path / STORE_FILE)
        assert memory.similar("bookshop", "Count the books.") == []
