import pytest

from marsql_grounding.ranker.lexicon import Lexicon
from marsql_grounding.ranker.spelling import likeness

LEXICON = Lexicon(words={"country", "code", "count", "try", "order", "date"})


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("order_date", "order dates"),
        ("OrderDate", "ordering date"),
        ("ORDERDATE", "order date"),
        ("countrycode", "countries' codes"),
        ("XMLParserID", "xml parser ids"),
        ("wharfid", "wharf id"),
        ("Année2", "annee 2"),
    ],
)
def test_a_name_is_read_as_the_words_that_a_question_would_use(name, said):
    assert LEXICON.stems(name) == LEXICON.stems(said)


@pytest.mark.parametrize(
    ("said", "name"),
    [("popul", "pop"), ("name", "fname"), ("amount", "amt"), ("adress", "address")],
)
def test_abbreviations_and_slips_are_alike_but_not_the_same(said, name):
    assert 0 < likeness(said, name) < 1


@pytest.mark.parametrize(("said", "name"), [("ship", "shop"), ("age", "page"), ("2019", "201")])
def test_short_words_and_numbers_must_be_exact(said, name):
    assert likeness(said, name) == 0
