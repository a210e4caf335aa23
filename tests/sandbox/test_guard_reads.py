"""Valid reads run, on each real engine, with `hide` and without."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.sandbox.engines.engines import connection_to, read
from tests.sandbox.reads.corpus import DIALECTS, corpus, outcomes

# Each read that is turned down, and the words with which docs/reference/access.md gives the reason.
ALWAYS_REFUSED = {
    "SELECT @n := COALESCE(@n, 0) + 1, name FROM customers": "`@x := 1`",
}
REFUSED_UNDER_RULES = {
    "TABLE customers": "`TABLE t`",
    "SELECT (unnest(ARRAY[home])).street FROM places": "`(f(x)).field`",
    "SUMMARIZE customers": "`SUMMARIZE`",
    "SELECT rowid, name FROM customers": "`rowid`",
    "SELECT net_price(total) FROM orders": "not on the guard's list",
    "SELECT feel::VARCHAR, enum_code(feel), enum_range(feel), 'sad'::mood < feel, "
    "'a'::ENUM('a', 'b') FROM places": "On DuckDB an enum",
}


ENGINES = [pytest.param(d, marks=[] if d == "sqlite" else [pytest.mark.slow]) for d in DIALECTS]


@pytest.fixture(scope="module", params=ENGINES)
async def reads(request, tmp_path_factory):
    dialect = request.param
    is_server = dialect in ("postgresql", "mysql")
    place = (
        request.getfixturevalue(f"{dialect}_server") if is_server else tmp_path_factory.mktemp("r")
    )
    return SimpleNamespace(dialect=dialect, **(await outcomes(dialect, place))._asdict())


def failures(results, expected):
    """Those that were not expected, and those that were and did not come."""
    return {
        sql: result.error
        for sql, result in results.items()
        if result.status != ("refused" if sql in expected else "ok")
    }


def test_a_read_runs(reads):
    assert failures(reads.plain, ALWAYS_REFUSED) == {}


def test_a_read_runs_under_rules_that_hide_nothing_that_it_names(reads):
    assert failures(reads.hiding, ALWAYS_REFUSED | REFUSED_UNDER_RULES) == {}


def test_a_hidden_column_changes_no_result(reads):
    changed = {
        sql: (result.rows, reads.plain[sql].rows)
        for sql, result in reads.hiding.items()
        if result.ok and result.fingerprint != reads.plain[sql].fingerprint
    }
    assert changed == {}


def test_what_is_refused_is_a_read_that_the_engine_would_run(reads):
    with closing(connection_to(reads.url)) as connection:
        refused = [sql for sql, result in reads.plain.items() if not result.ok]
        assert [sql for sql in refused if not read(connection, sql).ok] == []


def test_under_one_read_in_a_hundred_is_refused_and_the_manual_says_why(pytestconfig):
    queries = [sql for dialect in DIALECTS for sql in corpus(dialect).queries]
    refused = ALWAYS_REFUSED | REFUSED_UNDER_RULES
    assert sum(sql in refused for sql in queries) < len(queries) / 100
    manual = (pytestconfig.rootpath / "docs/reference/access.md").read_text()
    assert [reason for reason in refused.values() if reason not in manual] == []
