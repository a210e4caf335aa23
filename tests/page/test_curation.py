"""A curator's view of what colleagues confirmed, and of what went wrong."""

import httpx
import pytest
from playwright.async_api import expect

from tests.page.browsing import PHONE

pytestmark = pytest.mark.slow

COUNT = "SELECT COUNT(*) FROM books"


async def judged(server, question, **feedback):
    user = {"id": "<b>ana</b>", "attributes": {"tenant": 7}}
    async with httpx.AsyncClient(base_url=f"{server}/v1", timeout=60, verify=False) as http:
        asked = {"database": "bookshop", "question": question, "user": user, "trajectories": 1}
        answer = (await http.post("/ask", json=asked)).json()
        path = f"/answers/{answer['id']}/feedback"
        (await http.post(path, params={"user": user["id"]}, json=feedback)).raise_for_status()


async def test_a_curator_searches_edits_shares_and_removes(visit, server):
    await judged(server, "Count the tomes.", correct=True, note="as we define them")
    await judged(server, "Count the scrolls.", correct=True)
    visitor = await visit(f"{server}/")
    visitor.page.on("dialog", lambda dialog: dialog.accept())
    await visitor.press("Curate")
    listed = visitor.find("region", "Confirmations").get_by_role("listitem")
    await visitor.find("searchbox", "Search confirmations").fill("TOMES define")
    await expect(listed).to_have_count(1)
    await expect(listed).to_contain_text("Confirmed by <b>ana</b> (key default)")
    await expect(listed).to_contain_text("tenant = 7")

    await visitor.press("Edit")
    await visitor.editor.fill("SELECT nothing FROM books")
    await visitor.press("Save")
    await expect(visitor.page.get_by_role("alert")).to_contain_text("does not run")
    await visitor.editor.fill(COUNT)
    await visitor.press("Save")
    await expect(listed).to_contain_text("changed by key default")
    await visitor.press("Share")
    await expect(listed).to_contain_text("shared with all tenants")

    await visitor.ask("Count the tomes.")
    await expect(visitor.answer).to_contain_text("confirmed by key default")
    await expect(visitor.editor).to_have_value(COUNT)
    await visitor.page.go_back()
    await listed.filter(has_text="tomes").get_by_role("button", name="Remove").click()
    await expect(listed.filter(has_text="tomes")).to_have_count(0)
    await expect(listed.filter(has_text="scrolls")).to_have_count(1)
    visitor.was_refused(422)


async def test_a_curator_answers_the_most_frequent_miss_on_a_phone(visit, server):
    for question in ["Which is rare?"] + ["Which is common?"] * 9:
        await judged(server, question, correct=False)
    visitor = await visit(f"{server}/#curate", **PHONE)
    first = visitor.find("region", "Wrong or unanswered").get_by_role("listitem").first
    await expect(first).to_contain_text("Which is common?Wrong 9 times")
    await first.get_by_role("button", name="Give the query").click()
    await visitor.editor.fill(COUNT)
    await visitor.press("Save")
    await expect(first).to_contain_text("Now confirmed")
    assert await visitor.page.evaluate("document.body.scrollWidth") <= PHONE["viewport"]["width"]
