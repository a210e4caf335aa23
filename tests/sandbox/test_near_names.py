import pytest

from marsql_sandbox.worker.hints.wording import is_typo, nearest


@pytest.mark.parametrize(
    ("wrong", "names", "meant"),
    [
        ("change_7", ["change_1h", "change_7d"], "change_7d"),
        ("tmIDWinner", ["year", "tmID"], "tmID"),
        ("grosse", ["gross", "Größe"], "Größe"),
    ],
)
def test_the_nearest_name_is_found_by_its_words_and_letters(wrong, names, meant):
    assert nearest(wrong, names)[1] == meant


def test_a_letter_is_no_typo_for_a_numbered_column():
    assert not is_typo("A", "A2")
    assert is_typo("adress2", "Address_2")
