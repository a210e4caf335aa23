import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from marsql_core.sql.words import fold, value_words, words


@pytest.mark.parametrize("split", [words, value_words])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Søren SØREN", "soren soren"),
        ("Straße STRASSE", "strasse strasse"),
        ("İstanbul ISTANBUL ıstanbul", "istanbul istanbul istanbul"),
        ("Łódź, l’été", "lodz l ete"),
        ("Νίκος ΝΙΚΟΣ", "νικοσ νικοσ"),
        ("order_date (second-hand)", "order date second hand"),
        ("1.5 of 2,000", "1 5 of 2 000"),
        ("ﬁle Ｎｏ", "file no"),
        ("北京市のデータ", "北 京 市 の デ ー タ"),
        ("प्रेमचंद की किताबें", "प्रेमचंद की किताबें"),
        ("أَحْمَد", "احمد"),
        (" _-! ", ""),
    ],
)
def test_names_and_values_lose_the_same_case_accents_and_punctuation(split, form, text, expected):
    assert split(unicodedata.normalize(form, text)) == expected.split()


@pytest.mark.parametrize(
    ("text", "as_name", "as_value"),
    [
        ("fastestLap_2", "fastest lap 2", "fastestlap 2"),
        ("XMLParserIDs", "xml parser ids", "xmlparserids"),
        ("annéeÉcoulée", "annee ecoulee", "anneeecoulee"),
        ("A380neo", "a 380 neo", "a380neo"),
        ("서울에서 팔린", "서울에서 팔린", "서 울 에 서 팔 린"),
    ],
)
def test_a_name_is_cut_at_capitals_and_digits_and_a_value_is_not(text, as_name, as_value):
    assert words(text) == as_name.split()
    assert value_words(text) == as_value.split()


@given(st.text(st.characters(codec="ascii")))
def test_one_letter_outside_ascii_does_not_change_the_other_words_of_a_value(text):
    assert value_words(f"{text} é") == [*value_words(text), "e"]


def test_folding_keeps_punctuation():
    assert fold("O’Brien, Æsa") == "o'brien, aesa"


def test_a_worker_starts_with_the_splitter_and_nothing_slow_to_load():
    code = (
        "import sys, marsql_sandbox.worker.main, marsql_core.sql.words;"
        "import marsql_sandbox.worker.hints.wording; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "rapidfuzz", "snowballstemmer", "sqlglot"} & set(loaded)
