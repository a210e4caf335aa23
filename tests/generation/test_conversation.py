"""The styles for a capable model, `chat` and `tools`, and those that must stay as they were."""

import json

import pytest

from marsql_core.contracts.answers import StopReason
from marsql_core.contracts.models import ModelInfo
from marsql_core.contracts.ports import Rollout, Task
from marsql_core.engines.port import Completion, ToolCall
from marsql_core.prompting.roles import Role
from marsql_core.prompting.styles import load_style, style_for
from marsql_generation.agent import GenerationAgent
from tests.scripted import USAGE, CutOff, ScriptedEngine, explore, in_order, planned, solution

COUNT = "SELECT COUNT(*) FROM books"
NOTHING = "SELECT title FROM books WHERE price < 0"
CHAT, TOOLS = load_style("chat"), load_style("tools")
PAPER = style_for(ModelInfo(name="Qwen-SQL-7B"))


class Caller(ScriptedEngine):
    """Its script may also hold tool calls."""

    async def complete(self, messages, sampling, stop=(), affinity=""):
        self.calls.append((list(messages), sampling))
        reply = self.write(messages)
        if isinstance(reply, ToolCall):
            return Completion("", "stop", None, USAGE, reply)
        return Completion(reply, "length" if isinstance(reply, CutOff) else "stop", None, USAGE)


@pytest.fixture
def generate(bookshop_sandbox):
    async def run(style, *replies, **fields):
        rollout = Rollout(
            task=Task(database="bookshop", question="How many books?"),
            grounded_schema=await bookshop_sandbox.schema("bookshop"),
            **{"number": 0, "seed": 0, "max_turns": 5} | fields,
        )
        engine = Caller(in_order(*replies))
        agent = GenerationAgent(Role(engine, style), bookshop_sandbox)
        return await agent.generate(rollout, lambda turn: None), engine.calls[-1][0]

    return run


def call(name, sql):
    return ToolCall("id-1", name, json.dumps({"query": sql}))


@pytest.mark.parametrize(
    ("first", "told"),
    [
        ("SELECT isbn FROM books", "no such column: isbn"),
        (NOTHING, "(no rows)"),
        ("SELECT MIN(SUM(copies)) FROM sales GROUP BY shop_id", "ORDER BY SUM(copies) ASC LIMIT 1"),
        ("SELECT COUNT(*) FROM shops WHERE city = 'lisbon'", "'Lisbon'"),
        (
            "SELECT name FROM genres g JOIN sales s ON s.book_id = g.id",
            "sales JOIN books ON sales.book_id = books.id JOIN genres ON books.genre_id",
        ),
    ],
)
async def test_a_solution_that_seems_mistaken_is_sent_back(generate, first, told):
    trajectory, prompt = await generate(CHAT, solution(first), solution(COUNT))
    assert told in prompt[-1].content
    assert (trajectory.sql, trajectory.had_setback) == (COUNT, True)


@pytest.mark.parametrize(
    "sql",
    [
        "DROP TABLE books",
        "SELECT NULL",
        "SELECT COUNT(*) FROM books WHERE price < 0",
        "SELECT a.id FROM sales a JOIN sales b ON a.book_id = b.book_id",
        "SELECT title FROM books JOIN sales ON books.id = sales.copies",
    ],
)
async def test_a_refused_write_a_refusal_a_zero_or_a_plausible_join_is_not(generate, sql):
    trajectory, _ = await generate(CHAT, solution(sql))
    assert (trajectory.sql, len(trajectory.turns)) == (sql, 1)


@pytest.mark.parametrize("then", [[solution(NOTHING)], ["There are none.", "None at all."]])
async def test_a_solution_that_the_model_stands_by_is_its_answer(generate, then):
    trajectory, _ = await generate(CHAT, solution(NOTHING), *then)
    assert (trajectory.stop_reason, trajectory.sql) == (StopReason.SOLUTION, NOTHING)


async def test_a_solution_is_sent_back_twice_at_most(generate):
    tries = [solution(f"SELECT isbn FROM books LIMIT {n}") for n in range(5)]
    assert len((await generate(CHAT, *tries))[0].turns) == 3


