import pytest

from marsql_core.selection.early_stop import next_wave, replay
from tests.core.test_selection import trajectories


def field(results):
    return trajectories(*[({"x": "fails", "0": "empty"}.get(name, name), None) for name in results])


@pytest.mark.parametrize(
    ("results", "used"),
    [
        ("aaabbbbb", 3),
        ("aabaaabbbbbbbbbb", 6),
        ("aabaabb", 5),  # the last two cannot close the gap
        ("xxxaaabbbbbbbbbb", 6),
        ("000aaabbbbbbbbbb", 6),
        ("abababababababab", 16),
        ("xxxxxxxx", 8),
        ("a", 1),
    ],
)
def test_a_run_stops_at_the_first_safe_lead(results, used):
    assert len(replay(field(results), "vote")) == used


def test_a_lead_in_votes_is_not_safe_while_the_selector_prefers_another():
    done = field("aaaaab")
    done[-1] = done[-1].replace(fit=0.9)
    assert (next_wave(done, 16, "vote"), next_wave(done, 16, "fit") > 0) == (0, True)


def test_a_run_goes_on_while_an_empty_result_may_yet_win():
    done = [t.replace(values_stored=t.result.empty or None) for t in field("a0a00a" + "0" * 10)]
    assert len(replay(done, "vote")) == 16
