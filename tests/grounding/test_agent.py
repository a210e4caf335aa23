import sqlite3
from contextlib import aclosing, closing

import pytest

from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.ports import GroundingRequest, Task
from marsql_core.prompting.roles import Role
from marsql_core.prompting.schema_text import schema_text
from marsql_core.prompting.styles import BUILT_IN
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_grounding.agent import GroundingAgent
from marsql_sandbox.sandbox import LocalSandbox
from tests.scripted import Cast, CutOff, ScriptedEngine

SEARCH = GroundingRequest(
    task=Task(database="bookshop", question="Which genres sell in Japan?"), grounder="agent"
)
NONE = "<think>No.</think><answer>[]</answer>"


@pytest.fixture
def ground(bookshop_sandbox):
    async def run(**replies):
        cast = Cast()
        cast.stage(tables=lambda name: replies.get(name, NONE))
        return await GroundingAgent(Role(cast, BUILT_IN["mars"]), bookshop_sandbox).ground(SEARCH)

    return run


async def test_the_tables_and_keys_that_join_the_kept_tables_are_added(ground):
    grounded = await ground(
        genres='<answer>["name"]</answer>', shops='<answer>["country"]</answer>'
    )
    assert grounded.grounding.tables == {
        "genres": ["id", "name"],
        "books": ["id", "genre_id"],
        "sales": ["id", "book_id", "shop_id"],
        "shops": ["id", "country"],
    }
    assert grounded.warnings == []


async def test_columns_are_read_in_any_case_and_outside_the_thought(ground):
    reply = '<think>not <answer>["year"]</think><answer>```json\n["Books.TITLE"]\n```</answer>'
    assert (await ground(books=reply)).grounding.tables == {"books": ["id", "title"]}


@pytest.mark.parametrize(
    "reply",
    [
        "Yes, I think so",
        "<think>Not <answer>[]</answer> but",
        "<answer>[city]</answer>",
        '<answer>["town"]</answer>',
        ContextFull(""),
    ],
)
async def test_a_reply_that_cannot_be_read_keeps_the_table_and_is_counted(ground, reply):
    grounded = await ground(shops=reply)
    assert grounded.grounding.tables == {"shops": ["id", "city", "country"]}
    assert [warning.code for warning in grounded.warnings] == ["grounding_unread"]
    assert "1 of 4" in grounded.warnings[0].message


async def test_keeping_nothing_falls_back_on_the_full_schema(ground):
    grounded = await ground()
    assert len(grounded.grounding.tables) == 4
    assert [warning.code for warning in grounded.warnings] == ["grounding_empty"]


async def test_a_guided_model_decides_by_its_probability_of_yes(bookshop_sandbox):
    def odds(messages):
        return {"Yes": 0.3 if "shops" in messages[-1].content else 0.1, "No": 0.7}

    agent = GroundingAgent(Role(ScriptedEngine(odds=odds), BUILT_IN["guided"]), bookshop_sandbox)
    assert (await agent.ground(SEARCH)).grounding.tables == {"shops": ["id", "city", "country"]}


class TestAllTablesAtOnce:
    @pytest.fixture
    def ground(self, bookshop_sandbox):
        async def run(reply):
            engine = ScriptedEngine(lambda messages: reply)
            grounded = await GroundingAgent(Role(engine), bookshop_sandbox).ground(SEARCH)
            [([prompt], _)] = engine.calls
            assert all(f"TABLE {name} " in prompt.content for name in ("books", "shops"))
            return grounded

        return run

    @pytest.mark.parametrize(
        ("reply", "kept"),
        [
            ('A country.\n```json\n{"Shops": ["COUNTRY"], "sales": []}\n```', ["id", "country"]),
            ('<thinking>{"books": ["id"]}</thinking>{"shops": ["city"]}', ["id", "city"]),
            ('{"shops": ["town"], "towns": ["id"]}', ["id", "city", "country"]),
        ],
    )
    async def test_one_call_chooses_among_them(self, ground, reply, kept):
        assert (await ground(reply)).grounding.tables == {"shops": kept}

    async def test_a_reply_that_is_cut_off_leaves_it_to_the_ranker_and_names_the_setting(
        self, ground
    ):
        grounded = await ground(CutOff('<think>{"books": ["id"]}'))
        assert "country" in grounded.grounding.tables["shops"]
        assert [w.code for w in grounded.warnings] == ["grounding_unread", "token_limit"]
        assert "agents.grounding.max_tokens" in grounded.warnings[1].message


@pytest.fixture(scope="module")
async def awkward(tmp_path_factory):
    """What the agent keeps of two tables with awkward names among 500 others."""
    path = tmp_path_factory.mktemp("odd") / "odd.sqlite"
    columns = ", ".join(f"c{n}" for n in range(30))
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            """BEGIN;
            CREATE TABLE "order" ("a.b" INT, "年" TEXT, PRIMARY KEY ("a.b", "年"));
            CREATE TABLE "Order Details" ("3pt", "say ""x"" ", gone REFERENCES nowhere,
                FOREIGN KEY ("3pt", "say ""x"" ") REFERENCES "ORDER");
            INSERT INTO "order" VALUES (1, 'it''s' || char(10) || 'two lines');"""
            + "".join(f"CREATE TABLE t{n} ({columns});" for n in range(500))
            + "COMMIT;"
        )
    engine = ScriptedEngine(lambda messages: NONE if "c29" in messages[-1].content else "?")
    search = GroundingRequest(
        task=Task(database="odd", question="List order details"), grounder="agent"
    )
    async with aclosing(
        LocalSandbox({"odd": DatabaseSettings(url=str(path))}, Limits())
    ) as sandbox:
        grounded = await GroundingAgent(Role(engine, BUILT_IN["mars"]), sandbox).ground(search)
        return (await sandbox.schema("odd")).only(grounded.grounding.tables)


@pytest.mark.parametrize("form", ["ddl", "annotated", "compact", "joins"])
def test_awkward_and_wide_schemas_are_grounded_and_shown_as_valid_sql(awkward, form):
    with closing(sqlite3.connect(":memory:")) as copy:
        copy.executescript(schema_text(awkward, form))
        rebuilt = {
            name: [row[0] for row in copy.execute("SELECT name FROM pragma_table_info(?)", [name])]
            for name in awkward.column_names()
        }
    assert rebuilt == {"order": ["a.b", "年"], "Order Details": ["3pt", 'say "x" ', "gone"]}
