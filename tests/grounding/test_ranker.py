import asyncio

import pytest

from marsql_core.contracts.errors import Unavailable
from marsql_core.contracts.ports import GroundingRequest, Task
from marsql_core.contracts.schema import ForeignKey
from marsql_core.contracts.values import FoundValues, StoredValue
from marsql_core.prompting.roles import Role
from marsql_grounding import assessor
from marsql_grounding.agent import MOST_ASKED, GroundingAgent
from marsql_grounding.ranker.choice import estimated_tokens
from marsql_grounding.ranker.index import SchemaIndex
from tests.grounding.schemas import FILLER, FLEET, Described, ranker, schema_of
from tests.scripted import Cast

SCHEMA = schema_of(**FLEET)
WIDE = schema_of(**FILLER, **FLEET)
HEAVIEST = "What is the name of the ship with the largest tonnage?"


@pytest.fixture(scope="module")
def ground():
    return ranker(Described(SCHEMA))


def stored(table, column, value, score=1.0):
    return StoredValue(table=table, column=column, value=value, mention=value, score=score)


async def test_the_table_asked_about_comes_first_and_unrelated_ones_are_left_out(ground):
    grounded = await ground(HEAVIEST)
    assert next(iter(grounded.grounding.tables)) == "ships"
    assert {"name", "tonnage"} <= set(grounded.grounding.tables["ships"])
    assert "invoices" not in grounded.grounding.tables


async def test_every_column_of_a_kept_table_has_a_probability_within_its_tables(ground):
    grounded = await ground(HEAVIEST)
    ships = grounded.relevance["ships"]
    assert list(grounded.relevance) == list(grounded.grounding.tables)
    assert list(ships.columns) == SCHEMA.column_names()["ships"]
    assert ships.columns["flag"] < 0.1 < 0.8 < ships.columns["tonnage"] <= ships.table


async def test_counting_rows_keeps_the_table_though_no_column_is_named(ground):
    grounded = await ground("How many invoices are there?")
    assert next(iter(grounded.grounding.tables)) == "invoices"


async def test_a_table_that_only_joins_two_others_is_kept_with_its_inferred_keys(ground):
    grounded = await ground("List the last names of sailors on ships with a tonnage over 900.")
    assert {"ship_id", "sailor_id"} <= set(grounded.grounding.tables["voyages"])
    assert grounded.joins["voyages"] == [
        ForeignKey(columns=["ship_id"], table="ships", references=["id"]),
        ForeignKey(columns=["sailor_id"], table="sailors", references=["id"]),
    ]


async def test_evidence_points_to_a_column_that_the_question_does_not_name(ground):
    question = "How many harbours are roomy?"
    plain = await ground(question)
    helped = await ground(question, "roomy refers to berths > 40")
    berths = [each.relevance["harbours"].columns["berths"] for each in (plain, helped)]
    assert berths[0] < 0.5 < berths[1]


async def test_a_description_stands_in_for_a_cryptic_name():
    [table] = schema_of(districts="*id name:TEXT A11 A12 A13").tables
    told = {"A11": "average salary", "A12": "unemployment rate; in percent", "A13": "crimes"}
    columns = [column.replace(description=told.get(column.name)) for column in table.columns]
    ground = ranker(Described(SCHEMA.replace(tables=[table.replace(columns=columns)])))
    grounded = await ground("Which district has the highest unemployment rate?")
    likely = grounded.relevance["districts"].columns
    assert max(likely["A11"], likely["A13"]) < 0.5 < likely["A12"]


@pytest.mark.parametrize(
    ("schema", "question"),
    [
        (SCHEMA, "Wie viele Schiffe liegen im größten Hafen?"),
        (SCHEMA, "最大的船叫什么名字？"),
        (SCHEMA, "Wie ist der Name des größten Schiffes im Hafen?"),
        (schema_of(kna1="kunnr ort01 pstlz", vbak="vbeln erdat netwr"), "Who ordered the most?"),
    ],
)
async def test_a_question_it_cannot_read_keeps_everything_and_is_not_ruled_out(schema, question):
    grounded = await ranker(Described(schema))(question)
    assert grounded.grounding.tables == schema.column_names()
    assert grounded.answerable >= 0.5


@pytest.mark.parametrize("question", ["Hello!", "Hi, how are you?", "Who won the 1998 World Cup?"])
async def test_talk_about_something_else_is_not_answerable(ground, question):
    assert (await ground(question)).answerable < 0.1
    assert (await ground(HEAVIEST)).answerable > 0.9


@pytest.mark.parametrize("question", ["", "?!", "\x00 💥", "ship " * 6000, "x" * 30_000])
async def test_any_text_is_grounded(ground, question):
    assert (await ground(question, evidence=question)).grounding.tables


async def test_a_database_with_no_tables_grounds_to_nothing():
    grounded = await ranker(Described(schema_of()))(HEAVIEST)
    assert (grounded.grounding.tables, grounded.answerable) == ({}, 0)


