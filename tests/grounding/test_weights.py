import numpy as np
import pytest

from marsql_core.contracts.errors import SettingsError
from marsql_grounding.ranker.weights import SHIPPED, load_weights


def test_the_shipped_weights_are_small_and_hold_only_single_words():
    lexicon = load_weights(SHIPPED).lexicon
    hints = [hint for habits in lexicon.habits.values() for hint in habits.hints]
    assert SHIPPED.stat().st_size < 1_000_000
    assert all(word.isalpha() for word in [*lexicon.words, *lexicon.habits, *hints])


@pytest.mark.parametrize("content", [None, b"", b"{}", SHIPPED.read_bytes()[:5000]], ids=range(4))
def test_a_file_that_holds_no_weights_is_named_with_the_fix(tmp_path, content):
    path = tmp_path / "mine.npz"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(SettingsError, match=r"mine\.npz.*marsql train ranker"):
        load_weights(path)


def test_weights_in_another_format_are_refused(tmp_path):
    np.savez(tmp_path / "later.npz", format=99)
    with pytest.raises(SettingsError, match="has format 99"):
        load_weights(tmp_path / "later.npz")
