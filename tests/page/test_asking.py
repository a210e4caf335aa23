"""Asking, watching, correcting and looking back, in a browser."""

import asyncio
import re

import httpx
import pytest
from playwright.async_api import expect

from marsql_core.contracts.errors import InputError
from tests.page.browsing import PHONE, Cue, held, last_prompt
from tests.scripted import explore, giving, solution
from tests.servers import wait_until

pytestmark = pytest.mark.slow

COUNT = "SELECT COUNT(*) FROM books"


async def test_ask_watch_correct_and_ask_again(visitor, cast):
    page, question, cue = visitor.page, "How many books are there?", Cue()
    cast.stage([explore("SELECT title FROM books"), held(cue, giving(7))])
    await visitor.send(question)
    working = page.get_by_role("button", name=re.compile("working, 1 turn"))
    await expect(working).to_have_count(16)
    await working.nth(2).click()
    await expect(visitor.find("region", "Trajectory 3")).to_contain_text("A Blue Sunset")
    cue.set()
    await expect(visitor.cells).to_have_text(["7"])
    await expect(visitor.answer).to_contain_text(re.compile(r"Confidence [5-9]\d%"))
    await expect(visitor.answer).not_to_contain_text("may well be wrong")

    await visitor.editor.fill("SELECT COUNT(*) FROM book")
    await visitor.press("Save correction")
    await expect(page.get_by_role("alert")).to_contain_text("does not run")
    visitor.was_refused(422)
    await visitor.run(COUNT)
    await expect(visitor.find("region", "Result of your query").locator("td")).to_have_text(["10"])
    await visitor.press("Save correction")
    await expect(visitor.answer.locator(".badge")).to_have_text("Corrected")

    cast.calls.clear()
    await visitor.ask(question)
    await expect(visitor.answer.locator(".badge")).to_have_text("From memory")
    await expect(visitor.cells).to_have_text(["10"])
    assert len(cast.calls) == 1  # the summary's

    for button, badge in (
        ("Wrong", "Marked wrong"),
        ("Undo", "From memory"),
        ("Right", "Confirmed"),
    ):
        await visitor.press(button)
        await expect(visitor.answer.locator(".badge")).to_have_text(badge)


async def test_a_question_is_new_unless_it_is_asked_as_a_follow_up(visitor, cast):
    def prompt():
        return last_prompt(cast)

    await visitor.press("Evidence")
    await visitor.find("textbox", "Evidence").fill("Dear means over 30.")
    await visitor.ask(first := "Which titles are dear?")
    assert "Dear means over 30." in prompt()
    await visitor.question.fill("And only for 2024?")
    await visitor.press("Ask follow-up")
    earlier = visitor.find("navigation", "Earlier in this conversation")
    await expect(earlier).to_have_text(first)
    assert first in prompt()
    await visitor.ask("Name the cities.")
    await expect(earlier).to_have_count(0)
    assert first not in prompt()


async def test_escape_cancels_the_work_and_keeps_the_question(visitor, cast):
    cast.stage([held(cue := Cue(), COUNT)])
    await visitor.send("Is this slow?")
    await asyncio.to_thread(wait_until, lambda: cue.waiting == 16)
    await visitor.page.keyboard.press("Escape")
    await expect(visitor.page.get_by_text("The question was cancelled.")).to_be_visible()
    await asyncio.to_thread(wait_until, lambda: cue.waiting == 0)
    await expect(visitor.question).to_have_value("Is this slow?")
    await expect(visitor.question).to_be_focused()


async def test_a_doubtful_answer_says_so_and_shows_its_rivals(visitor, cast):
    cast.stage(*([solution(giving(value))] for value in (1, 1, 1, 2, 3, 4, 5, 6)))
    await visitor.ask("Pick a number.")
    await expect(visitor.answer.locator(".badge")).to_have_text(re.compile(r"Doubtful, \d+%"))
    await expect(visitor.answer).to_contain_text("This answer may well be wrong.")
    rivals = visitor.find("region", "Rival results").locator("summary")
    await expect(rivals).to_contain_text(["6 votes", "2 votes", "2 votes"])
    await rivals.filter(has_text="votes3").press("Enter")
    await visitor.press("Open in the editor")
    await expect(visitor.cells).to_have_text(["3"])
    await visitor.press("Reset")
    await expect(visitor.cells).to_have_text(["1"])


