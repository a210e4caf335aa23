"""Repair, hints, the critic and the fixer, each switched off by its setting."""

import pytest

from tests.scripted import explore, giving, planned, solution

MISSPELT = "SELECT COUNT(*) FROM book"


@pytest.fixture
def ask(marsql, bookshop, cast):
    def run(part, on, *flags):
        where = ("--engine-url", cast.url, "--set", f"pipeline.{part}={on}", "--json")
        return marsql("ask", bookshop, "How many books?", "-n", 1, *where, *flags).json

    return run


@pytest.mark.parametrize("on", [True, False])
def test_a_query_is_repaired_only_with_repair(ask, cast, on):
    cast.stage([solution(MISSPELT)])
    assert (ask("repair", on)["status"] == "answered") == on


@pytest.mark.parametrize("on", [True, False])
def test_the_model_is_given_a_hint_only_with_hints(ask, cast, on):
    cast.stage([explore(MISSPELT), solution(giving(1))])
    ask("hints", on)
    assert ("Hint:" in str(cast.calls)) == on


@pytest.mark.parametrize("off", ["critic", "fixer"])
def test_mats_goes_without_a_role_that_is_off(ask, cast, off):
    cast.stage([planned(giving(1))], [planned("SELECT zz FROM yy")])
    assert ask(off, False, "--recipe", "mats", "-n", 2)["status"] == "answered"
    assert {role for role in ("critic", "fixer") if not cast.counts[role]} == {off}
