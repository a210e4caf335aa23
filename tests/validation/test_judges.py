import re

import pytest

from marsql_core.contracts.answers import Candidate
from marsql_core.contracts.ports import CritiqueRequest, PickRequest, Task
from marsql_core.contracts.results import Result
from marsql_core.prompting.roles import Role
from marsql_core.prompting.styles import load_style
from marsql_validation.agent import ValidationAgent
from marsql_validation.critic import read_verdict
from marsql_validation.selector import read_index
from tests.scripted import CutOff, ScriptedEngine

TASK = Task(database="bookshop", question="How many books?")
RESULT = Result(status="ok", rows=[])


def guided(engine):
    return ValidationAgent(Role(engine, load_style("guided")))


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("An incorrect join would repeat rows.\nVerdict: correct", True),
        ("The table is correct.\n**Verdict:** Incorrect.\n", False),
        ("Conclude: incorrect", False),
        ("Verdict: incorrect. Use DESC.\nWith that, the query is correct.", False),
        ("Verdict: correct\nOn second thoughts, verdict: not correct", False),
        ("I don't think it is correct.", None),
        ("Verdict: correct or incorrect", None),
        ("", None),
        ("<thinking>Verdict: correct</thinking>I cannot tell.", None),
    ],
)
def test_a_verdict_is_the_last_one_stated(text, verdict):
    assert read_verdict(text) is verdict


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("Query 1 counts shops. <answer>2</answer>", 1),
        ("<think><answer>1</answer></think><answer>Query 3", 2),
        ("Query 2 is correct.\n\nQuery 1 lacks the filter.", 1),
        ("**2**", 1),
        ("<answer>SELECT a FROM t LIMIT 1</answer>", None),
        ("<answer>1 or 2</answer>", None),
        ("<answer>0</answer>", None),
        ("<answer>-1</answer>", None),
        ("<answer>4</answer>", None),
        ("None of them.", None),
    ],
)
def test_an_index_must_name_one_rival(text, index):
    assert read_index(text, 3) == index


async def test_a_guided_critic_judges_by_probability_and_explains_only_faults(bookshop_sandbox):
    def odds(messages):
        return {"Yes": 0.2, "No": 0.7 if "conditions" in messages[-1].content else 0.1}

    schema = await bookshop_sandbox.schema("bookshop")
    request = CritiqueRequest(task=TASK, grounded_schema=schema, sql="SELECT 1", result=RESULT)
    found = await guided(ScriptedEngine(lambda m: " it has none.\nAlso", odds)).critique(request)
    assert [(c.aspect, c.text) for c in found.critiques if not c.correct] == [
        ("conditions", "No, it has none.")
    ]


def rivals_giving(*values):
    rivals = [
        Candidate(sql=f"SELECT {value}", votes=1, score=None, trajectories=[0], result=RESULT)
        for value in values
    ]
    return PickRequest(task=TASK, rivals=rivals)


def place_of(value, messages):
    prompt = next(message.content for message in messages if message.role == "user")
    return re.search(rf"Query (\d):\nSELECT {value}", prompt)[1]


@pytest.mark.parametrize("values", [(7, 8, 9), (8, 7, 9), (9, 8, 7), (8, 7)])
async def test_a_small_preference_for_a_query_outweighs_a_large_one_for_a_place(values):
    def odds(messages):
        by_place = {"1": 0.05, "2": 0.15, "3": 0.7}
        by_place[place_of(7, messages)] *= 1.2
        return by_place

    picked = await guided(ScriptedEngine(odds=odds)).pick(rivals_giving(*values))
    assert values[picked.index] == 7


@pytest.mark.parametrize(
    ("write", "index"),
    [
        (lambda messages: "<answer>3</answer>", 0),
        (lambda messages: f"<answer>{place_of(9, messages)}</answer>", 2),
        (lambda messages: "<thinking><answer>2</answer>", None),
    ],
)
async def test_a_selector_that_goes_by_place_leaves_the_win_to_the_most_votes(write, index):
    picked = await ValidationAgent(Role(ScriptedEngine(write))).pick(rivals_giving(7, 8, 9))
    assert picked.index == index


async def test_a_guided_selector_without_probabilities_names_none():
    assert (
        await guided(ScriptedEngine(odds=lambda m: None)).pick(rivals_giving(7, 8))
    ).index is None


async def test_a_selector_that_runs_out_of_tokens_names_the_setting():
    engine = ScriptedEngine(lambda messages: CutOff("Query 1 is"))
    [warning] = (await ValidationAgent(Role(engine)).pick(rivals_giving(7, 8))).warnings
    assert "agents.selector.max_tokens" in warning.message
