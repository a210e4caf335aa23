"""What only Trino has: catalogues, a bill for scans, ways to sign in, and TPC-H."""

import re
import tomllib
import zipfile
from contextlib import closing

import pytest

import marsql as library
from marsql_core.contracts.users import User
from marsql_core.prompting.schema_text import quote
from marsql_sandbox.databases.trino import TRINO as KIND
from marsql_sandbox.worker.values import to_json
from marsql_sandbox.worker.wire import Unreadable
from tests.databases import PASSWORD
from tests.sandbox.databases import hints, outcome, rows, run, values
from tests.sandbox.engines.engines import TRINO, connection_to, on, read
from tests.scripted import solution
from tests.trino import HOME

pytestmark = on(TRINO)

TOO_COSTLY = ("refused", "scan_too_large")
REVENUE = "SELECT sum(l_extendedprice) FROM lineitem"


def tpch(engine, schema="tiny"):
    return engine.server.url(schema, "tpch")


def tpch_queries():
    """Those that come with the connector. The 15th makes a view, which becomes a CTE."""
    [jar] = (HOME / "opt/trino-server/plugin/tpch").glob("tpch-*.jar")
    with zipfile.ZipFile(jar) as archive:
        texts = [archive.read(f"io/trino/tpch/queries/q{n}.sql").decode() for n in range(1, 23)]
    view = r"CREATE OR REPLACE VIEW (\w+) AS(.*?);"
    return [re.sub(view, r"WITH \1 AS (\2)", text, flags=re.DOTALL) for text in texts]


async def test_all_22_tpch_queries_give_the_rows_that_trinos_own_client_gives(engine, open_sandbox):
    sandbox, with_rows = open_sandbox(tpch(engine)), 0
    with closing(engine.server.connect("tiny", "tpch")) as client:
        for number, sql in enumerate(tpch_queries(), 1):
            expected = to_json(client.cursor().execute(sql.strip().rstrip(";")).fetchall())
            found = await rows(sandbox, sql, timeout_s=120)
            # A sum of floats depends on the order in which its parts arrive.
            near = [
                [pytest.approx(v, rel=1e-9) if isinstance(v, float) else v for v in row]
                for row in expected
            ]
            assert found == near, number
            with_rows += bool(found)
    assert with_rows >= 20


async def test_a_query_whose_estimate_is_too_large_never_runs(engine, open_sandbox):
    sandbox = open_sandbox(tpch(engine, "sf1"), max_scan_bytes=10**6, example_values=False)
    marked = f"{REVENUE} WHERE l_comment <> 'never run'"
    for sql in marked, f"EXPLAIN ANALYZE {marked}", f"SELECT * FROM ({marked}) LIMIT 1":
        refused = await run(sandbox, sql)
        assert outcome(refused) == TOO_COSTLY
        assert re.search("most of them in lineitem.*Filter on", refused.error.message)
    sent = [each["query"] for each in engine.server.queries() if "never run" in each["query"]]
    assert {sql.partition("\n")[0] for sql in sent} == {"EXPLAIN (TYPE IO)"}
    assert await rows(sandbox, REVENUE, explain=True)
    assert len(await rows(sandbox, "SELECT * FROM lineitem LIMIT 3")) == 3
    assert await rows(sandbox, "SELECT max(r_name) FROM region") == [["MIDDLE EAST"]]


async def test_under_rules_an_estimate_tells_no_size(engine, open_sandbox):
    sandbox = open_sandbox(tpch(engine), max_scan_bytes=1000, hide=["orders"])
    refused = await run(sandbox, REVENUE)
    assert (outcome(refused), "lineitem" in refused.error.message) == (TOO_COSTLY, False)


async def test_what_is_known_of_a_huge_table_comes_from_its_first_rows(engine, open_sandbox):
    """Its 600 billion rows are made as they are read, so any scan would run out of time."""
    engine.server.run(
        None,
        "CREATE SCHEMA lake; CREATE VIEW lake.whole AS "
        "SELECT DISTINCT l_shipmode FROM tpch.sf100000.lineitem",
    )
    hide = [
        *(
            f"tpch.sf100000.{name}"
            for name in ("orders", "customer", "part", "partsupp", "supplier", "nation", "region")
        )
    ]
    sandbox = open_sandbox(engine.server.url("lake"), schemas=["lake", "tpch.sf100000"], hide=hide)
    tables = {table.name: table for table in (await sandbox.schema("db")).tables}
    assert tables["tpch.sf100000.lineitem"].columns[0].examples
    assert "TRUCK" in await values(sandbox, "What went by truck?")


