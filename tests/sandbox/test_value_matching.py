"""Which stored values a text finds, and how surely."""

import pickle
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marsql_sandbox.worker.index.build import build
from marsql_sandbox.worker.index.file import IndexPlace
from marsql_sandbox.worker.index.search import search

STORED = {
    ("authors", "name"): [
        *("Ernest Hemingway", "Gabriel García Márquez", "Søren Kierkegaard", "Flann O'Brien"),
        *("John F. Kennedy", "Aman", "Лев Толстой", "Νίκος Καζαντζάκης", "प्रेमचंद"),
    ],
    ("shops", "city"): ["New York", "York", "Kraków", "Gießen", "北京市", "東京", "서울"],
    ("shops", "state"): ["IN", "OR", "CA", "A"],
    ("shops", "country"): ["Australia", "Austria", "Canada", "USA"],
    ("books", "genre"): ["Mystery", "Cookbooks", "C", "C++", "+", "Mary"],
    ("books", "title"): ["The Lord of the Rings", "The Little Shop", "The Who", "15", "AB-1234"],
}


@pytest.fixture(scope="module")
def scores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    (folder / "spool").write_bytes(pickle.dumps(dict(enumerate(STORED.values()))))
    places = [IndexPlace(table, column, (table,), False) for table, column in STORED]
    build(folder / "spool", places, "", 0, folder / "file")
    return lambda text: {each["value"]: each["score"] for each in search(folder / "file", text, 32)}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("books by ERNEST HEMINGWAY", "Ernest Hemingway"),
        ("what did gabriel garcia marquez write?", "Gabriel García Márquez"),
        ("Soren Kierkegaard's books", "Søren Kierkegaard"),
        ("by Flann O’Brien", "Flann O'Brien"),
        ("shops in Krako\u0301w", "Kraków"),
        ("shops in GIESSEN", "Gießen"),
        ("книги: лев толстой", "Лев Толстой"),
        ("νικος καζαντζακης", "Νίκος Καζαντζάκης"),
        ("प्रेमचंद की किताबें", "प्रेमचंद"),
        ("東京にある店はいくつですか", "東京"),
        ("서울에서 팔린 책", "서울"),
        ("shops in state 'in'", "IN"),
        ("shops in IN", "IN"),
        ('those graded "A"', "A"),
        ("where the sign is '+'", "+"),
        ("books on C++", "C++"),
        ("albums by The Who", "The Who"),
        ("is ab-1234 in stock?", "AB-1234"),
    ],
)
def test_a_whole_value_is_certain_whatever_its_case_accents_or_script(scores, text, value):
    assert scores(text)[value] == 1


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("books by Hemingway", "Ernest Hemingway"),
        ("books by hemingway", "Ernest Hemingway"),
        ("books by Hemmingway", "Ernest Hemingway"),
        ("books by ernst hemingwya", "Ernest Hemingway"),
        ("books by Kierkegord", "Søren Kierkegaard"),
        ("books by Hemingway, Ernest", "Ernest Hemingway"),
        ("books about John Kennedy", "John F. Kennedy"),
        ("who wrote lord of the rings?", "The Lord of the Rings"),
        ("by Flann OBrien", "Flann O'Brien"),
        ("shops in the U.S.A.", "USA"),
        ("is AB1234 in stock?", "AB-1234"),
        ("how many mysteries are there?", "Mystery"),
        ("the cheapest cookbook", "Cookbooks"),
        ("Canadian shops", "Canada"),
        ("北京有多少家书店", "北京市"),
    ],
)
def test_a_typo_a_part_or_another_form_is_the_best_guess(scores, text, value):
    best, score = next(iter(scores(text).items()))
    assert best == value
    assert 0.5 < score < 1


@pytest.mark.parametrize(
    "text",
    [
        "How many shops are in a city or state?",
        "In which shop is a man working?",
        "HOW MANY SHOPS ARE IN DEBT OR CLOSED?",
        "books that cost 1.5 times the average",
        "is AB-1235 in stock?",
        "京都",
        "",
        "'' \"\" %_* NEAR(x) AND NOT",
    ],
)
def test_ordinary_words_and_other_numbers_find_nothing_likely(scores, text):
    assert [value for value, score in scores(text).items() if score > 0.65] == []


@pytest.mark.parametrize(
    ("text", "better", "worse"),
    [
        ("shops in New York", "New York", "York"),
        ("shops in Australia", "Australia", "Austria"),
        ("books on C", "C", "C++"),
        ("books on C++", "C++", "C"),
    ],
)
def test_the_value_that_was_written_wins_over_its_neighbours(scores, text, better, worse):
    found = scores(text)
    assert found[better] == 1
    assert found.get(worse, 0) <= 0.6


def test_every_single_typo_of_a_name_is_found(scores):
    word, typos = "australia", set()
    for at, letter in product(range(len(word)), "xa"):
        head, tail = word[:at], word[at:]
        tails = tail[1:], letter + tail, letter + tail[1:], tail[1::-1] + tail[2:]
        typos |= {head + each for each in tails}
    assert [typo for typo in typos if "Australia" not in scores(f"in {typo.title()}")] == []


def test_a_swap_is_one_typo_and_only_a_long_word_may_have_two(scores):
    assert scores("in Cnaada")["Canada"] == scores("in Cenada")["Canada"]
    assert "Canada" not in scores("in Cnaade")
    once, twice = (scores(f"in {typo}")["Australia"] for typo in ("Australai", "Austrelai"))
    assert once > twice


@settings(max_examples=60)
@given(st.text() | st.text("'\" aIN京\u0301*\0"))
def test_any_text_is_only_text(scores, text):
    assert all(0 < score <= 1 for score in scores(text).values())
