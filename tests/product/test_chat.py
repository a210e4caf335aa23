import io

import pytest

from tests.scripted import solution

COUNT, SOLD = "SELECT COUNT(*) FROM books", "SELECT SUM(copies) FROM sales"


@pytest.fixture
def chat(marsql, cast, bookshop, tmp_path, monkeypatch):
    def hold(*lines, flags=()):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        choices = ("-n2", "--selector=vote", "--grounder=none", f"--set=home={tmp_path}")
        return marsql("chat", bookshop, "--engine-url", cast.url, *choices, *flags)

    return hold


def prompts(cast):
    written = (messages[1].content for messages, _ in cast.calls)
    return [text for text in written if text.startswith("Database Schema")][::2]


def test_each_question_follows_the_last_until_a_new_start(chat, cast):
    cast.stage([solution(COUNT)], summary=lambda prompt: "There are 10.")
    ran = chat("1", "", "/wrong only new ones", "2024", "/new", "How many?", "/quit", "Unread")
    first, second, third = prompts(cast)
    assert "1. Which 5 books have the highest price?" in ran.out
    assert (ran.status, ran.out.count("There are 10.")) == (0, 3)
    assert "Question:\nWhich 5 books" in first
    assert "marked that answer wrong.\nThe user said of that: only new ones" in second
    assert "so far" not in third


def test_a_reading_is_chosen_by_its_number_and_can_be_remembered(chat, cast):
    cast.stage([solution(COUNT)], [solution(SOLD)])
    ran = chat(
        "/right",
        "How many books?",
        "2",
        "/right",
        "/new",
        "How many books?",
        flags=["--no-summary"],
    )
    assert "There is no answer yet" in ran.err
    assert all(said in ran.out for said in ("Which do you mean", "you chose", "From memory"))
    assert len(cast.calls) == 2


def test_it_needs_the_store(chat):
    assert "store.enabled" in chat(flags=["--set=store.enabled=false"]).err