async def test_no_answer_a_warning_and_an_outage_are_told_apart(visitor, cast):
    cast.stage([solution("SELECT nothing FROM nowhere")])
    await visitor.ask("What is not there?")
    await expect(visitor.answer.locator(".badge")).to_have_text("No answer")
    await expect(visitor.answer).to_contain_text("Of 16 trajectories")
    await expect(visitor.find("button", "Right")).to_have_count(0)

    cast.stage([solution(COUNT)], [InputError("Out of order.")])
    await visitor.ask("What if half fail?")
    await expect(visitor.answer).to_contain_text("8 of 16 trajectories failed")

    cast.stage([InputError("Out of order.")])
    await visitor.send("What if all fail?")
    await expect(visitor.page.get_by_role("alert")).to_contain_text("Out of order.")
    await expect(visitor.question).to_have_value("What if all fail?")


async def test_history_is_paged_reopened_and_deleted(visitor, server, cast):
    page = visitor.page
    cast.stage([solution('SELECT COUNT(*) + 41 FROM "<i>年</i>"')])
    async with httpx.AsyncClient(base_url=server, timeout=60) as http:
        for number in range(31):
            asked = {"database": "odd", "question": f"Question {number}?", "trajectories": 1}
            (await http.post("/v1/ask", json=asked)).raise_for_status()
    await visitor.find("combobox", "Database").select_option("odd")
    await visitor.find("tab", "Schema").press("ArrowRight")
    links = visitor.find("tabpanel", "History").get_by_role("link")
    await expect(links).to_have_count(30)
    await visitor.press("Show older")
    await expect(links).to_have_count(31)
    await page.keyboard.press("Enter")
    await expect(visitor.find("heading", "Question 0?")).to_be_focused()

    await page.reload()
    await expect(visitor.cells).to_have_text(["41"])
    await visitor.press("Trajectory 1: result A, 1 turn")
    await expect(visitor.find("region", "Trajectory 1")).to_contain_text("play 0")
    page.once("dialog", lambda dialog: dialog.accept())
    await visitor.press("Delete")
    await expect(visitor.answer).to_have_count(0)
    await page.go_back()
    await expect(page.get_by_role("alert")).to_be_visible()
    visitor.was_refused(404)


async def test_the_schema_can_be_searched(visitor):
    schema = visitor.find("tabpanel", "Schema")
    await expect(schema).to_contain_text("→ genres.id")
    await visitor.find("searchbox", "Find a table or column").fill("COUNTRY")
    await expect(schema.get_by_role("listitem")).to_have_text([re.compile("^countryPortugal")])


async def test_nothing_scrolls_sideways_on_a_dark_phone(visit, server, cast):
    async def widths():
        return await page.evaluate("[innerWidth, document.documentElement.scrollWidth]")

    visitor = await visit(f"{server}/", **PHONE, color_scheme="dark")
    page, word = visitor.page, "long" * 40
    wide = f"SELECT *, '{word}' FROM books, shops"
    cast.stage([explore(wide), solution(wide)], [solution(f"SELECT {word} FROM books")])
    await visitor.ask(f"What is {word}?")
    await page.locator("summary:visible").first.tap()
    await page.get_by_role("button", name="result A").first.tap()
    await visitor.press("Plan")
    await expect(visitor.find("group", "Query plan")).to_be_visible()
    assert await widths() == [360, 360]
    await expect(page.locator("body")).to_have_css("background-color", "rgb(22, 23, 25)")

    await visitor.press("Browse")
    await visitor.find("combobox", "Database").select_option("odd")
    await expect(visitor.find("tabpanel", "Schema")).to_contain_text("<i>年</i>widewide")
    assert await widths() == [360, 360]
    assert await page.locator("#schema").evaluate("it => it.scrollWidth <= it.clientWidth")
