"""Summaries, questions asked back, follow-ups and feedback, in a browser."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from tests.page.browsing import Cue, held, last_prompt, marsql_serving
from tests.scripted import giving, solution
from tests.servers import wait_until

pytestmark = pytest.mark.slow

COUNT = "SELECT COUNT(*) FROM books"


async def test_a_starting_question_is_answered_in_words_too(visit, server, cast):
    cast.stage([solution(COUNT)], summary=lambda prompt: "There are <b>10</b>.")
    visitor = await visit(f"{server}/")
    await visitor.find("navigation", "Questions to start with").get_by_role("button").last.click()
    await expect(visitor.page.locator(".summary")).to_have_text("There are <b>10</b>.")


async def test_a_split_is_a_question_and_the_choice_is_remembered(visitor, cast):
    top = "SELECT title FROM books ORDER BY {}, id LIMIT 1".format
    cast.stage([solution(top("price"))], [solution(top("year"))])
    await visitor.ask(question := "Which book comes first?")
    badge = visitor.answer.locator(".badge")
    await expect(badge).to_have_text(re.compile("^Split"))
    cast.calls.clear()
    await visitor.page.get_by_role("button", name="by price").click()
    await expect(badge).to_have_text("Your choice")
    await expect(visitor.cells).to_have_text(["Letters from the Airlock"])
    await visitor.page.get_by_label("Remember my choice").check()
    await visitor.page.get_by_role("button", name="by year").click()
    await expect(badge).to_have_text("Confirmed")
    assert cast.calls == []
    await visitor.ask(question)
    await expect(badge).to_have_text("From memory")
    await expect(visitor.cells).to_have_text(["Ninety Ways with a Potato"])


async def test_what_is_typed_after_the_models_question_is_the_reply(visitor, cast):
    cast.stage(["Titles, or copies?"])
    await visitor.ask("Count the stock.")
    await expect(visitor.answer).to_contain_text("The model asks: Titles, or copies?")
    cast.stage([solution(COUNT)])
    await visitor.ask("Titles.")
    assert "You asked: Titles, or copies?" in last_prompt(cast)


async def test_no_badge_is_green_where_the_verifier_says_no(visit, tmp_path, bookshop, cast):
    cast.stage([solution(COUNT)], verdicts=lambda sql: 0.01)
    with marsql_serving(tmp_path, cast.url, f"--db={bookshop}", "--selector=weighted") as url:
        visitor = await visit(f"{url}/")
        await visitor.ask("How many?")
        await expect(visitor.answer).to_have_attribute("data-standing", "doubtful")


async def test_a_follow_up_follows_the_turn_on_screen(visitor, cast):
    await visitor.ask("Root.")
    await visitor.ask("Left.", "Control+Enter")
    trail = visitor.find("navigation", "Earlier in this conversation")
    await trail.get_by_role("link").click()
    await expect(visitor.find("heading", "Root.")).to_be_visible()
    await visitor.ask("Right.", "Control+Enter")
    assert ("Root." in last_prompt(cast), "Left." in last_prompt(cast)) == (True, False)
    await expect(trail).to_have_text("Root.")


async def test_a_corrected_answer_opens_with_the_corrections_result(visitor):
    await visitor.ask("How many volumes?")
    await visitor.editor.fill(COUNT)
    await visitor.press("Save correction")
    await expect(visitor.cells).to_have_text(["10"])
    await visitor.page.reload()
    await expect(visitor.find("region", "Result of the corrected query")).to_contain_text("10")
    await expect(visitor.editor).to_have_value(COUNT)
    await expect(visitor.page.locator(".summary")).to_have_count(0)
    await expect(visitor.answer).not_to_contain_text("reached this result")
    await visitor.press("Undo")
    await expect(visitor.cells).to_have_text(["1"])


async def test_a_double_click_saves_feedback_once(visitor):
    await visitor.ask("Is twice too often?")
    mouse = visitor.page.mouse
    await visitor.press("Wrong")
    await visitor.find("button", "Undo").hover()  # which has taken the place of Wrong
    await mouse.down(click_count=2)
    await mouse.up(click_count=2)
    await visitor.page.reload()
    await expect(visitor.answer.locator(".badge")).to_have_text("Marked wrong")


async def test_a_confirmation_says_how_it_will_be_used(visitor):
    for question, keys, use in (
        ("What sold last week?", "Enter", "not be run as it stands"),
        ("And in Porto?", "Control+Enter", "only in this conversation"),
        ("What sold in all?", "Enter", "will answer this question"),
    ):
        await visitor.ask(question, keys)
        await visitor.press("Right")
        await expect(visitor.find("region", "Feedback")).to_contain_text(use)


async def test_what_is_picked_or_typed_while_an_answer_loads_is_kept(visitor, cast):
    picker, cue = visitor.find("combobox", "Database"), Cue()
    cast.stage([held(cue, giving(7))])
    await visitor.send("Is this slow?")
    await asyncio.to_thread(wait_until, lambda: cue.waiting)
    await picker.select_option("odd")
    await visitor.press("Evidence")
    await visitor.find("textbox", "Evidence").fill("Half a thought")
    cue.set()
    await expect(visitor.answer).to_contain_text("Asked of bookshop")
    await expect(picker).to_have_value("odd")
    await expect(visitor.find("textbox", "Evidence")).to_have_value("Half a thought")

    async def while_typing(route):
        await visitor.question.fill("The ")
        await route.continue_()

    await visitor.page.route("**/v1/answers/*", while_typing)
    await visitor.page.reload()
    await expect(visitor.cells).to_have_text(["7"])
    await visitor.page.keyboard.type("next")
    await expect(visitor.question).to_have_value("The next")


async def test_the_page_says_that_it_waits_for_the_engine(visitor, cast):
    cast.stage([held(cue := Cue(), COUNT)])
    await visitor.send("Is it hung?")
    await expect(visitor.find("region", "Progress")).to_contain_text(
        "Waiting for the model's engine"
    )
    cue.set()
    await expect(visitor.cells).to_have_text(["10"])