@pytest.mark.parametrize("question", [HEAVIEST, "Wie viele Schiffe gibt es hier?"])
async def test_a_wide_schema_is_cut_to_the_budget(question):
    grounded = await ranker(Described(WIDE), schema_tokens=200)(question)
    assert 0 < estimated_tokens(WIDE.only(grounded.grounding.tables)) <= 200
    assert question != HEAVIEST or next(iter(grounded.grounding.tables)) == "ships"


async def test_a_stored_value_brings_in_its_column_and_is_reported(bookshop_sandbox):
    ground = ranker(bookshop_sandbox, "bookshop")
    for _ in range(500):
        if not (grounded := await ground("How many copies were sold in krakow?")).warnings:
            break
        await asyncio.sleep(0.02)
    assert grounded.relevance["shops"].columns["city"] > 0.5
    assert [(value.column, value.value) for value in grounded.values] == [("city", "Kraków")]


async def test_only_two_plausible_values_a_column_are_reported():
    found = [
        *(stored("ships", "flag", flag) for flag in ("Malta", "Panama", "Liberia")),
        stored("invoices", "currency", "of", score=0.5),
        stored("dropped", "since", "Malta"),
    ]
    ground = ranker(Described(SCHEMA, FoundValues(values=found)))
    grounded = await ground("Which ships fly the flag of Malta, Panama or Liberia?")
    assert grounded.values == found[:2]


@pytest.mark.parametrize(
    ("found", "code"),
    [(FoundValues(building=True), "values_building"), (Unavailable("Down."), "values_unavailable")],
)
async def test_it_goes_on_without_values_and_says_so(found, code):
    grounded = await ranker(Described(SCHEMA, found))(HEAVIEST)
    assert [warning.code for warning in grounded.warnings] == [code]
    assert "ships" in grounded.grounding.tables


async def test_a_schema_is_indexed_once_for_each_version(monkeypatch):
    indexed = []

    def index(schema, lexicon):
        indexed.append(schema.version)
        return SchemaIndex(schema, lexicon)

    monkeypatch.setattr(assessor, "SchemaIndex", index)
    ground = ranker(sandbox := Described(SCHEMA))
    await asyncio.gather(*(ground(HEAVIEST) for _ in range(3)))
    sandbox.described = schema_of("2", vessels="name:TEXT tonnage")
    assert list((await ground(HEAVIEST)).grounding.tables) == ["vessels"]
    assert indexed == ["1", "2"]


async def test_the_engine_is_not_needed_for_readiness_or_the_setup():
    agent = GroundingAgent(Role(None), Described(SCHEMA), model_in_use=False)
    assert await agent.ready() == []
    assert (await agent.setup()).model.name == "ranker"


@pytest.mark.parametrize("question", [HEAVIEST, "Wie viele Schiffe gibt es hier?"])
async def test_the_model_is_asked_about_a_shortlist_however_wide_the_schema(question):
    cast = Cast()
    cast.stage(tables=lambda name: '<answer>["id"]</answer>' if name == "ships" else "<answer>[]")
    search = GroundingRequest(task=Task(database="db", question=question), grounder="agent")
    grounded = await GroundingAgent(Role(cast), Described(WIDE)).ground(search)
    assert cast.counts["grounding"] <= 4 * MOST_ASKED
    assert question != HEAVIEST or grounded.grounding.tables == {"ships": ["id"]}
    assert list(grounded.relevance) == (["ships"] if question == HEAVIEST else [])


STUDIO = {
    "clients": "*id name:TEXT city:TEXT",
    "rooms": "*id name:TEXT colour:TEXT",
    "bookings": "*id client_id room_id minutes note:TEXT",
    "receipts": "*id booking_id net:DECIMAL issued:DATE",
    "cleaners": "*id first_name:TEXT last_name:TEXT",
}


@pytest.mark.parametrize(
    ("question", "table", "columns"),
    [
        ("What were the total proceeds of the rooms in 2021?", "receipts", {"net", "issued"}),
        ("Which client spent the most?", "receipts", {"net", "booking_id"}),
        ("Top 3 rooms by turnover", "receipts", {"net", "booking_id"}),
        ("What is the average duration for each room?", "bookings", {"minutes", "room_id"}),
    ],
)
async def test_a_quantity_under_another_name_brings_in_the_measures(question, table, columns):
    grounded = await ranker(Described(schema_of(**STUDIO)))(question)
    assert columns <= set(grounded.grounding.tables[table])


async def test_a_question_that_asks_for_no_quantity_gets_no_measures():
    grounded = await ranker(Described(schema_of(**STUDIO)))("Which clients reside in each city?")
    assert "net" not in grounded.grounding.tables.get("receipts", ())


async def test_measures_stay_within_the_budget():
    grounded = await ranker(Described(WIDE), schema_tokens=60)("Top 3 ships by turnover")
    assert estimated_tokens(WIDE.only(grounded.grounding.tables)) <= 60


async def test_a_value_named_whole_is_reported_in_each_table_that_it_may_be_meant_in():
    found = [stored("cleaners", "first_name", "Florence"), stored("clients", "city", "Florence")]
    ground = ranker(Described(schema_of(**STUDIO), FoundValues(values=found)))
    assert (await ground("Which rooms were booked from Florence?")).values == found
