"""The scripts that fit the confidence coefficients and the cue costs again."""

import math

import pytest

from benchmarks import fit_confidence, fit_guided
from marsql_core.contracts.answers import StopReason, Trajectory
from marsql_core.contracts.results import Result
from marsql_core.selection.confidence import BY_FIT
from marsql_core.selection.ranking import rank
from marsql_evaluation.records import Example, Marks, Record

PLAIN, AVERAGE = "SELECT price FROM books", "SELECT AVG(price) FROM books"


def asking(question, database="d"):
    return Example(id=question, database=database, question=question)


def ran(number, sql, fit):
    result = Result(status="ok", rows=[[1]], fingerprint=sql)
    return Trajectory(
        number=number, stop_reason=StopReason.SOLUTION, sql=sql, result=result, fit=fit
    )


def test_answers_that_are_right_as_often_as_confidence_says_give_its_coefficients_back():
    winners = []
    for votes in (1, 4, 8):
        for fit in (1, 0.05, 0.001):
            trajectories = [ran(n, PLAIN if n < votes else None, fit) for n in range(8)]
            confidence = BY_FIT(rank(trajectories, "fit")[0], trajectories)
            for outcome, share in [("right", confidence), ("wrong", 1 - confidence)]:
                marks = {"spider": Marks(picked=outcome, trajectories=[outcome] * 8)}
                record = Record(
                    index=0, example=asking("?"), trajectories=trajectories, marks=marks
                )
                winners += [fit_confidence.winner_of(record, "spider", "fit")] * round(500 * share)
    fitted = fit_confidence.fit_like(BY_FIT, winners)
    assert fitted.coefficients == pytest.approx(BY_FIT.coefficients, abs=0.025)


def test_a_cost_is_the_log_odds_that_gold_queries_follow_the_cue():
    asked, unasked = asking("What is the mean price?"), asking("What is the price?")
    seen = [(asked, AVERAGE, 400), (asked, PLAIN, 100), (unasked, PLAIN, 5000)]
    costs = fit_guided.fit_costs(
        gold
        for example, sql, times in seen
        for gold in [fit_guided.cue_matches(example, sql)] * times
    )
    assert costs["average", True] == pytest.approx(math.log(4), abs=0.01)
    assert costs["average", False] == fit_guided.MOST_COST


def test_other_costs_change_the_fit_only_of_a_query_that_misses_the_cue():
    trajectories = [ran(0, PLAIN, 0.1), ran(1, AVERAGE, 0.1)]
    record = Record(index=0, example=asking("What is the mean price?"), trajectories=trajectories)
    costs = dict(fit_guided.SHIPPED_COSTS)
    costs["average", True] += math.log(2)
    assert [t.fit for t in fit_guided.reweighed(record, costs)] == pytest.approx([0.05, 0.1])


def test_no_database_is_judged_by_a_fit_that_saw_it():
    rows = [fit_guided.CueMatches(name, {}) for name in "abcdefg"]
    seen = fit_guided.held_out_fits(rows, lambda some: {row.database for row in some})
    assert sorted(seen) == list("abcdefg")
    assert all(name not in others and len(others) >= 5 for name, others in seen.items())