async def test_a_query_that_is_explored_twice_is_the_solution(generate):
    assert (await generate(CHAT, explore(COUNT), explore(COUNT)))[0].result.rows == [[10]]


async def test_a_model_that_keeps_to_words_is_asked_only_twice_and_they_are_kept(generate):
    trajectory, _ = await generate(CHAT, "You ask: how many books?", "Please say which books.")
    assert (trajectory.sql, trajectory.remark) == (None, "Please say which books.")


@pytest.mark.parametrize("style", [CHAT, TOOLS, load_style("mars")])
@pytest.mark.parametrize("asked", ["Do you mean books.id or copies?", "哪些书？"])
async def test_a_question_for_the_user_ends_the_trajectory(generate, style, asked):
    trajectory, _ = await generate(style, f"<think>Why?</think>{asked}")
    assert (trajectory.stop_reason, trajectory.asks) == (StopReason.DECLINED, asked)


async def test_a_reply_that_runs_out_of_tokens_names_the_setting(generate):
    trajectory, _ = await generate(CHAT, CutOff("<solution>SELECT title FROM"))
    assert "agents.generation.max_tokens" in trajectory.error.message


@pytest.mark.parametrize("job", ["generation", "sql-r1"])
async def test_no_table_but_the_users_is_named_and_no_system_message_has_a_switch(generate, job):
    _, prompt = await generate(CHAT, planned(COUNT), job=job)
    assert "boats" not in str(prompt)
    assert not any("/think" in m.content for m in prompt if m.role == "system")


async def test_the_episode_runs_through_the_servers_tool_calls(generate):
    trajectory, prompt = await generate(
        TOOLS, call("run_sql", "SELECT 7"), call("submit_sql", COUNT)
    )
    assert [turn.action for turn in trajectory.turns] == ["sql", "solution"]
    assert [(m.role, m.tool_call.id) for m in prompt[2:]] == [
        ("assistant", "id-1"),
        ("tool", "id-1"),
    ]
    assert (trajectory.sql, "7\n7" in prompt[-1].content) == (COUNT, True)


@pytest.mark.parametrize("bad", [ToolCall("a", "run_sql", "{no"), call("drop_all", COUNT)])
async def test_a_call_that_cannot_be_read_runs_nothing_and_is_answered(generate, bad):
    trajectory, prompt = await generate(TOOLS, bad, call("submit_sql", COUNT))
    assert (trajectory.turns[0].sql, prompt[-1].role) == (None, "tool")
    assert json.loads(prompt[-2].tool_call.arguments) == {}


async def test_a_call_that_the_server_left_as_text_counts_but_not_in_a_thought(generate):
    def written(sql):
        return f'<tool_call>{{"name": "submit_sql", "arguments": {{"query": "{sql}"}}}}</tool_call>'

    trajectory, _ = await generate(TOOLS, f"<think>{written('SELECT 1')}</think>{written(COUNT)}")
    assert trajectory.sql == COUNT


async def test_the_papers_checkpoints_get_a_data_frame_and_its_count_of_turns(generate):
    rows = explore("VALUES (1, 'a'), (10, NULL), (1, 'a')")
    _, prompt = await generate(PAPER, *[rows] * 5, solution(COUNT))
    text = prompt[-1].content
    assert "<observation> 0    1\n 1    a\n10 None\n<reminder>Turns left: 5.</reminder>" in text
    assert text.rstrip().endswith("Turns left: 1.</reminder></observation>")


async def test_sql_r1s_checkpoints_get_a_single_message(generate):
    _, prompt = await generate(PAPER, f"</think>{planned(COUNT)}", job="sql-r1")
    assert [message.role for message in prompt] == ["user", "assistant"]


async def test_a_folder_gets_the_templates_and_the_episode_of_its_version(generate, tmp_path):
    (tmp_path / "style.toml").write_text('base = "chat"')
    trajectory, [system, user] = await generate(load_style(str(tmp_path)), solution(NOTHING))
    assert "reasoning inside <think></think>" in system.content
    assert "FOREIGN KEY (genre_id)" in user.content
    assert len(trajectory.turns) == 1

    (tmp_path / "style.toml").write_text('base = "chat"\nversion = 2')
    assert load_style(str(tmp_path)).replace(folder=None) == CHAT
