from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

from hypothesis import example, given, settings
from hypothesis import strategies as st

from marsql_sandbox.worker.fingerprint import fingerprint
from marsql_sandbox.worker.temporal import Interval
from tests.sandbox.databases import run

LOOK_ALIKES = [None, 0, 0.0, -0.0, 1, 1.0, "1", b"1", "", b"", 2**53, 2.0**53, 2**53 + 1, 1e999]
EAST = timezone(timedelta(hours=1))
TYPED_LOOK_ALIKES = [
    *[True, False, 0.5, 0.1, 1e30, 10**30, "2020-01-01", 86_400 * 10**6],
    *map(Decimal, ["1.0", "-0", "0.5", "0.1", "0.10", "1e30", "1e999", "Infinity", 2**53 + 1]),
    *[date(2020, 1, 1), datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)],
    *[datetime(2020, 1, 1, 1, tzinfo=EAST), datetime.min, datetime.min.replace(tzinfo=EAST)],
    *[time(), time(tzinfo=UTC), time(1, tzinfo=EAST), timedelta(1), timedelta(30), Interval(1, 0)],
    *[[], {}, [1], [1.0], [[1]], [1, 2], [2, 1], ["date", 737425], [["a", 1]]],
    *[{"a": 1, "b": [2]}, {"b": [2.0], "a": True}, {"a": 1}, {"a": "1"}],
]
values = st.one_of(
    st.sampled_from(LOOK_ALIKES),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False),
    st.text("a1é年\0", max_size=3),
    st.binary(max_size=3),
)
results = st.lists(st.lists(values, min_size=1, max_size=3).map(tuple), max_size=5)
close_results = st.lists(st.tuples(st.sampled_from(LOOK_ALIKES)), max_size=2)


def of(rows):
    return fingerprint(rows, most_distinct=100)[1]


@settings(max_examples=300)
@given(results | close_results, results | close_results)
@example([("a", "bc")], [("ab", "c")])
@example([(1, 2)], [(2, 1)])
@example([(1,), (2,)], [(1, 2)])
@example([(-1,)], [(-2,)])
def test_fingerprints_are_equal_exactly_when_the_sets_of_rows_are(left, right):
    assert (of(left) == of(right)) == (set(left) == set(right))


def test_values_of_every_engine_are_equal_exactly_when_they_are_in_python():
    every = LOOK_ALIKES + TYPED_LOOK_ALIKES
    for left in every:
        for right in every:
            assert (of([(left,)]) == of([(right,)])) == (left == right), (left, right)


def test_a_result_with_nan_agrees_with_itself():
    assert of([(float("nan"),)]) == of([(-float("nan"),)]) == of([(Decimal("NaN"),)])


@given(results, st.randoms())
def test_order_duplicates_and_the_type_of_a_number_do_not_count(rows, random):
    def twin(value):
        return float(value) if type(value) is int and float(value) == value else value

    others = [tuple(map(twin, row)) for row in rows] * 2
    random.shuffle(others)
    assert of(others) == of(rows)


def test_it_does_not_count_whether_equal_values_are_one_object():
    word = "pear"
    assert of([(word, word)]) == of([(word, "".join(["pe", "ar"]))])


def test_duplicates_take_no_room():
    assert fingerprint([(1,)] * 50, most_distinct=1)[:2] == (50, of([(1,)]))


async def test_every_process_gives_the_same_fingerprint(sandbox):
    result = await run(sandbox, "VALUES (2.0, 'é', x'00'), (1, NULL, 0.5), (1, NULL, 0.5)")
    assert result.fingerprint == of([(1, None, 0.5), (2, "é", b"\0")])


async def test_values_that_only_look_alike_as_json_differ(sandbox):
    blob, text = await run(sandbox, "SELECT x'00ff'"), await run(sandbox, "SELECT 'AP8='")
    assert blob.rows == text.rows
    assert blob.fingerprint != text.fingerprint


@given(*[st.lists(st.tuples(st.integers(0, 2)), max_size=4)] * 2)
def test_the_finer_fingerprints_count_duplicates_and_then_order(left, right):
    ours, theirs = fingerprint(left, 100), fingerprint(right, 100)
    assert (ours.multiset_fingerprint == theirs.multiset_fingerprint) == (
        sorted(left) == sorted(right)
    )
    assert (ours.ordered_fingerprint == theirs.ordered_fingerprint) == (left == right)
