from decimal import Decimal

import pytest

from marsql_core.contracts.errors import InputError
from marsql_evaluation.gold import alternatives
from marsql_evaluation.metrics import RULES, Gold

BY_PRICE = "SELECT title, price FROM books ORDER BY price"


def same(predicted, gold, question="Which books?", sql=BY_PRICE):
    return RULES["business"].match(predicted, gold, Gold(sql, question))


@pytest.mark.parametrize(
    ("predicted", "gold", "right"),
    [
        ([(2, "a"), (1, "b")], [("b", 1), ("a", 2)], True),
        ([(7, "a", None)], [("a",)], True),
        ([("a",)], [("a", 7)], False),
        ([("a", 1), ("b", 2)], [("a", 2), ("b", 1)], False),
        ([("a",), ("a",)], [("a",)], False),
        ([(1,)], [(1, 1)], False),
        ([(3.14,)], [(3.14159,)], True),
        ([(3.14159,)], [(Decimal("3.1"),)], True),
        ([(3.15,)], [(3.14159,)], False),
        ([(0.1 + 0.2,)], [(0.3,)], True),
        ([(1234,)], [(1233.7,)], True),
        ([(3,)], [(3.4,)], False),
        ([(0.1,)], [(0.06,)], False),
        ([(0.02,)], [(0.0167,)], True),
        ([(1_000_001,)], [(1_000_000,)], False),
        ([(None,)], [(0,)], False),
        ([(float("nan"),)], [(float("nan"),)], True),
        ([], [], True),
        ([], [(1,)], False),
    ],
)
def test_what_a_person_would_forgive(predicted, gold, right):
    assert same(predicted, gold) is right


@pytest.mark.parametrize(
    ("question", "minded"),
    [
        ("List the books, sorted by price.", True),
        ("List the books from cheapest to dearest.", True),
        ("List the books, cheapest first.", True),
        ("Order the books by price.", True),
        ("Arrange books by price.", True),
        ("List the books by increasing price.", True),
        ("List the books from A-Z.", True),
        ("List the books in price order.", True),
        ("List the books in the order of their price.", True),
        ("List the books and their prices.", False),
        ("How many books are in each order?", False),
        ("Which books are in the largest order?", False),
        ("Which books were ordered by Ana?", False),
        ("Which books were ordered in May?", False),
    ],
)
def test_row_order_counts_only_where_the_question_asks_for_one(question, minded):
    gold = [("a", 1), ("b", 2)]
    assert same(gold[::-1], gold, question) is not minded


@pytest.mark.parametrize(
    ("keys", "question", "right"),
    [
        ("price", "Sort the books by price.", True),
        ("b.price", "Sort the books by price.", True),
        ("price, id", "Sort the books by price.", True),
        ("price, year", "Sort the books by price, then year.", False),
    ],
)
def test_rows_that_tie_may_come_in_any_order(keys, question, right):
    gold, sql = [("a", 1), ("b", 1), ("c", 2)], f"SELECT title, price FROM books b ORDER BY {keys}"
    assert same([("b", 1), ("a", 1), ("c", 2)], gold, question, sql) is right


@pytest.mark.parametrize(
    ("gold", "queries"),
    [
        ("SELECT 1; SELECT ';';", ["SELECT 1", "SELECT ';'"]),
        ("SELECT '{a, b}'", ["SELECT '{a, b}'"]),
        ("SELECT {'a': 1, 'b': 2}", ["SELECT {'a': 1, 'b': 2}"]),
        (
            "SELECT {a, f(b, c)} FROM t GROUP BY {}",
            [f"SELECT {each} FROM t GROUP BY {each}" for each in ("a, f(b, c)", "a", "f(b, c)")],
        ),
        ("", []),
    ],
)
def test_a_gold_text_may_stand_for_several_queries(gold, queries):
    assert alternatives(gold) == queries


def test_too_many_alternatives_are_refused():
    with pytest.raises(InputError, match="over 256 queries"):
        alternatives(f"SELECT {{{', '.join(f'c{n}' for n in range(40))}}} FROM t")


def test_spider_removes_only_a_distinct_that_the_query_can_do_without():
    kept = "SELECT DISTINCT ON (a) a FROM t WHERE a IS DISTINCT FROM b"
    assert RULES["spider"].rewrite(kept) == kept
    assert RULES["spider"].rewrite("SELECT COUNT(DISTINCT a) FROM t") == "SELECT COUNT( a) FROM t"