def test_learn_profiles_no_more_than_a_sample(engine, marsql, tmp_path):
    _, url = engine.create("CREATE TABLE big AS SELECT o_totalprice price FROM tpch.tiny.orders")
    before = {each["queryId"] for each in engine.server.queries()}
    assert marsql("learn", url, "--out", tmp_path, "--no-model", "--questions=0").status == 0
    assert (
        "profile"
        in tomllib.loads((tmp_path / "knowledge.toml").read_text())["tables"]["big"]["columns"][
            "price"
        ]
    )
    sent = [each["query"] for each in engine.server.queries() if each["queryId"] not in before]
    reads = [sql for sql in sent if re.search(r"FROM \S*big", sql)]
    assert reads
    assert all(" LIMIT " in sql for sql in reads), reads


async def test_other_catalogues_are_described_ruled_and_joined(engine, open_sandbox):
    _, url = engine.create(
        "CREATE TABLE nation (n_name varchar); INSERT INTO nation VALUES ('PERU')"
    )
    home = url.rpartition("/")[2]
    rule = {"tpch.tiny.nation": "n_regionkey = :region"}
    sandbox = open_sandbox(url, schemas=[home, "tpch.tiny"], rows=rule, example_values=False)
    paths = {table.name: table.path for table in (await sandbox.schema("db")).tables}
    assert (paths["nation"], paths["tpch.tiny.nation"]) == (("nation",), ("tpch", "tiny", "nation"))
    sql = f"SELECT count(*) FROM memory.{home}.nation JOIN tpch.tiny.nation USING (n_name)"
    for region, count in (1, 1), (2, 0):
        assert await rows(sandbox, sql, user=User(id="", attributes={"region": region})) == [
            [count]
        ]
    for elsewhere in "tpch.sf1.nation", f"tpch.{home}.nation", "system.runtime.queries":
        assert outcome(await run(sandbox, f"SELECT * FROM {elsewhere}")) == (
            "error",
            "unknown_table",
        )
    assert "r_name" in str(await hints(sandbox, "SELECT r_nam FROM tpch.tiny.region"))


async def test_the_word_table_in_a_string_or_a_name_is_no_table_function(shop):
    assert await rows(shop, f"SELECT length('a; {'-' * 99}')") == [[102]]
    assert await rows(shop, """SELECT 'table (oak)' "table(x)" -- table (\n""") == [["table (oak)"]]


def test_every_reserved_word_is_quoted_in_a_prompt(unguarded):
    """Trino lists no keywords, so those of another engine stand in."""
    import duckdb

    known = {
        word for (word,) in duckdb.sql("SELECT keyword_name FROM duckdb_keywords()").fetchall()
    }
    words = sorted(known | KIND.reserved_words)
    for at in range(0, len(words), 150):
        some = words[at : at + 150]
        made = ", ".join(f"7 AS {quote(word, 'trino', True)}" for word in some)
        result = read(
            unguarded,
            f"SELECT {', '.join(quote(word, 'trino') for word in some)} FROM (SELECT {made})",
            60,
        )
        assert result.rows == [[7] * len(some)], result.error


def test_a_date_that_is_written_as_text_is_repaired(engine, cast):
    cast.stage(
        [
            solution(
                "SELECT count(*) FROM orders "
                "WHERE o_orderdate BETWEEN '1992-01-01' AND '1992-01-02'"
            )
        ]
    )
    choices = {"trajectories": 1, "grounder": "none", "selector": "vote"}
    quick = {"databases.w.url": tpch(engine), "databases.w.example_values": False}
    with library.connect("w", engine_url=cast.url, settings=quick, **choices) as warehouse:
        answer = warehouse.ask("How many orders came in the first two days?")
    assert (answer.result.rows, answer.warnings[-1].code) == ([[14]], "repaired")


@pytest.mark.parametrize("secret", ["password", "token"])
def test_it_signs_in_over_tls_and_never_shows_the_secret(engine, secret):
    server = engine.server

    def url(given, options=f"verify={server.certificate}", port=server.secure_port):
        sign_in = (
            (f"admin:{given}@", "") if secret == "password" else ("", f"&access_token={given}")
        )
        return f"trino://{sign_in[0]}127.0.0.1:{port}/tpch/tiny?{options}{sign_in[1]}"

    right = PASSWORD if secret == "password" else server.token("admin")
    with closing(connection_to(url(right))) as connection:
        assert read(connection, "SELECT current_user").rows == [["admin"]]
    for wrong, cause in (
        (url(f"{right}x"), "does not accept"),
        (url(right, "verify=true"), "certificate"),
        (url(right, "http_scheme=http", server.port), "must be https"),
    ):
        with pytest.raises(Unreadable, match=cause) as refused:
            connection_to(wrong)
        assert right not in str(refused.value)


async def test_a_view_with_its_tables_name_is_held_to_the_estimate(engine, open_sandbox):
    _, url = engine.create(
        "CREATE VIEW lineitem AS SELECT DISTINCT l_comment FROM tpch.sf1.lineitem"
    )
    sandbox = open_sandbox(url, max_scan_bytes=10**6)
    assert outcome(await run(sandbox, "SELECT * FROM lineitem LIMIT 3")) == TOO_COSTLY
