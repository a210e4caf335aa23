from tests.sandbox.engines.engines import PG, STORING, on
from tests.sandbox.test_secrets import ACCOUNTS, assert_index_has_no_secret


@on(STORING)  # on Trino, it reads no view
async def test_the_index_has_no_secret_even_through_a_view(engine, tmp_path):
    await assert_index_has_no_secret(engine.create(ACCOUNTS)[1], tmp_path)


@on(PG)
async def test_a_materialized_view_gives_no_example_of_a_secret(engine, open_sandbox):
    _, url = engine.create(f"{ACCOUNTS} CREATE MATERIALIZED VIEW m AS SELECT word FROM renamed")
    assert "tangerine" not in (await open_sandbox(url).schema("db")).model_dump_json()
