import pytest

from marsql_core.engines.reasoning import answer_of, split_reasoning


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("", "</think>"),
        ("<Thinking>", "</thinking>"),
        ("<thought>", "</thought>"),
        ("<reasoning>", "</reasoning>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
    ],
)
def test_a_thought_is_told_from_the_answer_whatever_its_tags(opening, closing):
    text = f"{opening}a draft{closing}the answer"
    reasoning = split_reasoning(text)
    assert (reasoning.thought, reasoning.unopened) == ("a draft", not opening)
    assert reasoning.answer == "the answer".rjust(len(text))


def test_a_thought_ends_only_at_its_own_tag():
    assert answer_of("<think>a <reflection>b</reflection> c</think>d") == "d"


def test_a_thought_that_never_ends_leaves_no_answer():
    reasoning = split_reasoning("<reasoning>perhaps 7")
    assert (reasoning.unclosed, reasoning.answer.strip()) == (True, "")


@pytest.mark.parametrize("sql", ["x LIKE '%<reason>%'", "x = '<analysis>a</analysis>'", "[think]"])
def test_a_tag_in_a_querys_string_is_no_thought(sql):
    assert answer_of(f"SELECT {sql}") == f"SELECT {sql}"
