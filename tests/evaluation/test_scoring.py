import itertools
import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from marsql_evaluation.metrics import RULES, Gold
from marsql_evaluation.statistics import mcnemar, wilson_interval
from tests.needs import shared_data

SYSTEMS = [
    *["C3_SQL", "DAILSQL", "DINSQL", "RESDSQL_3B"],
    *["SFT_CodeS_1B", "SFT_CodeS_7B", "SFT_Llama3_8B"],
]
BOTH = "SELECT 1 UNION ALL SELECT 2"
REVERSED = "SELECT 2 UNION ALL SELECT 1"


@pytest.mark.parametrize("metric", ["bird", "spider"])
@pytest.mark.parametrize(
    "system", [SYSTEMS[0], *(pytest.param(name, marks=pytest.mark.slow) for name in SYSTEMS[1:])]
)
def test_every_verdict_is_the_official_scripts(score, system, metric):
    spider = shared_data("spider")
    files = spider / f"predictions/{system}.sql", spider / "dev.json"
    run = score(*files, "--skip-missing", "--json", metric=metric, folder=spider / "database")
    verdicts = "".join("-" if verdict is None else str(verdict) for verdict in run.json["verdicts"])
    assert verdicts == json.loads((spider / "verdicts.json").read_text())[system][metric]
    assert (run.json["total"], run.json["skipped"]) == (972, 62)


@pytest.mark.slow
def test_a_vote_among_seven_systems_beats_the_best_of_them(marsql, score, tmp_path):
    spider = shared_data("spider")
    files = [spider / f"predictions/{system}.sql" for system in SYSTEMS]
    where = ("--questions", spider / "dev.json", "--db-dir", spider / "database", "--skip-missing")
    picked = tmp_path / "picked.jsonl"
    assert marsql("eval", "select", *files, *where, "--selector=vote", "--out", picked).status == 0
    result = marsql("eval", "score", picked, *where, "--metric=spider", "--json").json
    assert result["accuracy"] >= 88.7
    assert round(result["candidates"]["pass_at_n"]["accuracy"], 1) == 95.3


@pytest.mark.parametrize(
    ("predicted", "gold", "bird", "spider"),
    [
        ("SELECT 2, 1", "SELECT 1, 2", 0, 1),
        ("SELECT 1.0", "SELECT 1", 1, 1),
        ("SELECT 1.0, 1.5", "SELECT 1, 1.5", 1, 0),
        ("SELECT 0.1 + 0.2", "SELECT 0.3", 0, 0),
        ("SELECT '1'", "SELECT 1", 0, 0),
        ("SELECT 1, 2", "SELECT 1", 0, 0),
        ("SELECT 1 UNION ALL SELECT 1", "SELECT 1", 1, 0),
        (REVERSED, BOTH, 1, 1),
        (REVERSED, f"{BOTH} ORDER BY 1", 1, 0),
        ("SELECT 1, 2 WHERE 0", "SELECT 1 WHERE 0", 1, 1),
        ("SELECT count(DISTINCT country) FROM shops", "SELECT count(country) FROM shops", 0, 1),
        ("SELECT 'distinct'", "SELECT ''", 0, 0),
        ("SELECT 2 > = 1", "SELECT 1", 0, 1),
        ("SELECT year( CURDATE() )", "SELECT 2020", 0, 1),
        ("SELECT CAST(x'61ff' AS TEXT)", "SELECT 'a'", 0, 1),
        ("SELECT CAST(x'ff' AS TEXT)", "SELECT CAST(x'ff' AS TEXT)", 0, 1),
        ("SELECT x'00ff'", "SELECT 'AP8='", 0, 0),
        ("SELECT 1e999", "SELECT 'Infinity'", 0, 0),
        ("SELECT 1 AS value", "SELECT 1", 1, 1),
        ("SELECT 1; SELECT 2", "SELECT 1", 0, 1),
    ],
)
def test_each_metric_has_its_own_rules(score, questions, lines, predicted, gold, bird, spider):
    files = lines(predicted), questions(gold)
    verdicts = [score(*files, "--json", metric=m).json["correct"] for m in ("bird", "spider")]
    assert verdicts == [bird, spider]


tables = st.lists(st.tuples(*[st.integers(0, 1)] * 3), min_size=3, max_size=3)


@given(tables, tables, st.booleans())
def test_the_search_for_a_column_order_finds_what_trying_them_all_does(predicted, gold, ordered):
    collect = list if ordered else Counter
    expected = any(
        collect(tuple(row[place] for place in order) for row in predicted) == collect(gold)
        for order in itertools.permutations(range(3))
    )
    assert RULES["spider"].match(predicted, gold, Gold("order by" * ordered)) == expected


def test_spider_needs_agreement_on_every_file_of_a_test_suite(score, questions, lines, tmp_path):
    (suite := tmp_path / "suite/shop").mkdir(parents=True)
    for name, value in (("shop", 1), ("shop_v2", 2)):
        with closing(sqlite3.connect(suite / f"{name}.sqlite")) as database:
            database.execute(f"CREATE TABLE t AS SELECT {value} AS x")
    files = lines("SELECT 1"), questions("SELECT x FROM t", database="shop")
    assert score(*files, "--json", folder=suite.parent).json["correct"] == 1
    assert score(*files, "--json", folder=suite.parent, metric="spider").json["correct"] == 0


def test_each_kind_of_miss_is_counted_apart_and_shifts_nothing(score, questions, lines):
    files = (
        lines("", "SELECT 1", "DROP TABLE books", "SELECT isbn", "SELECT 2", "SELECT gone"),
        questions("SELECT 1 WHERE 0", *["SELECT 1"] * 4, "SELECT gone"),
    )
    result = score(*files, "--json").json
    assert result["verdicts"] == [0, 1, 0, 0, 0, 0]
    kinds = ("no_answer", "right", "stopped", "failed", "wrong", "gold_failed")
    assert result["outcomes"] == dict.fromkeys(kinds, 1)
    assert result["gold_failures"] == [{"number": 6, "message": "no such column: gone"}]
    shown = score(*files)
    assert "16.7% under the bird metric: 1 of 6" in shown.out
    assert "question 6" in shown.err


def test_a_missing_database_is_named_or_skipped(score, questions, lines, bookshop, tmp_path):
    shutil.copy(bookshop, tmp_path / "other.sqlite")
    files = lines("SELECT 1"), questions("SELECT 1")
    refused = score(*files, folder=tmp_path)
    assert (refused.status, "missing: bookshop" in refused.err) == (2, True)
    assert "every one's database" in score(*files, "--skip-missing", folder=tmp_path).err


def test_counts_that_do_not_line_up_are_an_error(score, questions, lines):
    assert score(lines("SELECT 1"), questions("SELECT 1", "SELECT 2")).status == 2


def test_the_statistics_match_published_values():
    assert wilson_interval(81, 263) == pytest.approx((25.53, 36.62), abs=0.01)
    assert wilson_interval(0, 20) == pytest.approx((0, 16.11), abs=0.01)
    assert (mcnemar(1, 9), mcnemar(0, 0)) == (22 / 1024, 1)
