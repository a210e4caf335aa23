import json

import pytest

from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.runs import read_run
from tests.needs import shared_data
from tests.scripted import solution

OURS, GOLD = "SELECT city FROM shops", "SELECT city AS gold_only FROM shops"


@pytest.fixture
def talks(tmp_path):
    rows = [
        {
            "database_id": "bookshop",
            "interaction": [{"utterance": text, "query": GOLD} for text in (first, "And those?")],
            "final": {"utterance": "Never asked.", "query": GOLD},
        }
        for first in ("Name the cities.", "Name the towns.")
    ]
    (path := tmp_path / "talks.json").write_text(json.dumps(rows))
    return path


def test_each_turn_is_given_our_own_earlier_answers(run, score, talks, cast, out, marsql):
    cast.stage([solution(OURS)])
    assert run(talks, "--selector=vote", "-n1").status == 0
    prompts = [messages[1].content for messages, _ in cast.calls]
    assert [OURS in prompt and "Lisbon\nPorto" in prompt for prompt in prompts] == [False, True] * 2
    assert ("gold_only" in str(prompts), "Name the cities." in prompts[3]) == (False, False)
    by_turn = score(out, talks, "--json").json["by_turn"]
    assert {name: share["correct"] for name, share in by_turn.items()} == {
        "first": 2,
        "follow-up": 2,
    }


def test_a_conversation_that_was_cut_short_is_held_again_from_its_start(run, talks, cast, out):
    run(talks, "--selector=vote", "-n1", "--limit=3")
    cast.calls.clear()
    run(talks, "--selector=vote", "-n1")
    assert (len(cast.calls), len(read_run(out).finished())) == (2, 4)
    assert "Name the towns." in cast.calls[-1][0][1].content


def test_sparc_is_read_turn_by_turn():
    examples = read_questions(shared_data("sparc/dev.json"))
    assert (len(examples), sum(not example.earlier for example in examples)) == (1144, 404)


def test_turns_that_are_no_objects_are_refused(tmp_path):
    (path := tmp_path / "talks.json").write_text('[{"db": "d", "interaction": ["Hello"]}]')
    with pytest.raises(InputError, match=r"Item 1 .* write its turns as"):
        read_questions(path)
