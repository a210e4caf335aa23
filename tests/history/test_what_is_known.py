"""What is known of a database reaches the model, on a schema such as an application has."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from marsql.configuration import configure
from marsql_core.contracts.errors import SettingsError
from tests.history.desk import change

ACCOUNTS = """
CREATE TABLE accounts (
    id INTEGER PRIMARY KEY, name TEXT, plan TEXT, settings TEXT, is_test INTEGER, deleted_at TEXT
);
INSERT INTO accounts VALUES (1, 'Acme', 'pro', '{"billing": {"cycle": "yearly"}}', 0, NULL);
"""
KNOWLEDGE = """
instructions = ["Leave out accounts whose is_test is 1."]

[tables.accounts.columns]
plan = { labels = ["free", "pro", "enterprise"] }

[[examples]]
question = "How many paying accounts are there?"
sql = "SELECT COUNT(*) FROM accounts WHERE plan <> 'free'"

[[examples]]
question = "How many paying accounts have a coupon?"
sql = "SELECT COUNT(coupon) FROM accounts"
"""


@pytest.fixture
async def saas(open_desk, shop, tmp_path):
    change(shop, ACCOUNTS)
    (knowledge := tmp_path / "knowledge.toml").write_text(KNOWLEDGE)
    async with open_desk(**{"databases.shop.knowledge": knowledge}) as opened:
        yield opened


async def test_rules_labels_and_json_keys_are_in_the_prompt(saas):
    await saas.ask("List the accounts.")
    for said in "whose is_test is 1", "'free', 'pro', 'enterprise'", "billing.cycle":
        assert said in saas.prompt


async def test_the_ranker_keeps_what_no_question_mentions(saas):
    answer = await saas.ask("List the names of the accounts.", grounder="ranker")
    assert {"deleted_at", "is_test"} <= set(answer["grounding"]["tables"]["accounts"])


async def test_an_example_serves_similar_questions_but_no_evaluation_of_itself(saas):
    await saas.ask("How many accounts are paying?", memory=False)
    assert "plan <> 'free'" in saas.prompt
    assert "coupon" not in saas.prompt
    for other in "How many paying accounts are there?", "Which shop is in Lisbon?":
        await saas.ask(other, memory=False)
        assert "plan <> 'free'" not in saas.prompt


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
async def test_today_is_that_of_the_databases_time_zone(open_desk, zone):
    async with open_desk(**{"databases.shop.timezone": zone.lower()}) as desk:
        before = datetime.now(ZoneInfo(zone)).date()
        await desk.ask()
        days = before, datetime.now(ZoneInfo(zone)).date()
        assert zone in desk.prompt
        assert any(str(day) in desk.prompt for day in days)
        await desk.ask(state_date=False)
        assert not any(str(day) in desk.prompt for day in days)


def test_an_unknown_time_zone_is_refused():
    with pytest.raises(SettingsError, match="Europe/Berlin"):
        configure(None, {"databases.a.url": "a.sqlite", "databases.a.timezone": "Berlin time"})


async def test_a_note_on_a_wrong_answer_warns_the_next_attempt(desk):
    answer = await desk.ask()
    await desk.judge(answer, False, note="Count each title once.")
    for fields, shown in [({}, True), ({"memory": False}, False)]:
        await desk.ask("How many books do we have?", **fields)
        assert ("Count each title once." in desk.prompt) is shown
    await desk.ask("Which shop is in Lisbon?")
    assert "Count each" not in desk.prompt
    await desk.ask("Try again.", conversation_id=answer["conversation_id"])
    assert "Count each title once." in desk.prompt


@pytest.mark.parametrize(
    ("setting", "shown"),
    [
        ({}, True),
        ({"databases.shop.example_values": False}, False),
        ({"databases.shop.rows.books": "id > 0"}, False),
    ],
)
async def test_a_synthetic_example_comes_after_the_teams_and_only_where_values_may_be_shown(
    open_desk, tmp_path, setting, shown
):
    (file := tmp_path / "made.toml").write_text("""
        [[synthetic_examples]]
        question = "How many books cost over 19?"
        sql = "SELECT COUNT(*) FROM books WHERE price > 19"
        [[examples]]
        question = "How many books cost under 7?"
        sql = "SELECT COUNT(*) FROM books WHERE price < 7"
    """)
    async with open_desk(**{"databases.shop.knowledge": file} | setting) as desk:
        await desk.ask("How many books cost over 12?")
    assert ("price > 19" in desk.prompt.partition("price < 7")[2]) == shown
    assert "price < 7" in desk.prompt
