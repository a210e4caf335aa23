import pytest
from hypothesis import given
from hypothesis import strategies as st

from marsql_core.contracts.answers import StopReason, Trajectory
from marsql_core.contracts.results import Result
from marsql_core.knowledge.wording import asked_back
from marsql_core.selection.decision import decide
from marsql_core.selection.ranking import rank

SELECTORS = ["weighted", "verifier", "vote", "fit"]


def trajectories(*outcomes):
    """Each outcome is (result, score), where the results "fails" and "empty" are special."""

    def result(name):
        if name == "fails":
            return Result(status="error")
        return Result(status="ok", rows=[] if name == "empty" else [[name]], fingerprint=name)

    return [
        Trajectory(
            number=n,
            stop_reason=StopReason.SOLUTION,
            sql=f"TABLE {name}",
            result=result(name),
            score=score,
        )
        for n, (name, score) in enumerate(outcomes)
    ]


@pytest.mark.parametrize(
    ("selector", "winner"), [("vote", "many"), ("verifier", "sure"), ("weighted", "both")]
)
def test_each_selector_has_its_own_rule(selector, winner):
    field = trajectories(*[("many", 0.1)] * 3, ("sure", 0.9), *[("both", 0.6)] * 2)
    assert rank(field, selector)[0].sql == f"TABLE {winner}"


@pytest.mark.parametrize("selector", SELECTORS)
def test_a_failing_candidate_never_beats_one_that_runs(selector):
    ranked = rank(trajectories(("fails", 1), ("fails", 1), ("empty", 0)), selector)
    assert [(candidate.sql, candidate.votes) for candidate in ranked] == [
        ("TABLE empty", 1),
        ("TABLE fails", 0),
    ]


@pytest.mark.parametrize("selector", ["vote", "weighted"])
def test_in_a_vote_empty_results_rank_below_the_others(selector):
    assert rank(trajectories(("empty", 1), ("empty", 1), ("a", 0.1)), selector)[0].sql == "TABLE a"


def test_a_candidate_is_written_by_its_best_scored_trajectory():
    [candidate] = rank(trajectories(("a", 0.2), ("a", 0.7), ("a", 0.7)), "weighted")
    assert (candidate.trajectories, candidate.score) == ([1, 2, 0], 0.7)


def test_results_with_no_fingerprint_agree_only_if_their_sql_does():
    field = trajectories(("a", 0), ("b", 0), ("B", 0))
    field = [t.replace(result=t.result.replace(fingerprint=None)) for t in field]
    assert [candidate.votes for candidate in rank(field, "vote")] == [2, 1]


@given(st.permutations(trajectories(*[(n, 0.5) for n in "abcabc"])), st.sampled_from(SELECTORS))
def test_ties_break_by_trajectory_number_and_never_by_arrival(field, selector):
    assert [candidate.sql[-1] for candidate in rank(field, selector)] == ["a", "b", "c"]


def test_fit_weighs_each_vote():
    field = trajectories(("a", 1), ("a", 1), ("b", 0))
    field = [t.replace(fit=fit) for t, fit in zip(field, (0.1, 0.1, 0.5), strict=True)]
    assert [candidate.votes for candidate in rank(field, "fit")] == [1, 2]


@pytest.mark.parametrize("selector", SELECTORS)
def test_a_query_that_reads_no_table_adds_no_vote_even_to_a_right_result(selector):
    field = trajectories(("a", 1), ("a", 1), ("a", 0.1))
    field[:2] = [t.replace(sql="SELECT 'a'") for t in field[:2]]
    assert [(c.sql, c.votes) for c in rank(field, selector)] == [("TABLE a", 1), ("SELECT 'a'", 0)]


@pytest.mark.parametrize(
    ("results", "readings"),
    [("aaaabbbb", 2), ("aaaaabbb", 2), ("aaaaaabb", 0), ("aaabbbcc", 3), ("abcdefgh", 0)],
)
async def test_a_near_tie_is_between_results_that_each_have_some_support(results, readings):
    decision = await decide(trajectories(*((name, None) for name in results)), "vote")
    assert (len(decision.readings), len(decision.warnings)) == (readings, bool(readings))


async def test_the_same_columns_in_another_order_are_no_other_reading():
    one, other = trajectories(("a", None), ("b", None))
    field = [
        t.replace(result=t.result.replace(rows=[row]))
        for t, row in ((one, [1, 2]), (other, [2, 1]))
    ]
    assert (await decide(field, "vote")).readings == []


@pytest.mark.parametrize(("score", "winner"), [(0.9, "empty"), (0.1, "a")])
def test_an_empty_result_that_the_verifier_doubts_does_not_win(score, winner):
    field = [
        t.replace(values_stored=True) for t in trajectories(*[("empty", score)] * 7, ("a", 0.9))
    ]
    assert rank(field, "weighted")[0].sql == f"TABLE {winner}"


async def test_a_set_of_rows_that_wins_by_its_variants_is_no_tie():
    field = trajectories(*((name, None) for name in "bbbaaaaa"))
    field[6:] = [t.replace(result=t.result.replace(total_rows=2)) for t in field[6:]]
    decision = await decide(field, "vote")
    assert ([c.votes for c in decision.candidates], decision.why.code) == ([3, 2, 3], "vote")


@pytest.mark.parametrize(
    ("question", "reply", "asks"),
    [
        ("top customers", "What do you mean by top customers?", True),
        ("Paid.", "Do you mean paid or unpaid? Let me know.", True),
        ("Totals?", "Which table holds the totals? Let me look at orders.", False),
        ("Which book sells best? List its title.", "Which book sells best?", False),
        ("Best book", "The question is which book has sold most?", False),
        ("Hi", "Hello! How can I help you today?", False),
    ],
)
def test_only_a_question_for_the_user_is_asked_back(question, reply, asks):
    assert bool(asked_back(reply, question)) == asks
